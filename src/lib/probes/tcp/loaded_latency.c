#include "probes/tcp/loaded_latency.h"

#include "net/clock.h"

#include <stdlib.h>

#define LEAST_GAP (10 * MILLISECOND)
#define MOST_GAP (500 * MILLISECOND)
/* Bytes transferred per latency probe, which keeps the probes under 0.5% of the traffic. */
#define BYTES_PER_REQUEST 20000

struct loaded_latency *loaded_latency_new(struct session *session)
{
    struct loaded_latency *latency = calloc(1, sizeof *latency);
    if (!latency || !echo_open(&latency->echo, session)) {
        free(latency);
        return NULL;
    }
    latency->origin = latency->last_sent = clock_monotonic();
    return latency;
}

void loaded_latency_free(struct loaded_latency *latency)
{
    if (latency)
        echo_close(&latency->echo);
    free(latency);
}

void loaded_latency_send(struct loaded_latency *latency, uint64_t delivered)
{
    if (!latency)
        return;
    nanos now = clock_monotonic();
    uint64_t sequence = latency->echo.sent;
    if (now - latency->last_sent <
        (delivered / BYTES_PER_REQUEST > sequence ? LEAST_GAP : MOST_GAP))
        return;
    if (sequence < LOADED_LATENCY_KEPT)
        latency->early[sequence].sent_at = now;
    latency->last_sent = now;
    echo_send(&latency->echo);
}

void loaded_latency_collect(struct loaded_latency *latency)
{
    struct echo_reply reply;
    while (latency && echo_receive(&latency->echo, &reply)) {
        latency->resolved = MAX(latency->resolved, reply.sequence + 1);
        if (reply.sequence < LOADED_LATENCY_KEPT)
            latency->early[reply.sequence].rtt = MAX(reply.rtt, 1);
        else
            delay_histogram_add(&latency->later, reply.rtt);
    }
}

void loaded_latency_report(const struct loaded_latency *latency, nanos since, json_t *figures)
{
    if (!latency)
        return;
    struct delay_histogram rtts = latency->later;
    uint64_t requests = latency->resolved;
    for (size_t i = 0; i < MIN(latency->resolved, LOADED_LATENCY_KEPT); i++) {
        if (latency->early[i].sent_at < latency->origin + since)
            requests--;
        else if (latency->early[i].rtt)
            delay_histogram_add(&rtts, latency->early[i].rtt);
    }
    if (!rtts.count)
        return;
    record_set(figures, METRIC_LOADED_RTT_S, delay_histogram_quantile(&rtts, 0.5));
    record_set(figures, METRIC_LOADED_RTT_P95_S, delay_histogram_quantile(&rtts, 0.95));
    record_set(figures, METRIC_LOADED_LOSS_RATIO, 1 - (double)rtts.count / (double)requests);
    record_set_count(figures, METRIC_LOADED_PROBES, (int64_t)requests);
}
