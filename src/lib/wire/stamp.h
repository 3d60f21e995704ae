/* Unauthenticated STAMP (RFC 8762), whose packets TWAMP Light (RFC 5357) reflectors also take. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { STAMP_PORT = 862, STAMP_PACKET_BYTES = 44 };

struct stamp_reply {
    uint32_t sequence;           /* the request's */
    uint32_t reflector_sequence; /* from 0; a stateless reflector copies the request's */
    uint64_t request_time;       /* the request's, as stamp_time gave it */
    nanos received_at, sent_at;  /* on the reflector's clock, from an unknown origin */
};

/* The NTP form of a time since 1970. */
uint64_t stamp_time(nanos wall);

void stamp_encode_request(uint8_t bytes[STAMP_PACKET_BYTES], uint32_t sequence, nanos wall);

/* False if it is too short. Nothing else marks a reply, so match it to its request. */
bool stamp_decode_reply(const uint8_t *bytes, size_t length, struct stamp_reply *reply);

/* Whether it returns the time of the request sent at `wall`, which a reflector may have rounded. */
bool stamp_answers(const struct stamp_reply *reply, nanos wall);
