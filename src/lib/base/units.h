/* Quantities as people type and read them. Sizes are binary, rates decimal bits, times seconds.
 * Parsing ignores the locale. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>

/* TCP's payload in a 1500-byte IPv4 packet with timestamps. */
enum { USUAL_SEGMENT_BYTES = 1448 };
enum { ETHERNET_MTU = 1500, SAFE_MTU = 576 };

/* Each takes the whole of `text`, and gives a finite value that is not negative. */
bool parse_count(const char *text, double *count);   /* whole; decimal, or hexadecimal after 0x */
bool parse_number(const char *text, double *number); /* "0.5", or "50%" */
bool parse_size(const char *text, double *bytes);
bool parse_rate(const char *text, double *bps);
bool parse_time(const char *text, double *seconds);

enum quantity {
    QUANTITY_NUMBER, /* of no known unit */
    QUANTITY_RATE,   /* bit/s */
    QUANTITY_TIME,   /* seconds */
    QUANTITY_RATIO,
    QUANTITY_SIZE, /* bytes */
    QUANTITY_DATE, /* seconds since the epoch */
};

/* Whether this is the last word of a key. */
bool key_ends_in(const char *key, const char *word);

/* A key's last word is its unit: "bps", "s", "ratio" or "bytes". */
enum quantity key_quantity(const char *key);

/* Returned by value, for use inside one expression: printf("%s", rate_phrase(bps).text). */
struct phrase {
    char text[32];
};

/* Three significant digits and a unit, or "-" for NAN. */
struct phrase rate_phrase(double bps);     /* "96.5 Mbit/s" */
struct phrase size_phrase(double bytes);   /* "222 KB", binary as in the options */
struct phrase time_phrase(double seconds); /* "40.1 ms" */
struct phrase percent_phrase(double ratio);

/* One of those, but sizes and whole numbers are exact. */
struct phrase quantity_phrase(enum quantity quantity, double value);
