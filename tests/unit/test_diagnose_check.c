#include "base/macros.h"
#include "probes/check/rules/retest.h"
#include "probes/check/rules/rules.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>

/* Single quotes stand for double ones. */
static json_t *parse(const char *text)
{
    char json[1024];
    snprintf(json, sizeof json, "%s", text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_from_text(json, strlen(json), NULL);
    ck_assert_msg(value, "%s", json);
    return value;
}

static void overlay(json_t *record, const char *text)
{
    json_t *changes = parse(text);
    json_object_update_recursive(record, changes);
    json_decref(changes);
}

/* 100 Mbit/s at 100 ms. */
static json_t *healthy_but(const char *changes)
{
    json_t *record = parse("{'rtt': {'median_s': 0.1}, 'reverse': {'capacity_bps': 100e6},"
                           "'forward': {'capacity_bps': 100e6, 'available_bps': 98e6,"
                           "'available_low_bps': 95e6, 'available_high_bps': 100e6,"
                           "'cross_bps': 2e6, 'throughput_bps': 95e6, 'bytes': 30e6,"
                           "'mss_bytes': 1448, 'congestion': 'cubic', 'congestion_events': 2,"
                           "'limited_by': 'path', 'rtt_mean_s': 0.11, 'loaded_rtt_s': 0.11}}");
    overlay(record, changes);
    diagnose_check(record);
    return record;
}

#define LOSSY "'throughput_bps': 2e6, 'bytes': 2.3e6, 'congestion_events': 8"
#define MAYBE_BUSY                                                                                 \
    "'cross_bps': 80e6, 'available_bps': 20e6, 'available_high_bps': 70e6, 'congestion_events': 0"
#define BUSY                                                                                       \
    "'cross_bps': 85e6, 'available_bps': 15e6, 'available_low_bps': 12e6, "                        \
    "'available_high_bps': 18e6"
#define WINDOW "{'code': 'window-limited', 'direction': 'forward', 'message': 'Small.'}"

static const struct {
    const char *changes, *codes;
} cases[] = {
    {"{}", ""},
    {"{'forward': {" LOSSY "}}", "loss-limited "},
    {"{'forward': {" LOSSY ", 'rtt_mean_s': 0.15}}", ""},
    {"{'forward': {" LOSSY ", 'limited_by': 'receive-window'}}", ""},
    {"{'forward': {" LOSSY ", 'available_low_bps': 2.1e6}}", ""},
    {"{'forward': {'loaded_rtt_s': 0.6}}", "bufferbloat "},
    {"{'forward': {'stressed_rtt_s': 0.6}}", "bufferbloat "},
    {"{'forward': {'stressed_rtt_s': 0.21}}", ""},
    {"{'forward': {" BUSY ", 'throughput_bps': 14e6}}", "congested "},
    {"{'forward': {" BUSY ", 'throughput_bps': 70e6}}", ""},
    {"{'forward': {" MAYBE_BUSY ", 'throughput_bps': 24e6}}", "congested "},
    {"{'forward': {" MAYBE_BUSY ", 'throughput_bps': 45e6}}", ""},
    {"{'forward': {'cross_bps': 80e6, 'available_bps': 20e6, 'throughput_bps': 24e6}}",
     "loss-limited "},
    {"{'forward': {" MAYBE_BUSY ", 'throughput_bps': 24e6, 'limited_by': 'sender'}}", ""},
    {"{'reverse': {'capacity_bps': 10e6}}", "asymmetric "},
    {"{'reverse': {'capacity_bps': 10e6, 'capacity_lower_bound': true}}", ""},
    {"{'findings': [" WINDOW "]}", ""},
    {"{'forward': {" BUSY ", 'throughput_bps': 1e6, 'limited_by': 'receive-window'}, 'findings': ["
     "{'code': 'overlapped'}, {'code': 'jumbo-blocked'}, " WINDOW ", {'code': 'mtu-black-hole'}]}",
     "mtu-black-hole window-limited congested jumbo-blocked overlapped "},
};

START_TEST(findings_need_evidence_and_come_most_costly_first)
{
    json_t *record = healthy_but(cases[_i].changes);
    char codes[200] = "";
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (json_at(record, "findings"), index, finding)
        snprintf(codes + strlen(codes), sizeof codes - strlen(codes), "%s ",
                 json_text_at(finding, "code"));
    ck_assert_str_eq(codes, cases[_i].codes);
    json_decref(record);
}

START_TEST(half_a_percent_of_loss_at_100_ms_allows_two_megabits)
{
    json_t *record = healthy_but("{'forward': {" LOSSY ", 'rtt_mean_s': 0.1}}");
    ck_assert_double_eq_tol(json_number_at(record, "findings.0.allowed_bps"), 2e6, 0.05e6);
    json_decref(record);
}

static json_t *hosts_granting(int bytes)
{
    json_t *host = json_pack("{s:i, s:i, s:b}", "rmem_max_bytes", bytes, "wmem_max_bytes", bytes,
                             "window_scaling", true);
    return json_pack("{s:O, s:o}", "source_host", host, "target_host", host);
}

START_TEST(the_retest_takes_a_window_only_where_one_is_granted)
{
    json_t *record = healthy_but("{'forward': {'throughput_bps': 7e6}, 'findings': [" WINDOW "]}");
    json_t *generous = hosts_granting(16 << 20);
    json_t *stock = hosts_granting(212992);
    json_t *finding = retest_candidate(record);
    ck_assert_double_eq(retest_plan(record, finding, generous).window_bytes, 2 << 20);
    ck_assert_int_eq(retest_plan(record, finding, generous).streams, 1);
    ck_assert_double_eq(retest_plan(record, finding, stock).window_bytes, 0);
    ck_assert_int_eq(retest_plan(record, finding, stock).streams, 8);
    ck_assert_int_eq(retest_plan(record, finding, NULL).streams, 8);
    json_decref(stock);
    json_decref(generous);
    json_decref(record);
}

START_TEST(only_a_retest_that_gained_is_recommended)
{
    json_t *record = healthy_but("{'forward': {'throughput_bps': 7e6}, 'findings': [" WINDOW "]}");
    struct retest retest = retest_plan(record, retest_candidate(record), NULL);
    json_t *figures = parse(_i ? "{'throughput_bps': 56e6}" : "{'throughput_bps': 7e6}");
    retest_conclude(record, &retest, figures, NULL);
    ck_assert_double_eq(json_number_at(record, "forward.retest.gain_ratio"), _i ? 8 : 1);
    ck_assert_int_eq(strstr(json_text_at(record, "findings.0.remedy"), "-P 8") != NULL, _i);
    json_decref(figures);
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, findings_need_evidence_and_come_most_costly_first, 0,
                        COUNT_OF(cases));
    tcase_add_test(tests, half_a_percent_of_loss_at_100_ms_allows_two_megabits);
    tcase_add_test(tests, the_retest_takes_a_window_only_where_one_is_granted);
    tcase_add_loop_test(tests, only_a_retest_that_gained_is_recommended, 0, 2);
}
