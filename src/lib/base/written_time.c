#include "base/written_time.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

struct scan {
    const char *at;
    const char *wanted; /* the parts of the date that are still to come */
    struct tm parts;
    nanos fraction;
    struct written_time time;
};

/* strptime stops inside a number that is too large, and takes "12:3" for a whole time. */
static bool take(struct scan *scan, const char *format, struct tm *parts, size_t last_digits)
{
    struct tm tried = *parts;
    const char *rest = strptime(scan->at, format, &tried);
    if (!rest || (size_t)(rest - scan->at) < last_digits ||
        (last_digits && strspn(rest - last_digits, DIGITS) != last_digits))
        return false;
    *parts = tried;
    scan->at = rest;
    return true;
}

/* The parts are strptime's d, m, b and Y; y is a year of two or four digits, and F is 20261225. */
static bool take_date_part(struct scan *scan)
{
    size_t digits = strspn(scan->at, DIGITS);
    char part = *scan->wanted;
    if (part == 'F' && (digits == 8 || digits == 12 || digits == 14)) {
        if (strptime(scan->at, "%Y%m%d", &scan->parts) != scan->at + 8)
            return false;
        scan->at += 8;
    } else {
        part = (char)(part == 'y' && digits == 4 ? 'Y' : part);
        size_t least = part == 'Y' ? 4 : part == 'y' ? 2 : digits;
        if (!part || part == 'F' || !take(scan, (char[]){'%', part, 0}, &scan->parts, least))
            return false;
    }
    scan->time.separator = (char)(scan->time.separator ? scan->time.separator : *scan->at);
    scan->wanted++;
    return true;
}

/* Only after a date are digits without a colon a time of day. */
static bool take_clock(struct scan *scan)
{
    static const struct {
        const char *format;
        size_t last_digits;
    } forms[] = {{"%H:%M:%S", 2}, {"%H:%M", 2}, {"24:00:00", 2}, {"24:00", 2},
                 {"%H.%M.%S", 2}, {"%H.%M", 2}, {"%H%M%S", 6},   {"%H%M", 4}};
    bool has_colon = scan->at[strspn(scan->at, DIGITS)] == ':';
    if (!has_colon && (*scan->wanted || !scan->parts.tm_mday))
        return false;
    size_t i = 0;
    while (i < COUNT_OF(forms) && !take(scan, forms[i].format, &scan->parts, forms[i].last_digits))
        i++;
    if (i == COUNT_OF(forms))
        return false;
    scan->time.has_clock = true;
    scan->time.has_seconds = i % 2 == 0;
    scan->parts.tm_hour += *forms[i].format == '2' ? 24 : 0;
    if (scan->time.has_seconds && (*scan->at == '.' || *scan->at == ','))
        for (nanos worth = SECOND / 10; isdigit((unsigned char)*++scan->at); worth /= 10)
            scan->fraction += worth * (*scan->at - '0');
    return true;
}

/* Unlike %z, this takes the "+1" of "UTC+1". */
static bool take_offset(struct scan *scan)
{
    int sign = *scan->at++ == '-' ? -1 : 1;
    struct tm offset = {0};
    scan->time.has_offset = take(scan, "%H:%M", &offset, 2) || take(scan, "%H%M", &offset, 4) ||
                            take(scan, "%H", &offset, 1);
    scan->time.offset_s = sign * (offset.tm_hour * 60 + offset.tm_min) * 60;
    return scan->time.has_offset && offset.tm_hour <= 14;
}

static bool take_word(struct scan *scan)
{
    char word[12] = "";
    size_t length = 0;
    for (; isalpha((unsigned char)*scan->at) && length < sizeof word - 1; length++)
        word[length] = (char)(*scan->at++ | ' ');
    struct written_time *time = &scan->time;
    if (has_word("t at of st nd rd th", word))
        return true;
    if (time->has_clock && has_word("z ut utc gmt", word))
        return (time->has_offset = true);
    if (time->has_clock && has_word("a am p pm", word)) {
        int hour = scan->parts.tm_hour;
        scan->parts.tm_hour = hour % 12 + (*word == 'p' ? 12 : 0);
        scan->at += strncasecmp(scan->at, ".m", 2) == 0 ? 2 : 0;
        return hour <= 12;
    }
    if (strptime(word, "%a", &(struct tm){0}))
        return true;
    return (time->has_zone_name = time->has_clock && length >= 3 && length <= 5);
}

/* The time of day and its zone may stand anywhere among the parts of the date. */
static bool take_all(struct scan *scan)
{
    for (bool is_good = true; *scan->at;) {
        unsigned char letter = (unsigned char)*scan->at;
        if (isdigit(letter))
            is_good = (!scan->time.has_clock && take_clock(scan)) || take_date_part(scan);
        else if (isalpha(letter))
            is_good = (*scan->wanted == 'b' && take_date_part(scan)) || take_word(scan);
        else if (scan->time.has_clock && strchr("+-", letter) &&
                 (letter == '+' || !*scan->wanted || scan->at[-1] == ' '))
            is_good = take_offset(scan);
        else
            is_good = strchr(" -/.,_()[]", *scan->at++);
        if (!is_good)
            return false;
    }
    return !*scan->wanted;
}

/* timegm makes 3 March of 31 February, which shows in the day. */
static bool finish(const struct scan *scan, struct written_time *time)
{
    const struct tm *parts = &scan->parts;
    struct tm day = {.tm_year = parts->tm_year, .tm_mon = parts->tm_mon, .tm_mday = parts->tm_mday};
    int64_t seconds = timegm(&day) + (parts->tm_hour * 60L + parts->tm_min) * 60 + parts->tm_sec;
    *time = scan->time;
    time->is_no_day = day.tm_mday != parts->tm_mday;
    if (time->is_no_day || parts->tm_year < 69 || parts->tm_year > 361)
        return false;
    time->shown = seconds * SECOND + scan->fraction;
    return true;
}

bool written_time_parse(const char *text, enum date_order order, struct written_time *time)
{
    static const char *const ordered[] = {"dmy", "mdy", "ymd", NULL};
    const char *const forms[] = {"Ymd", "F", "dby", "bdy", "Ybd", ordered[order], NULL};
    *time = (struct written_time){0};
    for (size_t i = 0; forms[i]; i++) {
        struct scan scan = {.at = text, .wanted = forms[i]};
        if (!take_all(&scan))
            continue;
        scan.time.is_iso = i == 0 && strspn(text, DIGITS) == 4 && text[4] == '-';
        return finish(&scan, time);
    }
    return false;
}

bool written_time_parse_as(const char *text, const char *format, struct written_time *time)
{
    struct scan scan = {.at = text, .parts.tm_mday = 1};
    *time = (struct written_time){0};
    if (!take(&scan, format, &scan.parts, 0) || *scan.at)
        return false;
    scan.time = (struct written_time){.offset_s = (int)scan.parts.tm_gmtoff,
                                      .has_clock = strpbrk(format, "HIRTrc") != NULL,
                                      .has_offset = strstr(format, "%z") != NULL};
    return finish(&scan, time);
}

bool is_time_of_day(const char *text)
{
    struct scan scan = {.at = text, .wanted = ""};
    return take_all(&scan) && scan.time.has_clock;
}
