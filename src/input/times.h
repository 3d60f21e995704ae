/* Times in files: as counts, and on a local clock. base/written_time.h reads the written ones. */
#pragma once

#include "base/written_time.h"

/* A time without an offset is in UTC, or if `is_local` in the zone that TZ names; of two such
 * instants it is the first. */
nanos written_time_instant(const struct written_time *time, bool is_local);

/* When the clock of that zone, having been put back, shows the same again; otherwise `first`. */
nanos local_time_repeated(nanos first);

/* Seconds, or milli-, micro- or nanoseconds, since 1970, told apart by their size. */
bool epoch_parse(const char *text, nanos *since_epoch);

/* A date in bare digits, such as 2026122509, can pass for those. Returns a bit for each format in
 * which the text is one; digit_date_format gives that of the lowest bit. */
unsigned digit_date_forms(const char *text);
const char *digit_date_format(unsigned forms);

/* From 2030 on, such digits are more likely a date of this century than a count. */
#define DIGIT_DATES_FROM (1900000000 * SECOND)

/* A spreadsheet's count of days. */
bool serial_day_parse(const char *text, struct written_time *time);
