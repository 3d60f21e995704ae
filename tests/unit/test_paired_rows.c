#include "probes/tcp/rows.h"
#include "support/suite.h"

#include <math.h>

static void put(struct paired_rows *rows, enum row_source source, double start, double end,
                int64_t bytes)
{
    json_t *row = json_object();
    json_put_number(row, "start_s", start);
    json_put_number(row, "end_s", end);
    json_put_count(row, "bytes", bytes);
    json_put_number(row, "throughput_bps", 8 * (double)bytes / (end - start));
    if (source == ROW_OF_SENDER)
        json_put_count(row, "retransmits", 1);
    paired_rows_put(rows, source, row);
}

static void assert_row(json_t *row, double end, double bytes, double bps, double retransmits)
{
    ck_assert_double_eq(json_number_at(row, "end_s"), end);
    ck_assert_double_eq(json_number_at(row, "bytes"), bytes);
    ck_assert_double_eq(json_number_at(row, "throughput_bps"), bps);
    ck_assert_double_eq(json_number_at(row, "retransmits"), retransmits);
    json_decref(row);
}

START_TEST(the_rate_is_the_receivers_and_stops_at_the_total)
{
    struct paired_rows rows = {.interval_s = 1, .planned_end_s = 2};
    put(&rows, ROW_OF_SENDER, 0, 1, 400);
    ck_assert_ptr_null(paired_rows_take(&rows, NAN, false));
    put(&rows, ROW_OF_RECEIVER, 0, 1, 1000);
    assert_row(paired_rows_take(&rows, NAN, false), 1, 1000, 8000, 1);
    put(&rows, ROW_OF_RECEIVER, 1, 2, 1000);
    put(&rows, ROW_OF_SENDER, 1, 2, 1500);
    ck_assert_ptr_null(paired_rows_take(&rows, NAN, false));
    put(&rows, ROW_OF_RECEIVER, 2, 2.2, 200);
    assert_row(paired_rows_take(&rows, 1900, true), 1.9, 900, 8000, 1);
    ck_assert_ptr_null(paired_rows_take(&rows, 1900, true));
    paired_rows_free(&rows);
}

START_TEST(a_paused_receivers_long_row_joins_the_senders)
{
    struct paired_rows rows = {.interval_s = 1};
    for (int i = 0; i < 3; i++)
        put(&rows, ROW_OF_SENDER, i, i + 1, 1000);
    put(&rows, ROW_OF_RECEIVER, 0, 3, 3000);
    assert_row(paired_rows_take(&rows, NAN, false), 3, 3000, 8000, 3);
    paired_rows_free(&rows);
}

START_TEST(the_senders_rows_stand_once_the_receiver_is_gone)
{
    struct paired_rows rows = {.interval_s = 1};
    put(&rows, ROW_OF_RECEIVER, 0, 1.25, 1250);
    put(&rows, ROW_OF_SENDER, 0, 1, 1000);
    put(&rows, ROW_OF_SENDER, 1, 2, 800);
    assert_row(paired_rows_take(&rows, NAN, true), 1.25, 1250, 8000, 1);
    assert_row(paired_rows_take(&rows, NAN, true), 2, 600, 6400, 1);
    paired_rows_free(&rows);
}

START_TEST(a_short_row_that_the_receiver_never_confirmed_is_left_out)
{
    struct paired_rows rows = {.interval_s = 1};
    put(&rows, ROW_OF_RECEIVER, 0, 1, 1000);
    put(&rows, ROW_OF_SENDER, 0, 1, 800);
    put(&rows, ROW_OF_SENDER, 1, 1.7, 900);
    assert_row(paired_rows_take(&rows, NAN, true), 1, 1000, 8000, 1);
    ck_assert_ptr_null(paired_rows_take(&rows, NAN, true));
    paired_rows_free(&rows);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_short_row_that_the_receiver_never_confirmed_is_left_out);
    tcase_add_test(tests, the_rate_is_the_receivers_and_stops_at_the_total);
    tcase_add_test(tests, a_paused_receivers_long_row_joins_the_senders);
    tcase_add_test(tests, the_senders_rows_stand_once_the_receiver_is_gone);
}
