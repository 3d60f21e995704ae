#include "net/timestamp_clock.h"
#include "support/suite.h"

#include <stdlib.h>

#define DISTANCE (1000 * SECOND)
#define STEPPED_AT (10 * SECOND)

static const nanos steps[] = {3600 * SECOND, -3600 * SECOND, SECOND / 2, -SECOND / 2};

static struct timestamp_clock after_step(nanos step)
{
    return (struct timestamp_clock){
        .ahead = DISTANCE + step, .before = DISTANCE, .stepped_at = STEPPED_AT};
}

static void assert_converts(struct timestamp_clock *clock, nanos taken, nanos distance,
                            nanos window)
{
    nanos time = 0;
    ck_assert(
        timestamp_clock_convert(clock, taken + distance, taken - window, taken + window, &time));
    ck_assert_int_eq(time, taken);
}

START_TEST(stamps_from_both_sides_of_a_step_keep_their_times)
{
    struct timestamp_clock clock = after_step(steps[_i]);
    assert_converts(&clock, STEPPED_AT - MILLISECOND, DISTANCE, SECOND / 10);
    assert_converts(&clock, STEPPED_AT + MILLISECOND, DISTANCE + steps[_i], SECOND);
}

START_TEST(stamps_that_did_not_follow_the_step_keep_their_times)
{
    struct timestamp_clock clock = after_step(steps[_i]);
    assert_converts(&clock, STEPPED_AT + MILLISECOND, DISTANCE, SECOND / 10);
    assert_converts(&clock, STEPPED_AT + SECOND, DISTANCE, SECOND);
}

START_TEST(a_stamp_that_fits_nowhere_is_reported)
{
    struct timestamp_clock clock = after_step(SECOND);
    nanos time = 0;
    ck_assert(!timestamp_clock_convert(&clock, DISTANCE, STEPPED_AT, STEPPED_AT + SECOND, &time));
}

START_TEST(a_step_is_noticed)
{
    struct timestamp_clock clock;
    timestamp_clock_init(&clock);
    nanos distance = clock.ahead;
    clock.ahead -= 3600 * SECOND;
    nanos now = timestamp_clock_follow(&clock);
    ck_assert_int_eq(clock.stepped_at, now);
    ck_assert_int_eq(clock.before, distance - 3600 * SECOND);
    ck_assert_int_lt(llabs(clock.ahead - distance), SECOND);
}

void add_tests(TCase *tests)
{
    const int count = sizeof steps / sizeof *steps;
    tcase_add_loop_test(tests, stamps_from_both_sides_of_a_step_keep_their_times, 0, count);
    tcase_add_loop_test(tests, stamps_that_did_not_follow_the_step_keep_their_times, 0, count);
    tcase_add_test(tests, a_stamp_that_fits_nowhere_is_reported);
    tcase_add_test(tests, a_step_is_noticed);
}
