#include "wire/framing.h"

#include "base/bytes.h"
#include "wire/preamble.h"

#include <sodium.h>
#include <string.h>

enum { LENGTH_BYTES = 4, BACKLOG_BYTES = 4 * TEST_MESSAGE_BYTES };

bool byte_queue_add(struct byte_queue *queue, const void *bytes, size_t length)
{
    size_t needed = queue->length + length;
    if (needed > BACKLOG_BYTES)
        return false;
    if (needed > queue->capacity) {
        uint8_t *grown = realloc(queue->bytes, 2 * needed);
        if (!grown)
            return false;
        queue->bytes = grown;
        queue->capacity = 2 * needed;
    }
    if (length > 0)
        memcpy(queue->bytes + queue->length, bytes, length);
    queue->length = needed;
    return true;
}

void byte_queue_drop(struct byte_queue *queue, size_t length)
{
    queue->length -= length;
    memmove(queue->bytes, queue->bytes + length, queue->length);
}

void framing_free(struct framing *framing)
{
    free(framing->in.bytes);
    free(framing->out.bytes);
    sodium_memzero(framing, sizeof *framing);
}

void framing_require_key(struct framing *framing, const struct keyring *keys)
{
    framing->candidates = *keys;
    framing->awaits_key = false;
    if (framing->is_client)
        seal_init(&framing->seal, &keys->keys[0], &framing->hellos, true);
}

static size_t seal_length(const struct framing *framing)
{
    return framing->candidates.count > 0 ? SEAL_BYTES : 0;
}

static bool put_hello_prefix(struct framing *framing, const uint8_t *hello, size_t length)
{
    uint8_t bytes[PREAMBLE_BYTES];
    preamble_encode(bytes, &(struct preamble){.version = WIRE_VERSION, .kind = CONNECTION_CONTROL});
    seal_digest(framing->is_client ? framing->hellos.client : framing->hellos.server, hello,
                length);
    framing->hello_sent = true;
    return byte_queue_add(&framing->out, bytes, sizeof bytes);
}

static bool put_text(struct framing *framing, const uint8_t *text, size_t length)
{
    /* A server that has not found the client's key signs nothing, so it is no oracle. */
    uint8_t code[SEAL_BYTES] = {0};
    if (seal_length(framing) && (framing->is_client || framing->key_proven))
        seal_sign(&framing->seal, text, length, code);
    uint8_t prefix[LENGTH_BYTES];
    put_big_endian(prefix, sizeof prefix, length + seal_length(framing));
    return (framing->hello_sent || put_hello_prefix(framing, text, length)) &&
           byte_queue_add(&framing->out, prefix, sizeof prefix) &&
           byte_queue_add(&framing->out, text, length) &&
           byte_queue_add(&framing->out, code, seal_length(framing));
}

bool framing_put(struct framing *framing, const char *type, json_t *body)
{
    bool typed = json_object_set_new(body, "type", json_string(type)) == 0;
    char *text = typed ? json_to_text(body, false) : NULL;
    json_decref(body);
    size_t length = text ? strlen(text) : 0;
    bool done = text && length + SEAL_BYTES <= TEST_MESSAGE_BYTES &&
                put_text(framing, (const uint8_t *)text, length);
    free(text);
    return done;
}

static bool verify(struct framing *framing, const uint8_t *text, size_t length)
{
    if (framing->is_client || framing->key_proven)
        return seal_verify(&framing->seal, text, length, text + length);
    for (size_t i = 0; i < framing->candidates.count; i++) {
        framing->key_index = i;
        seal_init(&framing->seal, framing_key(framing), &framing->hellos, false);
        if (seal_verify(&framing->seal, text, length, text + length))
            return true;
    }
    return false;
}

/* A server that has yet to see the key cannot seal its reason for turning a client away. Anyone on
 * the path could forge that, but could as well forge the same in place of the hello. */
static json_t *read_early_refusal(const struct framing *framing, const uint8_t *text, size_t length)
{
    if (!framing->is_client || framing->key_proven || length < SEAL_BYTES ||
        !sodium_is_zero(text + length - SEAL_BYTES, SEAL_BYTES))
        return NULL;
    json_t *message = json_from_text((const char *)text, length - SEAL_BYTES, NULL);
    const char *code = json_string_value(json_object_get(message, "code"));
    if (message_is(message, "refused") && code && strcmp(code, "key") != 0)
        return message;
    json_decref(message);
    return NULL;
}

static enum framing_result open_frame(struct framing *framing, const uint8_t *text, size_t length,
                                      json_t **message)
{
    if (seal_length(framing)) {
        if (length < SEAL_BYTES || !verify(framing, text, length - SEAL_BYTES)) {
            *message = read_early_refusal(framing, text, length);
            return *message ? FRAMING_MESSAGE : FRAMING_FORGED;
        }
        framing->key_proven = true;
        length -= SEAL_BYTES;
    }
    if (!framing->hello_seen)
        seal_digest(framing->is_client ? framing->hellos.server : framing->hellos.client, text,
                    length);
    framing->hello_seen = true;

    json_t *parsed = json_from_text((const char *)text, length, NULL);
    if (!json_is_string(json_object_get(parsed, "type"))) {
        json_decref(parsed);
        return FRAMING_GARBLED;
    }
    *message = parsed;
    return FRAMING_MESSAGE;
}

size_t framing_longest(const struct framing *framing)
{
    if (!framing->long_messages)
        return HANDSHAKE_MESSAGE_BYTES;
    return framing->is_client ? TEST_MESSAGE_BYTES : CLIENT_MESSAGE_BYTES;
}

bool framing_is_overlong(const struct framing *framing)
{
    return framing->in.length >= LENGTH_BYTES &&
           get_big_endian(framing->in.bytes, LENGTH_BYTES) > framing_longest(framing);
}

enum framing_result framing_take(struct framing *framing, json_t **message)
{
    struct byte_queue *in = &framing->in;
    if (framing->is_client && !framing->peer_preamble_seen) {
        if (in->length > 0 && !preamble_is_plausible(in->bytes, in->length))
            return FRAMING_FOREIGN;
        if (in->length < PREAMBLE_BYTES)
            return FRAMING_INCOMPLETE;
        byte_queue_drop(in, PREAMBLE_BYTES);
        framing->peer_preamble_seen = true;
    }
    if (in->length < LENGTH_BYTES || (framing->hello_seen && framing->awaits_key))
        return FRAMING_INCOMPLETE;
    size_t length = (size_t)get_big_endian(in->bytes, LENGTH_BYTES);
    if (framing_is_overlong(framing))
        return FRAMING_GARBLED;
    if (in->length - LENGTH_BYTES < length)
        return FRAMING_INCOMPLETE;
    enum framing_result result = open_frame(framing, in->bytes + LENGTH_BYTES, length, message);
    byte_queue_drop(in, LENGTH_BYTES + length);
    return result;
}

bool message_is(const json_t *message, const char *type)
{
    const char *found = json_string_value(json_object_get(message, "type"));
    return found && strcmp(found, type) == 0;
}
