#include "wire/icmp_echo.h"

#include "base/bytes.h"

enum { REQUEST_V4 = 8, REPLY_V4 = 0, REQUEST_V6 = 128, REPLY_V6 = 129 };

void icmp_echo_encode(uint8_t bytes[ICMP_ECHO_BYTES], bool is_ipv4, const struct icmp_echo *echo)
{
    bytes[0] = is_ipv4 ? REQUEST_V4 : REQUEST_V6;
    put_big_endian(bytes + 1, 5, 0);
    put_big_endian(bytes + 6, 2, echo->sequence);
    put_big_endian(bytes + 8, 8, echo->token);
    put_big_endian(bytes + 16, 8, echo->sequence);
}

void icmp_echo_seal(uint8_t *bytes, size_t length, uint16_t identifier)
{
    put_big_endian(bytes + 4, 2, identifier);
    /* ICMPv6's checksum covers the addresses, so it is always the kernel's. */
    if (bytes[0] != REQUEST_V4)
        return;
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += i % 2 ? bytes[i] : (uint64_t)bytes[i] << 8;
    put_big_endian(bytes + 2, 2, UINT16_MAX - sum % UINT16_MAX);
}

size_t icmp_echo_offset(const uint8_t *bytes, size_t length)
{
    return length > 0 && bytes[0] >> 4 == 4 ? (size_t)4 * (bytes[0] & 15) : 0;
}

bool icmp_echo_decode(const uint8_t *bytes, size_t length, bool is_ipv4, struct icmp_echo *echo)
{
    size_t header = is_ipv4 ? icmp_echo_offset(bytes, length) : 0;
    if (length < header + ICMP_ECHO_BYTES)
        return false;
    bytes += header;
    if (bytes[0] != (is_ipv4 ? REPLY_V4 : REPLY_V6))
        return false;
    *echo = (struct icmp_echo){get_big_endian(bytes + 8, 8), get_big_endian(bytes + 16, 8)};
    return true;
}
