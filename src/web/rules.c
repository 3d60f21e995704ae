#include "web/rules.h"

#include "base/debug.h"
#include "probes/tcp/rules/path.h"
#include "probes/tcp/rules/rules.h"
#include "record/findings.h"
#include "record/hosts.h"

#include <stdio.h>

/* Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */

#define LEAST_QUEUE_S 0.002 /* the hosts' own batching can add this much */

/* Against the idle path's slow round trips, so that a radio's jitter does not pass for a queue. */
static bool is_queued(const json_t *record, double rtt_s)
{
    return rtt_s > record_number(record, METRIC_IDLE_RTT_P95_S) + LEAST_QUEUE_S;
}

bool web_queue_stands(const json_t *record, const json_t *loaded)
{
    return is_queued(record, record_number(loaded, METRIC_IDLE_RTT_MIN_S));
}

/* The rules for any TCP test, given the handshakes' RTT in place of the receiver's own. Without
 * it, the idle one still gives the least that was in flight. */
static void apply_tcp_rules(json_t *record, json_t *figures, const struct web_evidence *evidence)
{
    double loaded = record_number(figures, METRIC_LOADED_RTT_S);
    record_set(figures, METRIC_RTT_MEAN_S,
               is_queued(record, loaded)
                   ? loaded
                   : fmin(loaded, record_number(record, METRIC_IDLE_RTT_MIN_S)));
    diagnose_tcp(record, REVERSE,
                 &(struct tcp_context){.sender = record_sender(record, REVERSE),
                                       .receiver = record_receiver(record, REVERSE),
                                       .streams = evidence->streams,
                                       .broke_off = evidence->broke_off});
    diagnose_tcp_path(record, REVERSE, evidence->streams);
    json_object_del(figures, key_path(METRIC_RTT_MEAN_S));
}

static void withdraw(json_t *record, enum finding_code code)
{
    json_each (index, finding, record_get(record, KEY_FINDINGS))
        if (finding_code(finding) == code) {
            json_array_remove(record_get(record, KEY_FINDINGS), index);
            return;
        }
}

static void find_short_file(json_t *record, json_t *figures, double file_bytes)
{
    withdraw(record, FINDING_NOT_SETTLED);
    bool is_ramping = !record_get(figures, METRIC_SLOW_START_S);
    if (is_ramping)
        record_set_flag(figures, METRIC_LOWER_BOUND, true);
    json_t *finding = record_add_finding(
        record, FINDING_SHORT_FILE, REVERSE, "The file of %s ended after %s, %s.",
        size_phrase(file_bytes).text, time_at(figures, METRIC_DURATION_S).text,
        is_ramping ? "still in slow start, so the path may carry more" : "before the test did");
    finding_set_remedy(
        finding, "Choose a larger file, such as one of %s.",
        size_phrase(fmax(10 * file_bytes, 10 * record_number(figures, METRIC_THROUGHPUT_BPS) / 8))
            .text);
}

static void find_missing_sack(json_t *record, const json_t *figures)
{
    const json_t *host = record_get(figures, KEY_RECEIVER);
    if (!json_is_false(record_get(record_get(host, KEY_NEGOTIATED), KEY_SACK)))
        return;
    json_t *finding = record_add_finding(
        record, FINDING_SACK_OFF, REVERSE,
        "The connection has no selective acknowledgements (SACK), so if packets are lost, each "
        "takes a round trip to repair.");
    if (!record_flag(record_get(host, KEY_OFFERED), KEY_SACK))
        finding_set_remedy(finding, "On %s run: sysctl -w net.ipv4.tcp_sack=1",
                           record_receiver(record, REVERSE));
    else
        finding_set_remedy(finding, "SACK was offered: it is off on %s, or a firewall strips it.",
                           record_sender(record, REVERSE));
}

static void find_server_or_path(json_t *record, const json_t *figures)
{
    json_t *finding = record_add_finding(
        record, FINDING_SERVER_OR_PATH, REVERSE,
        "Nothing on this host was seen to hold the download to %s, and %s. From one end, a slow "
        "server cannot be told from a path that polices, loses packets or keeps its queue short.",
        rate_at(figures, METRIC_THROUGHPUT_BPS).text,
        record_get(figures, METRIC_LOADED_RTT_S) ? "it built no queue"
                                                 : "latency under load was not measured");
    finding_set_remedy(finding, "If you expected more, compare another server, or run sonded at "
                                "the far end and check that host.");
}

/* Hops count from 1, and 0 is this host. */
struct stretch {
    size_t after, by; /* the last without the queue's delay, and the first with it; or 0 and 0 */
};

/* A router can be slow to answer for reasons of its own, so the delay must last to the server,
 * and no hop before it may show it. A hop that is neither plainly in nor out widens the stretch. */
static struct stretch find_stretch(const json_t *idle, const json_t *loaded, double queue_s)
{
    struct stretch stretch = {0};
    bool reaches_server = false;
    if (json_array_size(idle) != json_array_size(loaded))
        return stretch;
    json_each (index, before, idle) {
        const json_t *during = json_array_get(loaded, index);
        const char *address = record_text(before, KEY_ADDRESS);
        reaches_server = false;
        if (!address || !record_text_is(during, KEY_ADDRESS, address) ||
            record_flag(before, KEY_VARIES) || record_flag(during, KEY_VARIES))
            continue;
        double least_s =
            record_number(during, METRIC_RTT_MIN_S) - record_number(before, KEY_RTT_MEDIAN_S);
        double usual_s =
            record_number(during, KEY_RTT_MEDIAN_S) - record_number(before, METRIC_RTT_MIN_S);
        DEBUG_STEP("web: load adds %.3g to %.3g ms at hop %zu, of a queue of %.3g", 1e3 * least_s,
                   1e3 * usual_s, index + 1, 1e3 * queue_s);
        if (usual_s < queue_s / 8) {
            if (stretch.by)
                return (struct stretch){0};
            stretch.after = index + 1;
        }
        reaches_server = least_s > queue_s / 2;
        if (reaches_server && !stretch.by)
            stretch.by = index + 1;
    }
    return reaches_server ? stretch : (struct stretch){0};
}

static const char *address_of(const json_t *hops, size_t hop)
{
    return record_text(json_array_get(hops, hop - 1), KEY_ADDRESS);
}

static void place_queue(json_t *record, const json_t *figures, const json_t *loaded_trace)
{
    const json_t *hops = record_get(record, KEY_FORWARD_HOPS);
    double queue_s = record_number(figures, METRIC_LOADED_RTT_S) -
                     record_number(record, METRIC_IDLE_RTT_MEDIAN_S);
    struct stretch stretch =
        find_stretch(hops, record_get(loaded_trace, KEY_FORWARD_HOPS), queue_s);
    if (!stretch.by) {
        record_add_finding(record, FINDING_DOWNLOAD_QUEUE, DIRECTIONS,
                           "The download fills a link, whose queue adds %s. The routers' answers "
                           "do not show which link it is.",
                           time_phrase(queue_s).text);
        return;
    }
    char clean[96] = "this host";
    if (stretch.after)
        snprintf(clean, sizeof clean, "hop %zu (%s)", stretch.after,
                 address_of(hops, stretch.after));
    json_t *finding = record_add_finding(
        record, FINDING_DOWNLOAD_QUEUE, DIRECTIONS,
        "The download fills a link, whose queue adds %s to the answers from hop %zu (%s) onwards, "
        "and nothing up to %s. The link lies between them, if the way back from the "
        "server follows the route to it.",
        time_phrase(queue_s).text, stretch.by, address_of(hops, stretch.by), clean);
    record_set_count(finding, KEY_AFTER_HOP, (int64_t)stretch.after);
    record_set_count(finding, KEY_BY_HOP, (int64_t)stretch.by);
}

void diagnose_download(json_t *record, const struct web_evidence *evidence)
{
    json_t *figures = record_figures(record, REVERSE);
    apply_tcp_rules(record, figures, evidence);
    find_missing_sack(record, figures);
    if (!isnan(evidence->file_bytes))
        find_short_file(record, figures, evidence->file_bytes);
    else if (!evidence->broke_off && !record_get(figures, METRIC_LIMITED_BY))
        find_server_or_path(record, figures);
    if (record_text_is(figures, METRIC_LIMITED_BY, "path") && record_get(record, KEY_FORWARD_HOPS))
        place_queue(record, figures, evidence->loaded_trace);
}
