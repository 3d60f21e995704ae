#include "probe/tcp/bystander.h"

#include "net/clock.h"

#include <stdlib.h>

#define LEAST_GAP (10 * MILLISECOND)
#define MOST_GAP (500 * MILLISECOND)
/* Of the transfer per request, which keeps the requests under 0.5% of it. */
#define BYTES_PER_REQUEST 20000

struct bystander *bystander_new(struct session *session)
{
    struct bystander *bystander = calloc(1, sizeof *bystander);
    if (!bystander || !echo_open(&bystander->echo, session)) {
        free(bystander);
        return NULL;
    }
    bystander->origin = bystander->last_sent = clock_monotonic();
    return bystander;
}

void bystander_free(struct bystander *bystander)
{
    if (bystander)
        echo_close(&bystander->echo);
    free(bystander);
}

void bystander_send(struct bystander *bystander, uint64_t delivered)
{
    if (!bystander)
        return;
    nanos now = clock_monotonic();
    uint64_t sequence = bystander->echo.sent;
    if (now - bystander->last_sent <
        (delivered / BYTES_PER_REQUEST > sequence ? LEAST_GAP : MOST_GAP))
        return;
    if (sequence < BYSTANDER_KEPT)
        bystander->early[sequence].sent_at = now;
    bystander->last_sent = now;
    echo_send(&bystander->echo);
}

void bystander_collect(struct bystander *bystander)
{
    struct echo_reply reply;
    while (bystander && echo_receive(&bystander->echo, &reply)) {
        bystander->resolved = MAX(bystander->resolved, reply.sequence + 1);
        if (reply.sequence < BYSTANDER_KEPT)
            bystander->early[reply.sequence].rtt = MAX(reply.rtt, 1);
        else
            delay_histogram_add(&bystander->later, reply.rtt);
    }
}

void bystander_report(const struct bystander *bystander, nanos since, json_t *figures)
{
    if (!bystander)
        return;
    struct delay_histogram rtts = bystander->later;
    uint64_t requests = bystander->resolved;
    for (size_t i = 0; i < MIN(bystander->resolved, BYSTANDER_KEPT); i++) {
        if (bystander->early[i].sent_at < bystander->origin + since)
            requests--;
        else if (bystander->early[i].rtt)
            delay_histogram_add(&rtts, bystander->early[i].rtt);
    }
    if (!rtts.count)
        return;
    record_set(figures, "loaded_rtt_s", delay_histogram_quantile(&rtts, 0.5));
    record_set(figures, "loaded_rtt_p95_s", delay_histogram_quantile(&rtts, 0.95));
    record_set(figures, "loaded_loss_ratio", 1 - (double)rtts.count / (double)requests);
    record_set_count(figures, "loaded_probes", (int64_t)requests);
}
