/* One end of a control connection as bytes in and bytes out: the preamble, then length-prefixed
 * JSON objects, sealed once there is a key. It owns no socket. */
#pragma once

#include "base/json.h"
#include "wire/seal.h"

enum { KEYRING_KEYS = 16 };

/* The longest message before a connection's first test, and then from each end. Parsed JSON takes
 * many times its length, and a server has many clients. */
enum {
    HANDSHAKE_MESSAGE_BYTES = 4096,
    CLIENT_MESSAGE_BYTES = 16 * 1024,
    TEST_MESSAGE_BYTES = 256 * 1024
};

struct keyring {
    struct shared_key keys[KEYRING_KEYS];
    size_t count;
};

struct byte_queue {
    uint8_t *bytes;
    size_t length, capacity;
};

/* Starts zeroed but for `is_client`. A server has read the client's preamble by then. */
struct framing {
    struct byte_queue in, out;
    bool is_client;
    bool peer_preamble_seen;
    bool hello_sent, hello_seen; /* the first message each way */
    bool awaits_key;             /* nothing after the hello is taken before framing_require_key */
    bool key_proven;             /* a sealed message from the peer has verified */
    bool long_messages;          /* set once a test starts */
    struct hello_digests hellos;
    struct keyring candidates; /* not empty once messages are sealed */
    size_t key_index;          /* of the candidate that the peer proved */
    struct seal seal;
};

enum framing_result {
    FRAMING_MESSAGE,
    FRAMING_INCOMPLETE,
    FRAMING_FOREIGN, /* the peer's preamble is not Sonde's */
    FRAMING_GARBLED, /* too long, or not a JSON object with a "type" */
    FRAMING_FORGED,  /* the seal does not verify under any key */
};

void framing_free(struct framing *framing);

/* After both hellos: seals every later message. The first from the peer picks the key. */
void framing_require_key(struct framing *framing, const struct keyring *keys);

/* Appends to `out`, after the preamble if it is the first. Takes over `body`, an object. False if
 * it is too long, too much is waiting, or memory ran out. */
bool framing_put(struct framing *framing, const char *type, json_t *body);

/* Takes the next whole message out of `in`. The caller owns it. With a key, the only one that can
 * come unverified is a "refused", to a client, before any other. */
enum framing_result framing_take(struct framing *framing, json_t **message);

/* The longest message that framing_take accepts now, and whether the next one is longer. */
size_t framing_longest(const struct framing *framing);
bool framing_is_overlong(const struct framing *framing);

/* Once `key_proven`. */
static inline const struct shared_key *framing_key(const struct framing *framing)
{
    return &framing->candidates.keys[framing->key_index];
}

bool message_is(const json_t *message, const char *type);

bool byte_queue_add(struct byte_queue *queue, const void *bytes, size_t length);
void byte_queue_drop(struct byte_queue *queue, size_t length);
