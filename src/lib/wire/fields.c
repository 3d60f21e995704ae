#include "wire/fields.h"

#include "base/text.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

static const json_t *get(const struct fields *fields, const char *key)
{
    return json_object_get(fields->object, key);
}

static bool check(struct fields *fields, const char *key, bool is_good)
{
    if (!is_good && !fields->bad)
        fields->bad = key;
    return is_good;
}

static bool is_integer_in(const json_t *value, int64_t min, int64_t max)
{
    return json_is_integer(value) && json_integer_value(value) >= min &&
           json_integer_value(value) <= max;
}

int64_t field_integer(struct fields *fields, const char *key, int64_t min, int64_t max)
{
    const json_t *value = get(fields, key);
    return check(fields, key, is_integer_in(value, min, max)) ? json_integer_value(value) : min;
}

double field_number(struct fields *fields, const char *key, double min, double max)
{
    const json_t *value = get(fields, key);
    double number = json_number_value(value);
    return check(fields, key, json_is_number(value) && number >= min && number <= max) ? number
                                                                                       : min;
}

int64_t field_integer_or(struct fields *fields, const char *key, int64_t min, int64_t max,
                         int64_t absent)
{
    return get(fields, key) ? field_integer(fields, key, min, max) : absent;
}

double field_number_or_nan(struct fields *fields, const char *key, double min, double max)
{
    return get(fields, key) ? field_number(fields, key, min, max) : NAN;
}

bool field_flag(struct fields *fields, const char *key)
{
    const json_t *value = get(fields, key);
    check(fields, key, !value || json_is_boolean(value));
    return json_is_true(value);
}

void field_text(struct fields *fields, const char *key, char *text, size_t size)
{
    const json_t *value = get(fields, key);
    check(fields, key, !value || json_is_string(value));
    text_copy_printable(text, size, json_string_value(value));
}

void field_bytes(struct fields *fields, const char *key, void *bytes, size_t size)
{
    const char *hex = json_string_value(get(fields, key));
    bool is_good = hex && strlen(hex) == 2 * size &&
                   sodium_hex2bin(bytes, size, hex, 2 * size, NULL, NULL, NULL) == 0;
    if (!check(fields, key, is_good))
        memset(bytes, 0, size);
}

json_t *json_from_bytes(const void *bytes, size_t size)
{
    char *hex = malloc(2 * size + 1);
    json_t *value = hex ? json_string(sodium_bin2hex(hex, 2 * size + 1, bytes, size)) : NULL;
    free(hex);
    return value;
}

const json_t *field_array(struct fields *fields, const char *key, size_t most)
{
    const json_t *value = get(fields, key);
    return check(fields, key, json_is_array(value) && json_array_size(value) <= most) ? value
                                                                                      : NULL;
}

size_t field_integers(struct fields *fields, const char *key, int64_t *values, size_t most,
                      int64_t min, int64_t max)
{
    const json_t *array = field_array(fields, key, most);
    json_each (i, value, array) {
        if (!check(fields, key, is_integer_in(value, min, max)))
            return 0;
        values[i] = json_integer_value(value);
    }
    return json_array_size(array);
}
