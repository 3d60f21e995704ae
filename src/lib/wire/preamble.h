/* The first bytes on every TCP connection, which say what it is for. See docs/protocol.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PREAMBLE_BYTES = 16, WIRE_VERSION = 1 };

enum connection_kind { CONNECTION_CONTROL = 1, CONNECTION_DATA = 2 };

struct preamble {
    uint64_t token; /* with the stream, for data connections only */
    uint16_t stream;
    uint8_t version;
    uint8_t kind;
};

void preamble_encode(uint8_t bytes[PREAMBLE_BYTES], const struct preamble *preamble);

/* False as soon as the first `length` bytes cannot be Sonde's. */
bool preamble_is_plausible(const uint8_t *bytes, size_t length);

struct preamble preamble_decode(const uint8_t bytes[PREAMBLE_BYTES]);
