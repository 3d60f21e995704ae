#include "wire/stamp.h"

#include "base/bytes.h"

#include <string.h>

#define SECONDS_FROM_1900_TO_1970 UINT64_C(2208988800)

enum {
    SHORTEST_REPLY = 38, /* some TWAMP Light reflectors leave out the TTL */
    ERROR_IS_PTP = 0x4000,
    ERROR_UNSYNCHRONISED = 32 << 8 | 1, /* NTP format, good to 1 x 2^(32 - 32) seconds */
};

uint64_t stamp_time(nanos wall)
{
    uint64_t seconds = (uint64_t)(wall / SECOND) + SECONDS_FROM_1900_TO_1970;
    return seconds << 32 | ((uint64_t)(wall % SECOND) << 32) / SECOND;
}

void stamp_encode_request(uint8_t bytes[STAMP_PACKET_BYTES], uint32_t sequence, nanos wall)
{
    memset(bytes, 0, STAMP_PACKET_BYTES);
    put_big_endian(bytes, 4, sequence);
    put_big_endian(bytes + 4, 8, stamp_time(wall));
    put_big_endian(bytes + 12, 2, ERROR_UNSYNCHRONISED);
}

static nanos read_time(const uint8_t *bytes, bool is_ptp)
{
    uint64_t part = get_big_endian(bytes + 4, 4);
    return (nanos)(get_big_endian(bytes, 4) * SECOND + (is_ptp ? part : part * SECOND >> 32));
}

bool stamp_decode_reply(const uint8_t *bytes, size_t length, struct stamp_reply *reply)
{
    if (length < SHORTEST_REPLY)
        return false;
    bool is_ptp = get_big_endian(bytes + 12, 2) & ERROR_IS_PTP;
    *reply = (struct stamp_reply){.reflector_sequence = (uint32_t)get_big_endian(bytes, 4),
                                  .sent_at = read_time(bytes + 4, is_ptp),
                                  .received_at = read_time(bytes + 16, is_ptp),
                                  .sequence = (uint32_t)get_big_endian(bytes + 24, 4),
                                  .request_time = get_big_endian(bytes + 28, 8)};
    /* The seconds wrap, in NTP's format in 2036. */
    nanos era = SECOND << 32;
    if (reply->received_at - reply->sent_at > era / 2)
        reply->sent_at += era;
    return true;
}

bool stamp_answers(const struct stamp_reply *reply, nanos wall)
{
    uint64_t millisecond = (UINT64_C(1) << 32) / 1000;
    return reply->request_time - stamp_time(wall) + millisecond <= 2 * millisecond;
}
