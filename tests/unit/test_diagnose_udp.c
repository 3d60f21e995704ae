#include "probes/udp/rules.h"
#include "support/suite.h"

#include <string.h>

static const struct {
    const char *figures;
    size_t asked_buffer_bytes;
    const char *code;
    bool lower_bound;
} cases[] = {
    {"{\"offered_bps\": 1000, \"sent_bps\": 991, \"loss_ratio\": 0.5}", 0, NULL, false},
    {"{\"offered_bps\": 1000, \"sent_bps\": 989, \"loss_ratio\": 0}", 0, "host-limited", true},
    {"{\"offered_bps\": 1000, \"sent_bps\": 500, \"loss_ratio\": 0.5}", 0, "host-limited", false},
    {"{\"sent_bps\": 500, \"sent\": 100, \"received\": 50, \"loss_ratio\": 0.5}", 0, NULL, false},
    {"{\"sent\": 1000, \"host_dropped\": 1}", 0, "host-drops", false},
    {"{\"sent\": 1000, \"host_dropped\": 1, \"host_dropped_at_least\": true}", 0, "host-drops",
     true},
    {"{\"receive_buffer_bytes\": 4096}", 4096, NULL, false},
    {"{\"receive_buffer_bytes\": 4096}", 8192, "window-clamped", false},
};

START_TEST(a_host_is_blamed_only_for_what_it_did)
{
    json_t *record = json_pack("{s:o}", "forward",
                               json_from_text(cases[_i].figures, strlen(cases[_i].figures), NULL));
    ck_assert_ptr_nonnull(record);
    diagnose_udp(record, FORWARD,
                 &(struct udp_facts){.asked_buffer_bytes = cases[_i].asked_buffer_bytes});
    ck_assert_pstr_eq(json_text_at(record, "findings.0.code"), cases[_i].code);
    ck_assert_ptr_null(json_at(record, "findings.1"));
    ck_assert(json_flag_at(record, "forward.lower_bound") == cases[_i].lower_bound);
    json_decref(record);
}

START_TEST(a_sender_that_paused_reports_an_outage)
{
    json_t *record = json_pack("{s:{s:i, s:i}}", "forward", "lost", 900, "withheld", 500);
    diagnose_udp(record, FORWARD, &(struct udp_facts){.held_s = 2});
    ck_assert_pstr_eq(json_text_at(record, "findings.0.code"), "outage");
    ck_assert_ptr_nonnull(strstr(json_text_at(record, "findings.0.message"), "500 datagrams"));
    ck_assert_ptr_null(json_at(record, "findings.1"));
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_sender_that_paused_reports_an_outage);
    tcase_add_loop_test(tests, a_host_is_blamed_only_for_what_it_did, 0, COUNT_OF(cases));
}
