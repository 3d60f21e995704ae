/* Big-endian integers of 1 to 8 bytes, at any alignment. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline void put_big_endian(uint8_t *to, size_t width, uint64_t value)
{
    uint64_t big = htobe64(value);
    memcpy(to, (const uint8_t *)&big + sizeof big - width, width);
}

static inline uint64_t get_big_endian(const uint8_t *from, size_t width)
{
    uint64_t big = 0;
    memcpy((uint8_t *)&big + sizeof big - width, from, width);
    return be64toh(big);
}
