#include "session/keys.h"

#include "base/encoding.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum { KEY_DIGITS = 2 * SHARED_KEY_BYTES, KEY_FILE_BYTES = 16384 };

#define LINE_ENDS "\r\n"

char *key_generate(void)
{
    char *text = malloc(KEY_DIGITS + 1);
    if (!text)
        return NULL;
    struct shared_key key;
    randombytes_buf(key.bytes, SHARED_KEY_BYTES);
    sodium_bin2hex(text, KEY_DIGITS + 1, key.bytes, SHARED_KEY_BYTES);
    sodium_memzero(&key, sizeof key);
    return text;
}

bool keyring_has(const struct keyring *ring, const struct shared_key *key)
{
    bool has = false;
    for (size_t i = 0; i < ring->count; i++)
        has |= sodium_memcmp(ring->keys[i].bytes, key->bytes, SHARED_KEY_BYTES) == 0;
    return has;
}

/* Pasting brings no-break spaces, and joining files brings byte order marks. */
static const char *past_blanks(const char *at)
{
    for (size_t step = 1; step > 0; at += step)
        step = strncmp(at, BYTE_ORDER_MARK, 3) == 0 ? 3
               : strncmp(at, "\u00a0", 2) == 0      ? 2
                                                    : strspn(at, " \t");
    return at;
}

static bool is_line_over(const char *rest)
{
    return strchr("#" LINE_ENDS, *past_blanks(rest)) != NULL;
}

static bool parse_key(const char *line, struct shared_key *key)
{
    line = past_blanks(line);
    return strspn(line, "0123456789abcdefABCDEF") == KEY_DIGITS &&
           is_line_over(line + KEY_DIGITS) &&
           sodium_hex2bin(key->bytes, SHARED_KEY_BYTES, line, KEY_DIGITS, NULL, NULL, NULL) == 0;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, LINE_ENDS);
    return line + (strncmp(line, "\r\n", 2) == 0 ? 2 : *line != '\0');
}

static bool add_lines(struct keyring *ring, const char *text, const char *name,
                      struct failure *failure)
{
    size_t count = ring->count;
    for (int number = 1; *text; text = next_line(text), number++) {
        if (is_line_over(text))
            continue;
        if (count == KEYRING_KEYS)
            return failure_set(failure, CAUSE_INPUT, "%s, line %d: more than %d keys", name, number,
                               KEYRING_KEYS);
        if (!parse_key(text, &ring->keys[count++]))
            return failure_set(
                failure, CAUSE_INPUT,
                "%s, line %d: a key is %d hexadecimal digits; sonde-keygen makes one", name, number,
                KEY_DIGITS);
    }
    if (count == ring->count)
        return failure_set(failure, CAUSE_INPUT, "%s holds no key; sonde-keygen makes one", name);
    ring->count = count;
    return true;
}

bool keyring_add_text(struct keyring *ring, const char *text, struct failure *failure)
{
    return add_lines(ring, text ? text : "", "the key text", failure);
}

/* Only what a mark asks for goes through iconv, which leaves copies in freed memory. */
static bool add_bytes(struct keyring *ring, char *bytes, size_t length, const char *path,
                      struct failure *failure)
{
    char text[2 * KEY_FILE_BYTES] = "";
    const char *encoding = encoding_of_mark(bytes, length);
    if (encoding && strcmp(encoding, "UTF-8") != 0) {
        iconv_t decoder = decoder_open(encoding);
        if (!decoder)
            return failure_set(failure, CAUSE_INPUT, "cannot read %s as %s; save it as UTF-8", path,
                               encoding);
        length = decoder_run(decoder, &bytes, &length, true, text, sizeof text - 1);
        iconv_close(decoder);
        bytes = text;
    }
    bytes[length] = '\0';
    bool added =
        strlen(bytes) == length
            ? add_lines(ring, bytes, path, failure)
            : failure_set(failure, CAUSE_INPUT,
                          "%s has a zero byte; it is damaged, or not saved as UTF-8", path);
    sodium_memzero(text, sizeof text);
    return added;
}

bool keyring_add_file(struct keyring *ring, const char *path, struct failure *failure)
{
    char text[KEY_FILE_BYTES + 1];
    FILE *file = fopen(path, "re");
    size_t length = 0;
    if (file) {
        setvbuf(file, NULL, _IONBF, 0); /* leaves no copy of the key in a freed buffer */
        length = fread(text, 1, KEY_FILE_BYTES, file);
    }
    bool added = false;
    if (!file || ferror(file)) {
        failure_set(failure, CAUSE_INPUT, "cannot read the key file %s: %s", path, strerror(errno));
    } else if (length == KEY_FILE_BYTES) {
        failure_set(failure, CAUSE_INPUT, "%s is too large to be a key file", path);
    } else {
        added = add_bytes(ring, text, length, path, failure);
    }
    if (file)
        fclose(file);
    sodium_memzero(text, sizeof text);
    return added;
}
