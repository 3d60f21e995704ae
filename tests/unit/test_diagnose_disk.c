#include "probes/tcp/rules/rules.h"
#include "support/suite.h"

/* Rates are in Mbit/s; NAN for an end without a disk. */
static const struct {
    double by_tcp, reads, writes, write_busy;
    double throughput;
    const char *limit;
} cases[] = {
    {9000, NAN, 800, 0.98, 800, "disk"}, /* the buffers swallowed a short test */
    {790, NAN, 800, 0.6, 790, "disk"},   /* slow start kept the disk idle for a while */
    {700, NAN, 800, 0.99, 700, "disk"},  /* the window opened in jerks */
    {500, 490, 4000, 0.1, 490, "disk"},  {500, 490, NAN, NAN, 490, "disk"},
    {100, 3000, 800, 0.12, 100, "path"}, {100, NAN, NAN, NAN, 100, "path"},
};

START_TEST(the_slowest_stage_sets_the_rate)
{
    json_t *record = json_object();
    json_t *figures = json_object_at(record, "forward");
    json_put_number(figures, "throughput_bps", cases[_i].by_tcp * 1e6);
    json_put_number(figures, "sender.disk_bps", cases[_i].reads * 1e6);
    json_put_number(figures, "receiver.disk_bps", cases[_i].writes * 1e6);
    json_put_number(figures, "receiver.disk_busy_ratio", cases[_i].write_busy);
    json_put_number(figures, "slow_start_s", 1);
    json_put_number(figures, "cwnd_bytes", 1e6);
    json_put_number(figures, "congestion_events", 1);
    diagnose_tcp(record, FORWARD, &(struct tcp_context){"near", "far", .streams = 1});
    ck_assert_double_eq(json_number_at(figures, "throughput_bps"), cases[_i].throughput * 1e6);
    ck_assert_str_eq(json_text_at(figures, "limited_by"), cases[_i].limit);
    json_decref(record);
}

START_TEST(a_file_that_was_read_ahead_at_once_is_no_limit)
{
    json_t *record = json_object();
    json_t *figures = json_object_at(record, "forward");
    json_put_number(figures, "throughput_bps", 19e6);
    json_put_number(figures, "sender.disk_bps", 337e6);
    json_put_number(figures, "sender.disk_busy_ratio", 0.97);
    json_put_number(figures, "slow_start_s", 1);
    json_put_number(figures, "cwnd_bytes", 1e6);
    json_put_number(figures, "congestion_events", 1);
    diagnose_tcp(record, FORWARD, &(struct tcp_context){"near", "far", .streams = 1});
    ck_assert_str_eq(json_text_at(figures, "limited_by"), "path");
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_file_that_was_read_ahead_at_once_is_no_limit);
    tcase_add_loop_test(tests, the_slowest_stage_sets_the_rate, 0, COUNT_OF(cases));
}
