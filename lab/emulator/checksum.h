/* The Internet checksum of RFC 1071. Sums are in network byte order, as the bytes are. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The ones' complement sum of `sum` and an even number of bytes, at most 64 KB. */
static inline uint16_t checksum_add(uint16_t sum, const void *bytes, size_t length)
{
    uint32_t total = sum;
    for (size_t i = 0; i < length; i += 2) {
        uint16_t word;
        memcpy(&word, (const char *)bytes + i, sizeof word);
        total += word;
    }
    total = (total & 0xffff) + (total >> 16);
    return (uint16_t)(total + (total >> 16));
}
