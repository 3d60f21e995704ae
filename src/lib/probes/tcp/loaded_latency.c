#include "probes/tcp/loaded_latency.h"

#include "net/clock.h"

#include <stdlib.h>

#define LEAST_GAP (10 * MILLISECOND)
#define MOST_GAP (500 * MILLISECOND)
/* Of the transfer per request, which keeps the requests under 0.5% of it. */
#define BYTES_PER_REQUEST 20000

struct loaded_latency *loaded_latency_new(struct session *session)
{
    struct loaded_latency *bystander = calloc(1, sizeof *bystander);
    if (!bystander || !echo_open(&bystander->echo, session)) {
        free(bystander);
        return NULL;
    }
    bystander->origin = bystander->last_sent = clock_monotonic();
    return bystander;
}

void loaded_latency_free(struct loaded_latency *bystander)
{
    if (bystander)
        echo_close(&bystander->echo);
    free(bystander);
}

void loaded_latency_send(struct loaded_latency *bystander, uint64_t delivered)
{
    if (!bystander)
        return;
    nanos now = clock_monotonic();
    uint64_t sequence = bystander->echo.sent;
    if (now - bystander->last_sent <
        (delivered / BYTES_PER_REQUEST > sequence ? LEAST_GAP : MOST_GAP))
        return;
    if (sequence < LOADED_LATENCY_KEPT)
        bystander->early[sequence].sent_at = now;
    bystander->last_sent = now;
    echo_send(&bystander->echo);
}

void loaded_latency_collect(struct loaded_latency *bystander)
{
    struct echo_reply reply;
    while (bystander && echo_receive(&bystander->echo, &reply)) {
        bystander->resolved = MAX(bystander->resolved, reply.sequence + 1);
        if (reply.sequence < LOADED_LATENCY_KEPT)
            bystander->early[reply.sequence].rtt = MAX(reply.rtt, 1);
        else
            delay_histogram_add(&bystander->later, reply.rtt);
    }
}

void loaded_latency_report(const struct loaded_latency *bystander, nanos since, json_t *figures)
{
    if (!bystander)
        return;
    struct delay_histogram rtts = bystander->later;
    uint64_t requests = bystander->resolved;
    for (size_t i = 0; i < MIN(bystander->resolved, LOADED_LATENCY_KEPT); i++) {
        if (bystander->early[i].sent_at < bystander->origin + since)
            requests--;
        else if (bystander->early[i].rtt)
            delay_histogram_add(&rtts, bystander->early[i].rtt);
    }
    if (!rtts.count)
        return;
    record_set(figures, METRIC_LOADED_RTT_S, delay_histogram_quantile(&rtts, 0.5));
    record_set(figures, METRIC_LOADED_RTT_P95_S, delay_histogram_quantile(&rtts, 0.95));
    record_set(figures, METRIC_LOADED_LOSS_RATIO, 1 - (double)rtts.count / (double)requests);
    record_set_count(figures, METRIC_LOADED_PROBES, (int64_t)requests);
}
