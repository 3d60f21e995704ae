#include "wire/preamble.h"

#include "base/bytes.h"
#include "base/macros.h"

#include <string.h>

static const uint8_t magic[] = {'S', 'O', 'N', 'D'};

void preamble_encode(uint8_t bytes[PREAMBLE_BYTES], const struct preamble *preamble)
{
    memcpy(bytes, magic, sizeof magic);
    bytes[4] = preamble->version;
    bytes[5] = preamble->kind;
    put_big_endian(bytes + 6, 2, preamble->stream);
    put_big_endian(bytes + 8, 8, preamble->token);
}

bool preamble_is_plausible(const uint8_t *bytes, size_t length)
{
    return memcmp(bytes, magic, MIN(length, sizeof magic)) == 0;
}

struct preamble preamble_decode(const uint8_t bytes[PREAMBLE_BYTES])
{
    return (struct preamble){.version = bytes[4],
                             .kind = bytes[5],
                             .stream = (uint16_t)get_big_endian(bytes + 6, 2),
                             .token = get_big_endian(bytes + 8, 8)};
}
