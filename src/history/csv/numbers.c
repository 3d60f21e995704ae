#include "history/csv/numbers.h"

#include "base/units.h"
#include "history/csv/rows.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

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
    return unit->quantity == QUANTITY_TIME || parse_rate(one, &unit->factor);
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
