#include "input/times.h"

#include "base/macros.h"
#include "input/numbers.h"

#include <string.h>
#include <strings.h>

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

nanos written_time_instant(const struct written_time *time, bool is_local)
{
    if (!is_local || time->has_offset)
        return written_time_in_utc(time);
    return from_local(time->shown / SECOND) * SECOND + time->shown % SECOND;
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
    *time = (struct written_time){.shown = llround((days - SERIAL_1970) * 86400) * SECOND,
                                  .has_clock = days != floor(days)};
    return true;
}

static const char *const digit_formats[] = {"%Y%m%d%H",   "%y%m%d%H%M",   "%d%m%y%H%M",
                                            "%m%d%y%H%M", "%y%m%d%H%M%S", "%d%m%Y%H%M",
                                            "%d%m%Y%H",   "%m%d%Y%H"};

unsigned digit_date_forms(const char *text)
{
    /* A table program adds the ".0". */
    char digits[16] = "";
    size_t count = strspn(text, "0123456789");
    if (count < sizeof digits && (!text[count] || strcmp(text + count, ".0") == 0))
        memcpy(digits, text, count);
    unsigned forms = 0;
    for (size_t i = 0; i < COUNT_OF(digit_formats); i++) {
        struct written_time time;
        /* Each part has two digits, like its conversion, but for the four of %Y. */
        size_t length = strlen(digit_formats[i]) + (strchr(digit_formats[i], 'Y') ? 2 : 0);
        if (count == length &&
            (written_time_parse_as(digits, digit_formats[i], &time) || time.is_no_day))
            forms |= 1U << i;
    }
    return forms;
}

const char *digit_date_format(unsigned forms)
{
    return digit_formats[ffs((int)forms) - 1];
}
