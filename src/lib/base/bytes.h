/* Big-endian integers of 1 to 8 bytes, at any alignment. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline void put_big_endian(uint8_t *to, size_t width, uint64_t value)
{
    for (size_t i = 0; i < width; i++)
        to[i] = (uint8_t)(value >> (8 * (width - 1 - i)));
}

static inline uint64_t get_big_endian(const uint8_t *from, size_t width)
{
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | from[i];
    return value;
}
