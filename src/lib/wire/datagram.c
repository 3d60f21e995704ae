#include "wire/datagram.h"

#include "base/bytes.h"

enum { MAGIC = 0xd5 };

void datagram_encode(uint8_t bytes[DATAGRAM_HEADER_BYTES], const struct datagram *datagram)
{
    bytes[0] = MAGIC;
    bytes[1] = datagram->kind;
    put_big_endian(bytes + 2, 2, datagram->stream);
    put_big_endian(bytes + 4, 4, datagram->tag);
    put_big_endian(bytes + 8, 8, datagram->token);
    put_big_endian(bytes + DATAGRAM_SEQUENCE_AT, 8, datagram->sequence);
    put_big_endian(bytes + DATAGRAM_TIME_AT, 8, (uint64_t)datagram->time);
}

bool datagram_decode(const uint8_t *bytes, size_t length, struct datagram *datagram)
{
    if (length < DATAGRAM_HEADER_BYTES || bytes[0] != MAGIC)
        return false;
    *datagram = (struct datagram){.kind = bytes[1],
                                  .stream = (uint16_t)get_big_endian(bytes + 2, 2),
                                  .tag = (uint32_t)get_big_endian(bytes + 4, 4),
                                  .token = get_big_endian(bytes + 8, 8),
                                  .sequence = get_big_endian(bytes + DATAGRAM_SEQUENCE_AT, 8),
                                  .time = (nanos)get_big_endian(bytes + DATAGRAM_TIME_AT, 8)};
    return true;
}
