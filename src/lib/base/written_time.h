/* The one parser of dates and times of day, as people and their programs write them. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>

enum date_order { DAY_FIRST, MONTH_FIRST, YEAR_FIRST, DATE_ORDERS };

struct written_time {
    nanos shown; /* since the epoch, were the clock in UTC */
    int offset_s;
    char separator; /* after the date's first part */
    bool has_clock, has_seconds, has_offset;
    bool has_zone_name; /* such as CST, which means several things */
    bool is_iso;        /* it starts like 2026-12-25 */
    bool is_no_day;     /* after a failure: it has a date's form, as 31 February has */
};

/* A date from 1969 to 2261, in digits or with an English month, and perhaps a time of day and a
 * zone. `order` is for dates that do not show theirs; DATE_ORDERS refuses those. */
bool written_time_parse(const char *text, enum date_order order, struct written_time *time);

/* The same in exactly this format of strptime. */
bool written_time_parse_as(const char *text, const char *format, struct written_time *time);

/* "21:17", "9:17:05 PM". */
bool is_time_of_day(const char *text);

static inline nanos written_time_in_utc(const struct written_time *time)
{
    return time->shown - time->offset_s * SECOND;
}
