#include "session/keys.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum { KEY_DIGITS = 2 * SHARED_KEY_BYTES, KEY_FILE_BYTES = 16384 };

#define BLANKS " \t"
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

static bool is_line_over(const char *rest)
{
    return strchr("#" LINE_ENDS, rest[strspn(rest, BLANKS)]) != NULL;
}

static bool parse_key(const char *line, struct shared_key *key)
{
    line += strspn(line, BLANKS);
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

/* Keys are ASCII, so this reads UTF-16 too, and drops a byte order mark or a pasted no-break
 * space. */
static void keep_ascii(char *bytes, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++)
        if (bytes[i] != 0 && (unsigned char)bytes[i] < 0x80)
            bytes[kept++] = bytes[i];
    bytes[kept] = '\0';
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
        keep_ascii(text, length);
        added = add_lines(ring, text, path, failure);
    }
    if (file)
        fclose(file);
    sodium_memzero(text, sizeof text);
    return added;
}
