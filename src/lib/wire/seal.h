/* Authentication of control messages under a shared key. See docs/protocol.md.
 *
 * Each direction's key is derived from the shared key and both hello messages, which hold fresh
 * nonces. So a message that verifies proves that its sender has the key, now, and saw the same
 * hellos; its number stops replay and reordering within the connection. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHARED_KEY_BYTES = 32, DIGEST_BYTES = 32, SEAL_BYTES = 32 };

struct shared_key {
    uint8_t bytes[SHARED_KEY_BYTES];
};

struct hello_digests {
    uint8_t client[DIGEST_BYTES], server[DIGEST_BYTES];
};

struct seal {
    struct shared_key outgoing, incoming;
    uint64_t sent, received;
};

void seal_digest(uint8_t digest[DIGEST_BYTES], const uint8_t *hello, size_t length);
void seal_init(struct seal *seal, const struct shared_key *shared,
               const struct hello_digests *hellos, bool is_client);

void seal_sign(struct seal *seal, const uint8_t *message, size_t length, uint8_t code[SEAL_BYTES]);
bool seal_verify(struct seal *seal, const uint8_t *message, size_t length,
                 const uint8_t code[SEAL_BYTES]);
