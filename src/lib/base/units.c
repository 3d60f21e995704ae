#include "base/units.h"

#include "base/macros.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Reads digits with at most one point, and returns what follows; NULL without a digit. strtod
 * would follow the locale, and take signs, "inf" and hexadecimal. */
static const char *read_decimal(const char *text, double *value)
{
    double digits = 0;
    int count = 0;
    int exponent = 0;
    bool after_point = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        digits = digits * 10 + (*text - '0');
        count++;
        exponent -= after_point;
    }
    if ((*text == 'e' || *text == 'E') && text[1] && strchr("+-0123456789", text[1])) {
        char *end = NULL;
        long power = strtol(text + 1, &end, 10);
        if (end == text + 1 || power < -99 || power > 99)
            return NULL;
        exponent += (int)power;
        text = end;
    }
    *value = exponent < 0 ? digits / pow(10, -exponent) : digits * pow(10, exponent);
    return count > 0 && isfinite(*value) ? text + strspn(text, " ") : NULL;
}

/* Applies a leading k, m, g or t, and returns what follows. */
static const char *read_prefix(const char *text, double base, double *value)
{
    static const char prefixes[] = "kmgt";
    const char *found = *text ? strchr(prefixes, *text | ' ') : NULL;
    if (!found)
        return text;
    *value *= pow(base, (double)(found - prefixes + 1));
    return text + 1;
}

bool parse_count(const char *text, double *count)
{
    if (strncasecmp(text, "0x", 2) == 0) {
        size_t digits = strspn(text + 2, "0123456789abcdefABCDEF");
        *count = (double)strtoull(text, NULL, 16);
        return digits > 0 && text[2 + digits] == '\0';
    }
    const char *rest = read_decimal(text, count);
    return rest && *rest == '\0' && *count == floor(*count);
}

bool parse_number(const char *text, double *number)
{
    const char *rest = read_decimal(text, number);
    if (rest && strcmp(rest, "%") == 0) {
        *number /= 100;
        return true;
    }
    return rest && *rest == '\0';
}

bool parse_size(const char *text, double *bytes)
{
    const char *number_end = read_decimal(text, bytes);
    if (!number_end)
        return false;
    const char *unit = read_prefix(number_end, 1024, bytes);
    bool prefixed = unit != number_end;
    if (!prefixed && *bytes != floor(*bytes))
        return false;
    *bytes = round(*bytes);
    bool is_bytes = !*unit || !strcasecmp(unit, "b") || (prefixed && !strcasecmp(unit, "ib"));
    return is_bytes && isfinite(*bytes);
}

bool parse_rate(const char *text, double *bps)
{
    static const char *const units[] = {"", "b", "bit", "bits", "bps", "b/s", "bit/s", "bits/s"};
    const char *unit = read_decimal(text, bps);
    if (!unit)
        return false;
    unit = read_prefix(unit, 1000, bps);
    /* "MB/s" means bytes to most people: reading it as bits would be wrong eight times over. */
    if (unit[0] == 'B' && strncasecmp(unit, "bit", 3) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(unit, units[i]) == 0)
            return isfinite(*bps);
    return false;
}

bool parse_time(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"us", 1e-6}, {"\u00b5s", 1e-6}, {"ms", 1e-3}, {"s", 1},     {"sec", 1},
                 {"m", 60}, {"min", 60},  {"h", 3600},       {"d", 86400}, {"w", 604800}};
    const char *unit = read_decimal(text, seconds);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (strcasecmp(unit, units[i].name) == 0) {
            *seconds *= units[i].seconds;
            return isfinite(*seconds);
        }
    return false;
}

/* `units` ends in NULL, and each is `step` times the one before. */
static struct phrase scaled_phrase(double value, double step, const char *const *units)
{
    struct phrase phrase = {"-"};
    if (!isfinite(value))
        return phrase;
    for (; fabs(value) >= 999.5 && units[1]; units++)
        value /= step;
    double size = fabs(value);
    int decimals = value == 0 ? 0 : (size < 99.95) + (size < 9.995);
    snprintf(phrase.text, sizeof phrase.text, "%.*f%s", decimals, value, *units);
    return phrase;
}

struct phrase rate_phrase(double bps)
{
    static const char *const units[] = {" bit/s", " kbit/s", " Mbit/s", " Gbit/s", " Tbit/s", NULL};
    return scaled_phrase(bps, 1000, units);
}

struct phrase size_phrase(double bytes)
{
    static const char *const units[] = {" KB", " MB", " GB", " TB", NULL};
    if (!(fabs(bytes) < 1024))
        return scaled_phrase(bytes / 1024, 1024, units);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.0f B", bytes);
    return phrase;
}

struct phrase time_phrase(double seconds)
{
    static const char *const units[] = {" us", " ms", " s", NULL};
    return seconds == 0 ? scaled_phrase(0, 1000, units + 2)
                        : scaled_phrase(seconds * 1e6, 1000, units);
}

struct phrase percent_phrase(double ratio)
{
    static const char *const units[] = {"%", NULL};
    if (ratio == 0 || !(fabs(ratio) < 0.001))
        return scaled_phrase(ratio * 100, 1, units);
    /* A little loss must not read as none. */
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.2g%%", ratio * 100);
    return phrase;
}

bool key_ends_in(const char *key, const char *word)
{
    size_t length = strlen(key);
    size_t word_length = strlen(word);
    if (length < word_length || strcmp(key + length - word_length, word) != 0)
        return false;
    return length == word_length || strchr("_.", key[length - word_length - 1]);
}

enum quantity key_quantity(const char *key)
{
    static const char *const units[] = {[QUANTITY_RATE] = "bps",
                                        [QUANTITY_TIME] = "s",
                                        [QUANTITY_RATIO] = "ratio",
                                        [QUANTITY_SIZE] = "bytes"};
    enum quantity quantity = QUANTITY_SIZE;
    while (quantity != QUANTITY_NUMBER && !key_ends_in(key, units[quantity]))
        quantity--;
    return quantity;
}

struct phrase quantity_phrase(enum quantity quantity, double value)
{
    if (quantity == QUANTITY_RATE)
        return rate_phrase(value);
    if (quantity == QUANTITY_TIME)
        return time_phrase(value);
    if (quantity == QUANTITY_RATIO)
        return percent_phrase(value);
    struct phrase phrase = {"-"};
    if (isfinite(value))
        snprintf(phrase.text, sizeof phrase.text, "%.*g", value == round(value) ? 15 : 4, value);
    return phrase;
}
