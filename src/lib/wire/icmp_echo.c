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

bool icmp_echo_decode(const uint8_t *bytes, size_t length, bool is_ipv4, struct icmp_echo *echo)
{
    if (length < ICMP_ECHO_BYTES || bytes[0] != (is_ipv4 ? REPLY_V4 : REPLY_V6))
        return false;
    *echo = (struct icmp_echo){get_big_endian(bytes + 8, 8), get_big_endian(bytes + 16, 8)};
    return true;
}
