#include "probes/tcp/rules/path.h"
#include "probes/tcp/rules/rules.h"
#include "record/findings.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

/* A healthy transfer, as "key=value" words. Later words replace earlier ones; "key=" removes. */
static const char healthy[] =
    "throughput_bps=96e6 duration_s=6 measured_s=4 slow_start_s=2 rtt_min_s=.25 rtt_mean_s=.26 "
    "rtt_max_s=.4 "
    "cwnd_bytes=3.2e6 receive_window_bytes=9e6 receive_window_limited_s=.7 send_buffer_limited_s=0 "
    "sender.buffer_bytes=12e6 sender.buffer_min_bytes=4096 sender.buffer_default_bytes=16384 "
    "sender.buffer_max_bytes=64e6 sender.busiest_thread_ratio=.02 sender.cpu_ratio=.02 "
    "receiver.buffer_bytes=11e6 receiver.buffer_min_bytes=4096 receiver.buffer_max_bytes=64e6 "
    "receiver.buffer_default_bytes=131072 receiver.busiest_thread_ratio=.03 receiver.cpu_ratio=.03";

#define SMALL_WINDOW                                                                               \
    "throughput_bps=7.2e6 rtt_mean_s=.25 receive_window_bytes=227328 "                             \
    "receiver.buffer_bytes=262144 "

static const struct example {
    const char *figures, *limited_by, *code, *says;
    double offered_bps;
    bool small_writes;
} examples[] = {
    {"", .limited_by = "path"},
    {"", "path", .offered_bps = 200e6},
    {"", "offered-rate", .offered_bps = 97e6},
    {"throughput_bps=94e3 measured_s=1", "offered-rate", .offered_bps = 100e3},
    {"throughput_bps=94e3 measured_s=9", "path", .offered_bps = 100e3},
    {"rtt_mean_s=.4 loaded_rtt_s=.25", NULL, .small_writes = true},
    {"rtt_mean_s=.4 loaded_rtt_s=.4", "path", .small_writes = true},
    /* BBR seldom meets the window that bounds it */
    {SMALL_WINDOW "receiver.buffer_max_bytes=262144 receive_window_limited_s=2", "receive-window",
     "window-limited",
     .says = "The receive window on far stopped at 222 KB; at an RTT of 250 ms that allows 7.27"},
    {SMALL_WINDOW "receiver.buffer_max_bytes=262144", "receive-window", "window-limited",
     .says = "net.ipv4.tcp_rmem='4096 131072 8388608'"},
    {SMALL_WINDOW, "receive-window", "window-limited", .says = "stayed below"},
    {SMALL_WINDOW "receiver=", "receive-window", "window-limited",
     .says = "on Linux, net.ipv4.tcp_rmem"},
    {SMALL_WINDOW "receiver.autotuning_off=true", "receive-window", "window-limited",
     .says = "tcp_moderate_rcvbuf=1"},
    {SMALL_WINDOW "sender.scaling_off=true", "receive-window", "window-limited",
     .says = "scaling on at near"},
    {SMALL_WINDOW "receiver.requested_bytes=131072 receiver.granted_bytes=131072", "receive-window",
     "window-limited", .says = "Leave out --window"},
    /* The window is full, but so is the link */
    {"rtt_mean_s=.45 receive_window_bytes=5.4e6 receive_window_limited_s=5.5",
     .limited_by = "path"},
    /* The same under jitter, which only looks like a queue */
    {SMALL_WINDOW "rtt_mean_s=.35 held_ratio=.9 peak_bps=9e6 "
                  "receiver.buffer_max_bytes=262144",
     NULL, "limit-unclear", .says = "from 250 ms to 350 ms"},
    {SMALL_WINDOW "rtt_mean_s=.35 held_ratio=.9 peak_bps=7.3e6 "
                  "receiver.buffer_max_bytes=262144",
     .limited_by = "path"},
    {"sender.buffer_bytes=4194304 receive_window_bytes=4e6 held_ratio=.1", .limited_by = "path"},
    {"receive_window_bytes=4e6 held_ratio=.6", "receive-window", "window-limited",
     .says = "on far"},
    {"held_ratio=.6 sender.buffer_bytes=4194304 sender.buffer_max_bytes=4194304", "send-buffer",
     "window-limited", .says = "Raise net.ipv4.tcp_wmem on near"},
    {"receiver.requested_bytes=33554432 receiver.granted_bytes=8e6", "path", "window-clamped",
     .says = "on far run: sysctl -w net.core.rmem_max=33554432"},
    {"sender.busiest_thread_ratio=.99 sender.cpu_ratio=1", "sender", "host-limited",
     .says = "--streams"},
    {"receiver.busiest_thread_ratio=.97 receive_window_limited_s=5", "receiver", "host-limited",
     .says = "Free a processor on far"},
    {"sender.busiest_thread_ratio=.55 sender.cpu_ratio=.55", .limited_by = "path"},
    {"sender.busiest_thread_ratio=.55 sender.cpu_ratio=.55 rtt_min_s=5e-6 rtt_mean_s=3e-4",
     "sender", "host-limited", .says = "on near"},
    /* A busy host that still keeps the link's queue full */
    {"sender.busiest_thread_ratio=.99 rtt_mean_s=.4", .limited_by = "path"},
    {"settled=false", "path", "not-settled", .says = "still changing"},
    {"slow_start_s= measured_s=6", NULL, "not-settled", .says = "includes slow start"},
    /* The path is named only for a queue or loss */
    {"rtt_max_s=.26", .limited_by = NULL},
    {"rtt_max_s=.26 congestion_events=3", .limited_by = "path"},
    /* Time spent at a window that allows fifty times the rate */
    {"throughput_bps=6e6 receive_window_limited_s=5 congestion_events=3", .limited_by = "path"},
    {"throughput_bps=6e6 send_buffer_limited_s=5 congestion_events=3", .limited_by = "path"},
    {"throughput_bps=6e6 receive_window_limited_s=5 zero_window_s=4", "receiver", "host-limited",
     .says = "stopped reading"},
    {"receiver.interrupt_ratio=.98", "receiver", "host-limited", .says = "on interrupts"},
    {"receiver.interrupt_ratio=.98 rtt_mean_s=.4", .limited_by = "path"},
    /* A far end that gives no account of the handshake */
    {"throughput_bps=2e6 receive_window_bytes=65535 sender.offered.window_scaling=true "
     "sender.negotiated.window_scaling=false",
     "receive-window", "window-limited", .says = "a larger buffer will not help"},
    /* Seen from the receiver alone */
    {"cwnd_bytes= sender= receive_window_bytes= rtt_min_s=", .limited_by = NULL},
};

static void apply(json_t *figures, const char *words)
{
    char *copy = strdup(words), *rest = copy;
    for (char *key; (key = strsep(&rest, " ")) && *key;) {
        char *value = key;
        strsep(&value, "=");
        if (!*value)
            json_object_del(figures, key);
        else if (*value == 't' || *value == 'f')
            json_put_flag(figures, key, *value == 't');
        else
            json_put_number(figures, key, strtod(value, NULL));
    }
    free(copy);
}

START_TEST(names_the_limit_and_nothing_else)
{
    const struct example *example = &examples[_i];
    json_t *record = json_object(), *figures = json_object_at(record, "reverse");
    apply(figures, healthy);
    apply(figures, example->figures);
    diagnose_tcp(record, REVERSE,
                 &(struct tcp_context){"near", "far", 1, example->offered_bps, false,
                                       example->small_writes});

    ck_assert_pstr_eq(json_text_at(figures, "limited_by"), example->limited_by);
    ck_assert_uint_eq(json_array_size(json_at(record, "findings")), example->code != NULL);
    ck_assert(json_flag_at(figures, "lower_bound") ==
              !!record_finding(record, FINDING_HOST_LIMITED, REVERSE));
    if (example->code) {
        ck_assert_str_eq(json_text_at(record, "findings.0.code"), example->code);
        char *finding = json_to_text(json_at(record, "findings.0"), false);
        ck_assert_msg(finding && strstr(finding, example->says), "%s", finding);
        free(finding);
    }
    json_decref(record);
}

START_TEST(an_option_is_stripped_only_if_both_ends_offered_it)
{
    json_t *record = json_object(), *figures = json_object_at(record, "reverse");
    apply(figures, healthy);
    apply(figures,
          "sender.offered.ecn=true receiver.offered.ecn=true sender.negotiated.ecn=true "
          "receiver.negotiated.ecn=false sender.offered.sack=true receiver.offered.sack=false");
    diagnose_tcp(record, REVERSE, &(struct tcp_context){"near", "far", .streams = 1});
    ck_assert_pstr_eq(json_text_at(figures, "stripped_options"), "ecn");
    ck_assert_ptr_null(json_at(record, "findings"));
    json_decref(record);
}

START_TEST(several_streams_are_not_advised_more)
{
    static const char *const limits[] = {
        SMALL_WINDOW, SMALL_WINDOW "receiver=", SMALL_WINDOW "receiver.buffer_max_bytes=262144",
        "sender.busiest_thread_ratio=.99 sender.cpu_ratio=1"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        json_t *record = json_object(), *figures = json_object_at(record, "reverse");
        apply(figures, healthy);
        apply(figures, limits[i]);
        diagnose_tcp(record, REVERSE, &(struct tcp_context){"near", "far", .streams = 8});
        ck_assert_ptr_null(strstr(json_text_or(record, "findings.0.remedy", "stream"), "stream"));
        json_decref(record);
    }
}

static const struct {
    const char *figures, *code;
} losses[] = {
    {"", "loss-limited"},
    {"sender.queue_drops=90", "host-drops"},
    {"sender.queue_drops=0 receiver.interface_drops=90", "host-drops"},
    {"sender.queue_drops=20", "loss-limited"},
    {"retransmits=8 receiver.interface_drops=8", "loss-limited"}, /* as many stray frames */
};

START_TEST(loss_in_a_host_is_not_the_paths)
{
    json_t *record = json_object(), *figures = json_object_at(record, "reverse");
    json_put_number(record, "rtt.min_s", 0.25);
    apply(figures, healthy);
    apply(figures, "throughput_bps=1e6 peak_bps=9e6 bytes=6e6 mss_bytes=1448 congestion_events=40 "
                   "retransmits=100");
    apply(figures, losses[_i].figures);
    diagnose_tcp_path(record, REVERSE, 1);
    ck_assert_uint_eq(json_array_size(json_at(record, "findings")), 1);
    ck_assert_str_eq(json_text_at(record, "findings.0.code"), losses[_i].code);
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, loss_in_a_host_is_not_the_paths, 0, COUNT_OF(losses));
    tcase_add_test(tests, several_streams_are_not_advised_more);
    tcase_add_test(tests, an_option_is_stripped_only_if_both_ends_offered_it);
    tcase_add_loop_test(tests, names_the_limit_and_nothing_else, 0, COUNT_OF(examples));
}
