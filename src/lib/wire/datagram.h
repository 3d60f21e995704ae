/* The header that starts every UDP datagram. See docs/protocol.md. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { DATAGRAM_HEADER_BYTES = 32, DATAGRAM_ECHO_BYTES = DATAGRAM_HEADER_BYTES + 8 };
enum { DATAGRAM_SEQUENCE_AT = 16, DATAGRAM_TIME_AT = 24 }; /* 8 bytes each */

enum datagram_kind {
    DATAGRAM_HELLO = 1,
    DATAGRAM_CHALLENGE = 2,
    DATAGRAM_ECHO = 3,
    DATAGRAM_ECHO_REPLY = 4,
    DATAGRAM_PROBE = 5, /* an engine's own: it gives meaning to the tag, sequence and time */
    DATAGRAM_SIZE = 6,  /* a probe of the MTU search */
    DATAGRAM_SIZE_ACK = 7,
};

struct datagram {
    uint64_t token;
    uint64_t sequence;
    nanos time;
    uint32_t tag;
    uint16_t stream;
    uint8_t kind;
};

void datagram_encode(uint8_t bytes[DATAGRAM_HEADER_BYTES], const struct datagram *datagram);

/* False if it is not Sonde's. Any socket can catch strays, so the reader still has to check the
 * token, the kind and the stream. */
bool datagram_decode(const uint8_t *bytes, size_t length, struct datagram *datagram);
