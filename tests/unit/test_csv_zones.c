#include "base/text.h"
#include "history/csv/csv.h"
#include "support/suite.h"

#include <stdlib.h>

#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

enum { SPRING_2026 = 1774746000, AUTUMN_2026 = 1792890000, REACH_S = 4 * 3600 };

static const int steps_s[] = {600, 1800, 3600, -600, -1800, -3600};

/* Each row's value is its true time. */
START_TEST(local_times_come_back_across_both_changes_of_the_clock)
{
    int step = steps_s[(size_t)_i % COUNT_OF(steps_s)];
    time_t change = _i < (int)COUNT_OF(steps_s) ? SPRING_2026 : AUTUMN_2026;
    setenv("TZ", ZONE, 1);
    tzset();
    struct text file = {0};
    text_add(&file, "time,value\n");
    for (int from = step > 0 ? -REACH_S : REACH_S; abs(from) <= REACH_S; from += step) {
        time_t instant = change + from;
        struct tm parts;
        char shown[32];
        strftime(shown, sizeof shown, "%F %T", localtime_r(&instant, &parts));
        text_add(&file, "%s,%lld\n", shown, (long long)instant);
    }
    char *text = text_finish(&file);
    struct csv_series series;
    struct failure failure = {0};
    ck_assert_msg(
        csv_series_parse(text, "file", &(struct csv_options){.zone = ZONE}, &series, &failure),
        "%s", failure.message);
    ck_assert_uint_eq(series.samples.count, (size_t)(2 * REACH_S / abs(step) + 1));
    for (size_t i = 0; i < series.samples.count; i++)
        ck_assert_int_eq(series.samples.times[i] / SECOND, (int64_t)series.samples.values[i]);
    csv_series_free(&series);
    free(text);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, local_times_come_back_across_both_changes_of_the_clock, 0,
                        2 * COUNT_OF(steps_s));
}
