#include "probes/host/rules.h"
#include "support/suite.h"

#include <string.h>

/* Fit for 10 Gbit/s at 100 ms, which is 125 MB in flight. */
static const char tuned[] =
    "{\"tcp_rmem\": {\"min_bytes\": 4096, \"default_bytes\": 131072, \"max_bytes\": 268435456},"
    " \"tcp_wmem\": {\"min_bytes\": 4096, \"default_bytes\": 16384, \"max_bytes\": 268435456},"
    " \"rmem_max_bytes\": 134217728, \"wmem_max_bytes\": 134217728, \"window_scaling\": true,"
    " \"sack\": true, \"autotuning\": true, \"congestion\": \"cubic\","
    " \"congestion_available\": \"reno cubic bbr2\", \"interface\": {\"name\": \"eth0\","
    " \"speed_bps\": 10000000000, \"mtu_bytes\": 9000, \"qdisc\": \"fq\", \"txqueuelen\": 10,"
    " \"offloads\": {\"tso\": true, \"gro\": true}}}";

static json_t *two_tuned_hosts(double bps)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:{s:f, s:f}, s:o, s:o}", "source", "near", "target",
                     "far", "source_address", "192.0.2.1", "target_address", "192.0.2.2", "goal",
                     "rate_bps", bps, "rtt_s", 0.1, "source_host",
                     json_from_text(tuned, strlen(tuned), NULL), "target_host",
                     json_from_text(tuned, strlen(tuned), NULL));
}

static void spoil(json_t *record, const char *key, const char *value)
{
    json_t *parsed = json_loads(value, JSON_DECODE_ANY, NULL);
    json_put(json_at(record, "target_host"), key, parsed);
}

static const struct {
    const char *key, *value, *code, *command;
    size_t findings;
    double forward_bps;
} faults[] = {
    {"sack", "true", NULL, NULL, 0, 1e10},
    {"tcp_rmem.max_bytes", "6291456", "window-limited",
     "sysctl -w net.ipv4.tcp_rmem='4096 131072 268435456'", 1, 251658240},
    {"tcp_wmem.max_bytes", "4194304", "window-limited",
     "sysctl -w net.ipv4.tcp_wmem='4096 16384 268435456'", 1, 1e10},
    {"rmem_max_bytes", "212992", "window-clamped", "sysctl -w net.core.rmem_max=134217728", 1,
     1e10},
    {"window_scaling", "false", "window-limited", "sysctl -w net.ipv4.tcp_window_scaling=1", 1,
     5242800},
    {"autotuning", "false", "window-limited", "sysctl -w net.ipv4.tcp_moderate_rcvbuf=1", 1,
     5242880},
    {"sack", "false", "sack-off", "sysctl -w net.ipv4.tcp_sack=1", 1, 1e10},
    {"congestion", "\"reno\"", "slow-stack", "sysctl -w net.ipv4.tcp_congestion_control=cubic", 1,
     1e10},
    {"cached.ssthresh_segments", "70", "cached-metrics", "ip tcp_metrics delete 192.0.2.1", 1,
     1e10},
    {"interface.speed_bps", "1000000000", "slow-interface", NULL, 1, 1e9},
    {"interface.mtu_bytes", "1500", "small-mtu", NULL, 1, 1e10},
    {"interface.qdisc", "\"pfifo_fast\"", "fifo-qdisc", "tc qdisc replace dev eth0 root fq", 2,
     1e10},
    {"interface.offloads.gro", "false", "offloads-off", "ethtool -K eth0 gro on", 1, 1e10},
};

START_TEST(each_fault_gives_its_own_finding_and_line)
{
    json_t *record = two_tuned_hosts(1e10);
    spoil(record, faults[_i].key, faults[_i].value);
    diagnose_hosts(record);
    ck_assert_uint_eq(json_array_size(json_at(record, "findings")), faults[_i].findings);
    ck_assert_pstr_eq(json_text_at(record, "findings.0.code"), faults[_i].code);
    ck_assert_pstr_eq(json_text_at(record, "findings.0.host"), faults[_i].code ? "far" : NULL);
    ck_assert_pstr_eq(json_text_at(record, "target_host.commands.0"), faults[_i].command);
    ck_assert_ptr_null(json_at(record, "source_host.commands.0"));
    ck_assert_double_eq(json_number_at(record, "forward.stream_bps"), faults[_i].forward_bps);
    json_decref(record);
}

START_TEST(a_name_from_the_far_end_never_becomes_shell_text)
{
    json_t *record = two_tuned_hosts(1e10);
    spoil(record, "interface.offloads.gro", "false");
    spoil(record, "interface.name", "\"eth0; true\"");
    diagnose_hosts(record);
    ck_assert_ptr_null(json_at(record, "target_host.commands.0"));
    json_decref(record);
}

START_TEST(a_goal_beyond_one_window_asks_for_streams)
{
    json_t *record = two_tuned_hosts(1e11);
    diagnose_hosts(record);
    ck_assert_pstr_eq(json_text_at(record, "findings.0.remedy"), "Use at least 3 streams.");
    ck_assert_pstr_eq(json_text_at(record, "source_host.commands.0"),
                      "sysctl -w net.ipv4.tcp_rmem='4096 131072 1073741824'");
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_fault_gives_its_own_finding_and_line, 0, COUNT_OF(faults));
    tcase_add_test(tests, a_name_from_the_far_end_never_becomes_shell_text);
    tcase_add_test(tests, a_goal_beyond_one_window_asks_for_streams);
}
