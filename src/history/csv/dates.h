/* Times as people and their programs write them. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>

enum date_order { DAY_FIRST, MONTH_FIRST, YEAR_FIRST, DATE_ORDERS };

/* A time taken apart, before the order of its date is known. */
struct written_time {
    int numbers[3];
    enum date_order order; /* DATE_ORDERS if the text does not fix it */
    char separator;
    nanos clock; /* since midnight */
    int offset_s;
    bool has_clock, has_offset;
    bool has_zone_name; /* such as CST, which means several things */
};

/* A date in digits or with an English month, and perhaps a time of day and a zone. */
bool written_time_parse(const char *text, struct written_time *time);

/* False if there is no such day from 1970 to 2199. A time without an offset is in UTC, or if
 * `is_local` in the zone that TZ names; of two such instants it is the first. */
bool written_time_resolve(const struct written_time *time, enum date_order order, bool is_local,
                          nanos *since_epoch);

/* When the clock of that zone, having been put back, shows the same again; otherwise `first`. */
nanos local_time_repeated(nanos first);

/* Seconds, or milli-, micro- or nanoseconds, since 1970, told apart by their size. */
bool epoch_parse(const char *text, nanos *since_epoch);

/* A spreadsheet's count of days. */
bool serial_day_parse(const char *text, struct written_time *time);

/* "21:17", "9:17:05 PM". */
bool is_time_of_day(const char *text);
