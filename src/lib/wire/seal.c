#include "wire/seal.h"

#include "base/bytes.h"

#include <sodium.h>

/* Keyed BLAKE2b-256 of a 64-bit number followed by the bytes. */
static void keyed_hash(uint8_t hash[SEAL_BYTES], const struct shared_key *key, uint64_t number,
                       const void *bytes, size_t length)
{
    uint8_t prefix[8];
    put_big_endian(prefix, sizeof prefix, number);
    crypto_generichash_state state;
    crypto_generichash_init(&state, key->bytes, SHARED_KEY_BYTES, SEAL_BYTES);
    crypto_generichash_update(&state, prefix, sizeof prefix);
    crypto_generichash_update(&state, bytes, length);
    crypto_generichash_final(&state, hash, SEAL_BYTES);
    sodium_memzero(&state, sizeof state);
}

void seal_digest(uint8_t digest[DIGEST_BYTES], const uint8_t *hello, size_t length)
{
    crypto_generichash(digest, DIGEST_BYTES, hello, length, NULL, 0);
}

void seal_init(struct seal *seal, const struct shared_key *shared,
               const struct hello_digests *hellos, bool is_client)
{
    enum { FROM_CLIENT = 1, FROM_SERVER = 2 };
    *seal = (struct seal){0};
    keyed_hash(seal->outgoing.bytes, shared, is_client ? FROM_CLIENT : FROM_SERVER, hellos,
               sizeof *hellos);
    keyed_hash(seal->incoming.bytes, shared, is_client ? FROM_SERVER : FROM_CLIENT, hellos,
               sizeof *hellos);
}

void seal_sign(struct seal *seal, const uint8_t *message, size_t length, uint8_t code[SEAL_BYTES])
{
    keyed_hash(code, &seal->outgoing, seal->sent++, message, length);
}

bool seal_verify(struct seal *seal, const uint8_t *message, size_t length,
                 const uint8_t code[SEAL_BYTES])
{
    uint8_t expected[SEAL_BYTES];
    keyed_hash(expected, &seal->incoming, seal->received, message, length);
    if (crypto_verify_32(expected, code) != 0)
        return false;
    seal->received++;
    return true;
}
