#include "input/numbers.h"

#include "base/text.h"
#include "base/units.h"
#include "input/rows.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define PER_SECOND "s ps sec second pers persec persecond"

/* "Mbit/s", "MB/s", "KiB/sec", "kBps", "bytes per second". A lone b is a bit, and a B a byte. */
static bool parse_rate_unit(const char *text, double *factor)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = strchr(prefixes, *text | ' ');
    bool is_binary = prefix && text[1] == 'i';
    *factor = prefix ? pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 1;
    text += (prefix != NULL) + is_binary;
    bool has_mark = strpbrk(text, " _/"); /* which tells "byte/s" from "bytes" */
    struct cell rest = {""};
    for (size_t length = 0; *text && length < CELL_BYTES - 1; text++)
        if (!strchr(" _/", *text))
            rest.text[length++] = *text;
    /* In capitals throughout, "MBPS" does not say which. */
    if (strcmp(rest.text, "BPS") == 0 || tolower((unsigned char)*rest.text) != 'b')
        return false;
    bool is_byte = *rest.text == 'B';
    for (char *at = rest.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    size_t word = strncmp(rest.text, "byte", 4) == 0  ? 4
                  : strncmp(rest.text, "bit", 3) == 0 ? 3
                                                      : 1;
    *factor *= word == 4 || (word == 1 && is_byte) ? 8 : 1;
    const char *per = rest.text + word;
    per += word > 1 && *per == 's' && has_word(PER_SECOND, per + 1);
    return has_word(PER_SECOND, per) && (word == 1 || strcmp(per, "s") != 0 || has_mark);
}

bool unit_parse(const char *text, struct unit *unit)
{
    char one[CELL_BYTES];
    snprintf(one, sizeof one, "1%s", text);
    *unit = (struct unit){QUANTITY_RATIO, 0.01};
    if (strcmp(text, "%") == 0 || strcasecmp(text, "pct") == 0 || strcasecmp(text, "percent") == 0)
        return true;
    /* A bare "m" or "M" could be minutes or millions. */
    if (!isalpha((unsigned char)*text) || (!text[1] && *text != 's'))
        return false;
    unit->quantity = parse_time(one, &unit->factor) ? QUANTITY_TIME : QUANTITY_RATE;
    return unit->quantity == QUANTITY_TIME || parse_rate(one, &unit->factor) ||
           parse_rate_unit(text, &unit->factor);
}

struct unit unit_in_name(const char *name)
{
    struct cell bare = {""};
    text_copy_printable(bare.text, sizeof bare.text, name);
    char *last = bare.text;
    for (char *at = bare.text; *at; at++)
        last = strchr("([_ ", *at) ? at + 1 : last;
    last[strcspn(last, ")]")] = '\0';
    struct unit unit = {QUANTITY_RATE, 1};
    /* A rate's unit can be several words, of which the last alone would be a time. */
    for (const char *at = bare.text; *at; at++)
        if ((at == bare.text || strchr("([_ ", at[-1])) && parse_rate_unit(at, &unit.factor))
            return unit;
    if (last > bare.text && strcasecmp(last, "ratio") == 0)
        return (struct unit){QUANTITY_RATIO, 1};
    /* "rtt_min" is a minimum, and "packets_per_s" no time. */
    bool is_per = last - bare.text >= 4 && strncasecmp(last - 4, "per", 3) == 0;
    if (last == bare.text || is_per || strcasecmp(last, "min") == 0 || !unit_parse(last, &unit))
        return (struct unit){QUANTITY_NUMBER, 1};
    return unit;
}

struct digits {
    const char *start, *end;
    const char *last_mark;
    size_t points, commas;
};

static struct digits find_digits(const char *text)
{
    struct digits digits = {.start = text + (*text == '-' || *text == '+')};
    for (digits.end = digits.start;; digits.end++) {
        char letter = *digits.end;
        digits.points += letter == '.';
        digits.commas += letter == ',';
        if (letter == '.' || letter == ',')
            digits.last_mark = digits.end;
        else if (!isdigit((unsigned char)letter) &&
                 !((letter == ' ' || letter == '\'') && strspn(digits.end + 1, DIGITS) == 3))
            return digits;
    }
}

static char ambiguous_mark(const struct digits *digits)
{
    if (digits->points + digits->commas != 1 || *digits->start == '0' ||
        tolower((unsigned char)*digits->end) == 'e')
        return 0;
    ptrdiff_t before = digits->last_mark - digits->start;
    if (before < 1 || before > 3 || digits->end - digits->last_mark != 4)
        return 0;
    return *digits->last_mark;
}

char number_ambiguous_mark(const char *text)
{
    struct digits digits = find_digits(text);
    return ambiguous_mark(&digits);
}

static char proven_mark(const struct digits *digits)
{
    if (!digits->last_mark || ambiguous_mark(digits))
        return 0;
    if (*digits->last_mark == '.')
        return digits->points > 1 ? ',' : '.';
    return digits->commas > 1 ? '.' : ',';
}

char number_proves_mark(const char *text)
{
    struct digits digits = find_digits(text);
    double number = 0;
    if (!number_parse(text, '.', &number, &(struct unit){0}))
        return 0;
    return proven_mark(&digits);
}

/* In C's spelling. The last group of thousands has three digits; in India the others have two. */
static bool respell(const struct digits *digits, char mark, char *plain)
{
    for (const char *at = digits->start; at < digits->end; at++) {
        if (isdigit((unsigned char)*at)) {
            *plain++ = *at;
        } else if (*at == mark) {
            *plain++ = '.';
        } else {
            size_t group = strspn(at + 1, DIGITS);
            if (group != 3 && (group != 2 || at[3] != ',' || *at != ','))
                return false;
        }
    }
    snprintf(plain, CELL_BYTES, "%s", digits->end);
    return true;
}

bool number_parse(const char *text, char mark, double *number, struct unit *unit)
{
    struct digits digits = find_digits(text);
    if (proven_mark(&digits))
        mark = proven_mark(&digits);
    char plain[2 * CELL_BYTES];
    if (digits.end == digits.start || digits.end - digits.start >= CELL_BYTES ||
        !respell(&digits, mark, plain) || strpbrk(plain, "xX"))
        return false;
    char *rest = NULL;
    *number = strtod(plain, &rest) * (*text == '-' ? -1 : 1);
    *unit = (struct unit){QUANTITY_NUMBER, 1};
    /* The bounds keep squares and their sums finite. */
    if (rest == plain || fabs(*number) > 1e100 || (*number != 0 && fabs(*number) < 1e-100))
        return false;
    return !*rest || unit_parse(rest + (*rest == ' '), unit);
}
