#include "history/csv/dates.h"

#include "base/macros.h"
#include "history/analysis/calendar.h"
#include "history/csv/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct scan {
    const char *at;
    struct written_time *time;
    size_t count; /* of the date's numbers */
    int month;    /* if it was named */
};

static int take_digits(struct scan *scan, size_t most)
{
    int number = 0;
    for (; most > 0 && isdigit((unsigned char)*scan->at); most--)
        number = 10 * number + (*scan->at++ - '0');
    return number;
}

static bool take_mark(struct scan *scan, const char *marks)
{
    bool is_there = *scan->at && strchr(marks, *scan->at) && isdigit((unsigned char)scan->at[1]);
    scan->at += is_there;
    return is_there;
}

static bool scan_clock(struct scan *scan)
{
    int hour = take_digits(scan, 2);
    take_mark(scan, ":.");
    bool has_minute = strspn(scan->at, DIGITS) >= 2;
    int minute = take_digits(scan, 2);
    take_mark(scan, ":.");
    int second = take_digits(scan, 2);
    nanos clock = ((hour * 60L + minute) * 60 + second) * SECOND;
    if (take_mark(scan, ".,"))
        for (nanos worth = SECOND / 10; isdigit((unsigned char)*scan->at); worth /= 10)
            clock += worth * take_digits(scan, 1);
    scan->time->clock = clock;
    scan->time->has_clock = true;
    return has_minute && minute < 60 && second <= 60 && clock <= DAY;
}

static bool scan_offset(struct scan *scan)
{
    int sign = *scan->at++ == '-' ? -1 : 1;
    int hours = take_digits(scan, 2);
    take_mark(scan, ":");
    int minutes = take_digits(scan, 2);
    scan->time->offset_s = sign * (hours * 60 + minutes) * 60;
    scan->time->has_offset = true;
    return hours <= 14 && minutes < 60;
}

static bool scan_number(struct scan *scan)
{
    struct written_time *time = scan->time;
    size_t length = strspn(scan->at, DIGITS);
    if (!time->has_clock && (scan->at[length] == ':' || scan->count + (scan->month > 0) == 3))
        return scan_clock(scan);
    if (scan->count == 0 && (length == 8 || length == 12 || length == 14)) {
        for (; scan->count < 3; scan->count++)
            time->numbers[scan->count] = take_digits(scan, scan->count ? 2 : 4);
        return time->numbers[0] >= 1970;
    }
    if (scan->count == 3 || length > 4)
        return false;
    time->numbers[scan->count++] = take_digits(scan, 4);
    if (scan->count == 1)
        time->separator = *scan->at;
    return true;
}

/* From 1; 0 if the word is none of them, nor the first `least` or more letters of one. */
static int place_in(const char *const *names, const char *word, size_t length, size_t least)
{
    for (int i = 0; length >= least && names[i]; i++)
        if (strncasecmp(names[i], word, length) == 0)
            return i + 1;
    return 0;
}

static bool scan_word(struct scan *scan)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const idle[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    "st",
                                       "nd",     "rd",       "at",        NULL};
    static const char *const halves[] = {"am", "pm", NULL};
    static const char *const universal[] = {"z", "utc", "gmt", NULL};
    struct written_time *time = scan->time;
    const char *word = scan->at;
    while (isalpha((unsigned char)*scan->at))
        scan->at++;
    size_t length = (size_t)(scan->at - word);
    int half = time->has_clock ? place_in(halves, word, length, 1) : 0;
    if (half) {
        bool is_valid = time->clock < 13 * HOUR;
        time->clock = time->clock % (12 * HOUR) + (half == 2 ? 12 * HOUR : 0);
        scan->at += strncasecmp(scan->at, ".m", 2) == 0 ? 2 : 0;
        return is_valid;
    }
    if (!scan->month && place_in(months, word, length, 3))
        scan->month = place_in(months, word, length, 3);
    else if (time->has_clock && place_in(universal, word, length, 1))
        time->has_offset = true;
    else if (time->has_clock && length >= 3 && length <= 5 && !place_in(idle, word, length, 3))
        time->has_zone_name = true;
    else
        return place_in(idle, word, length, 1);
    return true;
}

static bool scan_text(struct scan *scan)
{
    for (bool is_good = true; *scan->at;) {
        unsigned char letter = (unsigned char)*scan->at;
        if (isdigit(letter))
            is_good = scan_number(scan);
        else if (isalpha(letter))
            is_good = scan_word(scan);
        else if (scan->time->has_clock && strchr("+-", letter) &&
                 (scan->count + (scan->month > 0) == 3 || scan->at[-1] == ' '))
            is_good = scan_offset(scan);
        else
            is_good = strchr(" -/.,_()[]", *scan->at++);
        if (!is_good)
            return false;
    }
    return true;
}

bool written_time_parse(const char *text, struct written_time *time)
{
    *time = (struct written_time){.order = DATE_ORDERS};
    struct scan scan = {.at = text, .time = time};
    if (!scan_text(&scan) || scan.count + (scan.month > 0) != 3)
        return false;
    if (scan.month) {
        time->numbers[2] = time->numbers[1];
        time->numbers[1] = scan.month;
        time->order = DAY_FIRST;
    }
    if (time->numbers[0] > 99)
        time->order = YEAR_FIRST;
    return true;
}

/* More than any offset from UTC, and less than the time between two changes of one. */
enum { ZONE_REACH_S = 86400 };

static time_t zone_offset(time_t instant)
{
    struct tm parts = {0};
    localtime_r(&instant, &parts);
    return parts.tm_gmtoff;
}

/* Where a clock shows one time twice, mktime's choice depends on its earlier calls. */
static time_t from_local(time_t shown)
{
    time_t by_old = shown - zone_offset(shown - ZONE_REACH_S);
    time_t by_new = shown - zone_offset(shown + ZONE_REACH_S);
    bool is_old = by_old + zone_offset(by_old) == shown || by_new + zone_offset(by_new) != shown;
    return is_old ? by_old : by_new;
}

nanos local_time_repeated(nanos first)
{
    time_t instant = first / SECOND;
    time_t back = zone_offset(instant) - zone_offset(instant + ZONE_REACH_S);
    bool repeats = back > 0 && zone_offset(instant + back) + back == zone_offset(instant);
    return repeats ? first + back * SECOND : first;
}

bool written_time_resolve(const struct written_time *time, enum date_order order, bool is_local,
                          nanos *since_epoch)
{
    static const int places[DATE_ORDERS][3] = {{2, 1, 0}, {2, 0, 1}, {0, 1, 2}};
    const int *place = places[time->order == DATE_ORDERS ? order : time->order];
    int year = time->numbers[place[0]];
    int month = time->numbers[place[1]];
    int day = time->numbers[place[2]];
    if (year < 100)
        year += year < 70 ? 2000 : 1900;
    if (year < 1970 || year > 2199 || month < 1 || month > 12)
        return false;
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    time_t seconds = timegm(&parts) + time->clock / SECOND - time->offset_s;
    if (parts.tm_mday != day || parts.tm_mon != month - 1)
        return false;
    if (is_local && !time->has_offset)
        seconds = from_local(seconds);
    *since_epoch = seconds * SECOND + time->clock % SECOND;
    return seconds >= 0;
}

static bool parse_plain(const char *text, double *number)
{
    struct unit unit;
    return number_parse(text, '.', number, &unit) && unit.quantity == QUANTITY_NUMBER;
}

bool epoch_parse(const char *text, nanos *since_epoch)
{
    double number = 0;
    if (!parse_plain(text, &number))
        return false;
    for (int i = 0; i < 3 && number >= 1e11; i++)
        number /= 1000;
    if (number < 3e8 || number > 7e9)
        return false;
    *since_epoch = llround(number * 1e6) * MICROSECOND;
    return true;
}

bool serial_day_parse(const char *text, struct written_time *time)
{
    enum { SERIAL_1970 = 25569, SERIAL_1995 = 34700, SERIAL_2060 = 58441 };
    double days = 0;
    if (!parse_plain(text, &days) || days < SERIAL_1995 || days > SERIAL_2060)
        return false;
    *time = (struct written_time){.numbers = {1970, 1, 1},
                                  .order = YEAR_FIRST,
                                  .clock = llround((days - SERIAL_1970) * 86400) * SECOND,
                                  .has_clock = true};
    return true;
}

bool is_time_of_day(const char *text)
{
    struct written_time time = {.has_clock = false};
    struct scan scan = {.at = text, .time = &time};
    return scan_text(&scan) && scan.time->has_clock && scan.count == 0 && !scan.month;
}
