#include "probes/tcp/rules/path.h"

#include "base/units.h"
#include "probes/drops/rules.h"
#include "record/findings.h"
#include "record/hosts.h"

#include <string.h>

/* Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */

#define PAYLOAD_SHARE 0.95
#define TOLERABLE_QUEUE_S 0.1

static double idle_rtt(const json_t *record)
{
    double median = record_number(record, METRIC_IDLE_RTT_MEDIAN_S);
    return isnan(median) ? record_number(record, METRIC_IDLE_RTT_MIN_S) : median;
}

double room_for_tcp(const json_t *figures)
{
    return PAYLOAD_SHARE * record_number(figures, METRIC_AVAILABLE_BPS);
}

bool rtt_is_bloated(const json_t *record, double loaded_rtt_s)
{
    /* A queue of one RTT is what a single stream needs to keep a link full. */
    double idle = idle_rtt(record);
    return loaded_rtt_s - idle > fmax(TOLERABLE_QUEUE_S, 1.5 * idle);
}

static bool is_congestion_control(const json_t *figures, const char *prefix)
{
    const char *cc_name = record_text(figures, METRIC_CONGESTION);
    return cc_name && strncmp(cc_name, prefix, strlen(prefix)) == 0;
}

/* The mean window in segments when this share of them start an episode of loss: Reno's, or
 * CUBIC's response function where that is higher. */
static double window_under_loss(const json_t *figures, double loss, double rtt)
{
    double reno = sqrt(1.5 / loss);
    return is_congestion_control(figures, "cubic") ? fmax(reno, 1.054 * pow(rtt / loss, 0.75))
                                                   : reno;
}

double tcp_rate_under_loss(const json_t *figures, double loss, double rtt)
{
    return window_under_loss(figures, loss, rtt) * 8 * record_number(figures, METRIC_MSS_BYTES) /
           rtt;
}

bool tcp_heeds_loss(const json_t *figures)
{
    return !is_congestion_control(figures, "bbr");
}

bool tcp_met_queue(const json_t *record, const json_t *figures)
{
    return !(record_number(figures, METRIC_RTT_MEAN_S) < 1.25 * idle_rtt(record) + 0.002);
}

/* A full link drops packets too, and TCP then obeys the same law. Other loss comes with no queueing
 * delay, on a path that has shown room for much more. */
static bool leaves_room(const json_t *record, const json_t *figures)
{
    double room = record_number(figures, METRIC_AVAILABLE_LOW_BPS);
    if (!record_get(figures, METRIC_CAPACITY_BPS))
        room = record_number(figures, METRIC_PEAK_BPS);
    return !tcp_met_queue(record, figures) &&
           record_number(figures, METRIC_THROUGHPUT_BPS) < 0.5 * room;
}

static void find_loss_limited(json_t *record, enum direction direction, double streams)
{
    const json_t *figures = record_figures(record, direction);
    const char *limit = record_text(figures, METRIC_LIMITED_BY);
    double episodes = record_number(figures, METRIC_CONGESTION_EVENTS);
    double mss = record_number(figures, METRIC_MSS_BYTES);
    double rtt = record_number(figures, METRIC_RTT_MEAN_S);
    double segments = record_number(figures, METRIC_BYTES) / mss;
    double allowed = tcp_rate_under_loss(figures, episodes / segments, rtt);
    bool explains = episodes >= 2 * streams &&
                    record_number(figures, METRIC_THROUGHPUT_BPS) < 3 * allowed * streams;
    if (!explains || (limit && strcmp(limit, "path") != 0) || !leaves_room(record, figures))
        return;
    if (record_finding(record, FINDING_HOST_DROPS, direction) ||
        diagnose_interface_drops(record, direction, record_number(figures, METRIC_RETRANSMITS)))
        return;
    json_t *finding = record_add_finding(
        record, FINDING_LOSS_LIMITED, direction,
        "TCP had %.0f loss events in %.0f segments (%s) with no queueing delay. At an RTT of %s, "
        "that loss limits a %s stream to about %s.",
        episodes, segments, percent_phrase(episodes / segments).text, time_phrase(rtt).text,
        record_text_or(figures, METRIC_CONGESTION, "TCP"), rate_phrase(allowed).text);
    record_set(finding, KEY_ALLOWED_BPS, allowed);
    finding_set_remedy(finding,
                       "%s%sTo find the loss, check for interface errors, a policer or a switch "
                       "with too small a buffer.",
                       streams > 1 ? "" : "Throughput grows with each parallel stream. ",
                       is_congestion_control(figures, "bbr")
                           ? ""
                           : "BBR on the sender mostly ignores such loss. ");
}

void diagnose_tcp_queue(json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    double loaded = record_number(figures, METRIC_LOADED_RTT_S);
    double stressed = record_number(figures, METRIC_STRESSED_RTT_S);
    bool felt = rtt_is_bloated(record, loaded);
    if ((!felt && !rtt_is_bloated(record, stressed)) ||
        record_finding(record, FINDING_BUFFERBLOAT, direction))
        return;
    json_t *finding = record_add_finding(
        record, FINDING_BUFFERBLOAT, direction,
        "Latency under load rises from %s idle to %s while %s sends%s. All traffic that shares the "
        "bottleneck link sees this queueing delay.",
        time_phrase(idle_rtt(record)).text, time_phrase(felt ? loaded : stressed).text,
        record_sender(record, direction), felt ? "" : " four Reno streams, and may go higher");
    finding_set_remedy(finding,
                       "Enable fq_codel or CAKE on that link, or reduce its buffer. If you cannot "
                       "change it, pace transfers slightly below the link's rate.");
}

void diagnose_tcp_path(json_t *record, enum direction direction, size_t streams)
{
    /* Without SACK, a loss costs more than the response function says. */
    if (!record_finding(record, FINDING_LOSS_LIMITED, direction) &&
        !record_finding(record, FINDING_POLICER, direction) &&
        !record_finding(record, FINDING_TCP_OPTIONS_STRIPPED, direction))
        find_loss_limited(record, direction, (double)streams);
    diagnose_tcp_queue(record, direction);
}
