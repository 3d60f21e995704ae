/* Numbers as people write them: "1.234,5", "1 234.5", "12 ms", "3%". */
#pragma once

#include "base/units.h"

#include <stdbool.h>

struct unit {
    enum quantity quantity;
    double factor; /* to bit/s, seconds or a ratio */
};

/* "Mbit/s", "MB/s", "ms", "%" and the like. */
bool unit_parse(const char *text, struct unit *unit);

/* From a name such as "rtt (ms)" or "throughput_bps"; unknown if it has none. */
struct unit unit_in_name(const char *name);

/* The decimal mark that this text alone proves: '.', ',', or 0. */
char number_proves_mark(const char *text);

/* The mark in a text such as "1,234", which may as well group thousands; else 0. */
char number_ambiguous_mark(const char *text);

/* `mark` is the decimal mark where the text is ambiguous. A unit after the number is reported,
 * not applied. */
bool number_parse(const char *text, char mark, double *number, struct unit *unit);
