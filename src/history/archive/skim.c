#include "history/archive/skim.h"

#include "base/macros.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 8, MOST_KEYS = 96, MOST_DIGITS = 18, MOST_EXPONENT_DIGITS = 2 };

enum keeping { KEEP_NONE, KEEP_WANTED, KEEP_ALL };

struct key {
    const char *text;
    size_t length;
};

static bool keys_match(struct key one, struct key other)
{
    return one.length == other.length && *one.text == *other.text &&
           memcmp(one.text, other.text, one.length) == 0;
}

#define KEY(name)                                                                                  \
    {                                                                                              \
#name, sizeof #name - 1                                                                    \
    }

/* Every key that entry.c reads, at whatever depth. */
static enum keeping keeping_of(struct key key, enum keeping parent)
{
    static const struct key wanted[] = {KEY(schema),
                                        KEY(probe),
                                        KEY(id),
                                        KEY(time),
                                        KEY(status),
                                        KEY(source),
                                        KEY(target),
                                        KEY(family),
                                        KEY(error),
                                        KEY(findings),
                                        KEY(code),
                                        KEY(forward),
                                        KEY(reverse),
                                        KEY(lower_bound),
                                        KEY(hops),
                                        KEY(address),
                                        KEY(varies),
                                        KEY(value),
                                        KEY(throughput_bps),
                                        KEY(available_bps),
                                        KEY(capacity_bps),
                                        KEY(cross_bps),
                                        KEY(loss_ratio),
                                        KEY(jitter_s),
                                        KEY(loaded_rtt_s),
                                        KEY(mtu_bytes),
                                        KEY(hop_count),
                                        KEY(rtt),
                                        KEY(min_s),
                                        KEY(median_s),
                                        KEY(p95_s),
                                        KEY(route_source_port)};
    if (parent != KEEP_WANTED)
        return parent;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (keys_match(key, wanted[i]))
            return KEEP_WANTED;
    return keys_match(key, (struct key)KEY(options)) ? KEEP_ALL : KEEP_NONE;
}

static bool take(const char **at, char byte)
{
    while (**at == ' ')
        ++*at;
    return **at == byte && ++*at;
}

/* `*at` is past the opening quote. Escapes are checked, and never decoded. */
static bool skim_string(const char **at, bool may_escape, struct key *string)
{
    const char *end = *at;
    unsigned all_bits = 0;
    for (; *end != '"'; end++) {
        all_bits |= (unsigned char)*end;
        if ((unsigned char)*end < ' ')
            return false;
        if (*end == '\\' && (!may_escape || !*++end || !strchr("\"\\/bfnrt", *end)))
            return false;
    }
    *string = (struct key){*at, (size_t)(end - *at)};
    *at = end + 1;
    if (all_bits < 0x80)
        return true;
    json_t *checked = json_stringn(string->text, string->length);
    bool is_utf8 = checked;
    json_decref(checked);
    return is_utf8;
}

static bool skip_digits(const char **at, ptrdiff_t most)
{
    const char *start = *at;
    while (**at >= '0' && **at <= '9')
        ++*at;
    return *at > start && *at - start <= most;
}

/* Only those too short to overflow. These tools stay in the C locale, which strtod needs. */
static bool skim_number(const char **at, json_t **value)
{
    const char *start = *at;
    const char *digits = *at += **at == '-';
    if (!skip_digits(at, MOST_DIGITS) || (*digits == '0' && *at - digits > 1))
        return false;
    const char *whole_end = *at;
    if (**at == '.' && !(++*at && skip_digits(at, PTRDIFF_MAX)))
        return false;
    if (**at == 'e' || **at == 'E') {
        *at += (*at)[1] == '+' || (*at)[1] == '-' ? 2 : 1;
        if (!skip_digits(at, MOST_EXPONENT_DIGITS))
            return false;
    }
    if (value)
        *value = *at == whole_end ? json_integer(strtoll(start, NULL, 10))
                                  : json_real(strtod(start, NULL));
    return true;
}

static bool take_word(const char **at, const char *word)
{
    return strncmp(*at, word, strlen(word)) == 0 && (*at += strlen(word));
}

static bool skim_scalar(const char **at, json_t **value)
{
    struct key string;
    if (take(at, '"'))
        return skim_string(at, !value, &string) &&
               (!value || (*value = json_stringn_nocheck(string.text, string.length)));
    if (**at <= '9')
        return skim_number(at, value);
    json_t *word = take_word(at, "true")    ? json_true()
                   : take_word(at, "false") ? json_false()
                   : take_word(at, "null")  ? json_null()
                                            : NULL;
    if (value)
        *value = word;
    return word;
}

static bool is_repeated(const struct key *keys, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (keys_match(keys[i], keys[index]))
            return true;
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it. */
static bool skim_value(const char **at, enum keeping keeping, int depth, json_t **value);

/* `object` is NULL if nothing is kept. */
static bool skim_members(const char **at, enum keeping keeping, int depth, json_t *object)
{
    struct key keys[MOST_KEYS];
    for (size_t i = 0; i < MOST_KEYS; i++) {
        if (!take(at, '"') || !skim_string(at, false, &keys[i]) || is_repeated(keys, i) ||
            !take(at, ':'))
            return false;
        json_t *member = NULL;
        enum keeping own = keeping_of(keys[i], keeping);
        bool is_good = skim_value(at, own, depth, &member);
        if (own != KEEP_NONE) {
            char name[64] = "";
            memcpy(name, keys[i].text, MIN(keys[i].length, sizeof name - 1));
            is_good &= json_object_set_new_nocheck(object, name, member) == 0 &&
                       keys[i].length < sizeof name;
        }
        if (!is_good || !take(at, ','))
            return is_good && take(at, '}');
    }
    return false;
}

static bool skim_elements(const char **at, enum keeping keeping, int depth, json_t *array)
{
    for (;;) {
        json_t *element = NULL;
        bool is_good = skim_value(at, keeping, depth, &element);
        is_good &= keeping == KEEP_NONE || json_array_append_new(array, element) == 0;
        if (!is_good || !take(at, ','))
            return is_good && take(at, ']');
    }
}

/* Can set `*value` after a failure too. */
static bool skim_value(const char **at, enum keeping keeping, int depth, json_t **value)
{
    if (depth == MOST_DEPTH)
        return false;
    if (take(at, '{')) {
        *value = keeping == KEEP_NONE ? NULL : json_object();
        return take(at, '}') || skim_members(at, keeping, depth + 1, *value);
    }
    if (take(at, '[')) {
        *value = keeping == KEEP_NONE ? NULL : json_array();
        return take(at, ']') || skim_elements(at, keeping, depth + 1, *value);
    }
    return skim_scalar(at, keeping == KEEP_NONE ? NULL : value);
}
/* NOLINTEND(misc-no-recursion) */

json_t *record_skim(const char *text)
{
    json_t *record = NULL;
    /* Without an id, all of a record is its identity. */
    if (skim_value(&text, KEEP_WANTED, 0, &record) && !*text &&
        json_string_length(json_object_get(record, "id")) > 0)
        return record;
    json_decref(record);
    return NULL;
}
