/* A changed byte nearly always breaks JSON, and jansson then hides the input from Sonde. So a line
 * that is JSON mostly has one member changed instead. Anything else is left to libFuzzer. */
#include "base/json.h"
#include "base/macros.h"
#include "base/random.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

enum { WORD_BYTES = 300 };

/* A member of an object if it has a key, otherwise of an array. */
struct place {
    json_t *parent, *value;
    const char *key;
    size_t index;
};

static size_t below(struct random *random, size_t limit)
{
    return (size_t)(random_next(random) % limit);
}

static struct place pick_member(struct random *random, json_t *parent)
{
    struct place place = {.parent = parent};
    size_t count = json_array_size(parent) + json_object_size(parent);
    if (count == 0)
        return place;
    place.index = below(random, count);
    void *at = json_object_iter(parent);
    for (size_t i = 0; at && i < place.index; i++)
        at = json_object_iter_next(parent, at);
    place.key = json_object_iter_key(at);
    place.value = at ? json_object_iter_value(at) : json_array_get(parent, place.index);
    return place;
}

/* Prefers the large members, where most of the values are. */
static struct place pick_place(struct random *random, json_t *root)
{
    struct place place = pick_member(random, root);
    for (int tries = 0; tries < 12 && below(random, 6) > 0; tries++) {
        struct place inner = pick_member(random, place.value);
        place = inner.value ? inner : pick_member(random, place.parent);
    }
    return place;
}

static void mutate_word(char word[WORD_BYTES], const char *from)
{
    size_t length = strnlen(from, WORD_BYTES - 1);
    memcpy(word, from, length);
    word[LLVMFuzzerMutate((uint8_t *)word, length, WORD_BYTES - 1)] = '\0';
}

static json_t *new_value(struct random *random, const json_t *old, json_t *root)
{
    static const char *const odd[] = {"null",
                                      "true",
                                      "false",
                                      "[]",
                                      "{}",
                                      "\"\"",
                                      "[{}]",
                                      "0",
                                      "-1",
                                      "1",
                                      "0.5",
                                      "-0.0",
                                      "1e-9",
                                      "5e-324",
                                      "1e15",
                                      "1e300",
                                      "1.7976931348623157e308",
                                      "-1.7976931348623157e308",
                                      "9223372036854775807",
                                      "-9223372036854775808"};
    size_t way = below(random, 8);
    if (way == 0)
        return json_deep_copy(pick_place(random, root).value);
    if (way > 2 && json_is_string(old)) {
        char word[WORD_BYTES];
        mutate_word(word, json_string_value(old));
        return json_string(word);
    }
    if (way > 5 && json_is_number(old))
        return json_integer((INT64_C(1) << below(random, 63)) + (int64_t)below(random, 3) - 1);
    if (way > 2 && json_is_integer(old))
        return json_integer(
            (json_int_t)((uint64_t)json_integer_value(old) + below(random, 33) - 16) /
            (way == 3 ? 2 : 1));
    if (way > 2 && json_is_real(old))
        return json_real(json_real_value(old) * 4 * random_uniform(random));
    const char *text = odd[below(random, COUNT_OF(odd))];
    return json_from_text_with(text, strlen(text), JSON_DECODE_ANY, NULL);
}

static void change_member(struct random *random, json_t *root)
{
    struct place place = pick_place(random, root);
    size_t way = below(random, 8);
    char key[WORD_BYTES] = "";
    if (way == 0 && place.key) {
        json_object_del(place.parent, place.key);
    } else if (way == 0) {
        json_array_remove(place.parent, place.index);
    } else if (way <= 2 && json_is_object(place.parent)) {
        mutate_word(key, way == 1 && place.key ? place.key : "");
        json_object_set_new(place.parent, key, new_value(random, place.value, root));
    } else if (way <= 2) {
        json_array_append_new(place.parent, json_deep_copy(place.value));
    } else if (place.key) {
        json_object_set_new(place.parent, place.key, new_value(random, place.value, root));
    } else {
        json_array_set_new(place.parent, place.index, new_value(random, place.value, root));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    struct random random = {seed};
    if (size == 0 || below(&random, 6) == 0)
        return LLVMFuzzerMutate(data, size, most);
    size_t start = below(&random, size);
    size_t end = start;
    while (start > 0 && data[start - 1] != '\n')
        start--;
    while (end < size && data[end] != '\n')
        end++;
    json_t *root = json_from_text((const char *)data + start, end - start, NULL);
    if (root)
        change_member(&random, root);
    /* With all its digits. The fuzzer has one thread and no locale. */
    char *text = root ? json_dumps(root, JSON_COMPACT) : NULL;
    json_decref(root);
    size_t length = text ? strlen(text) : 0;
    size_t new_size = size - (end - start) + length;
    if (text && new_size <= most) {
        memmove(data + start + length, data + end, size - end);
        memcpy(data + start, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
    } else {
        new_size = LLVMFuzzerMutate(data, size, most);
    }
    free(text);
    return new_size;
}
