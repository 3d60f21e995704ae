/* Watches the streams of one direction from one end, through TCP_INFO alone. It needs nothing of
 * the peer. The sender sees all; the receiver sees the rate, and a rougher RTT. */
#pragma once

#include "net/bulk.h"
#include "net/tcp_info.h"
#include "net/tcp_tuning.h"
#include "probes/tcp/estimate/plateau.h"
#include "probes/tcp/estimate/policer_watch.h"
#include "probes/tcp/estimate/tally.h"
#include "record/record.h"
#include "stats/delay_histogram.h"

struct metered_stream {
    int fd;
    struct tcp_reading reading; /* the latest that could be taken */
    struct tcp_tally tally;
};

struct meter {
    bool sends;
    size_t count;
    char congestion[CONGESTION_NAME_BYTES];
    struct flow_traits traits;
    struct rounds rounds;
    struct plateau plateau;     /* the first one found */
    uint64_t *delivered_at;     /* per point of the history, per stream */
    struct tcp_round warmed_up; /* see meter_mark_warm */
    uint64_t retransmits;
    nanos last_progress;
    struct policer_watch policer;

    struct {
        struct flow_sample start;
        uint64_t retransmits_before;
        struct delay_histogram rtts;
    } interval;

    struct metered_stream streams[];
};

/* Before any data is written or read. NULL after a failure; free it with meter_free. */
struct meter *meter_new(const int *fds, size_t count, bool sends, struct failure *failure);
void meter_free(struct meter *meter);

/* Reads every stream, and returns when. All times here count from `origin`, the start of the
 * transfer on the monotonic clock. */
nanos meter_sample(struct meter *meter, nanos origin);

static inline const struct flow_sample *meter_latest(const struct meter *meter)
{
    return &meter->rounds.open.end;
}

/* When the next sample is wanted. */
nanos meter_due(const struct meter *meter);

/* Bytes that have arrived with no hole before them. */
uint64_t meter_in_order(const struct meter *meter);

/* For a transfer that has no hole left: the totals drop what was overestimated behind one. */
void meter_settle(struct meter *meter);

/* Fixes the start of the throughput at the latest sample, instead of where start-up ends. */
void meter_mark_warm(struct meter *meter);

/* The row for the time since the previous one, up to the latest sample. */
json_t *meter_take_interval(struct meter *meter);

enum meter_basis { FROM_RAMP_END, FROM_PLATEAU }; /* where the throughput is taken from */

/* Adds the totals and "streams" to a direction's object, or nothing if nothing arrived. With
 * `broke_off`, rates end at the last delivery, so that waiting for a dead path does not dilute
 * them. */
void meter_report(const struct meter *meter, enum meter_basis basis, bool broke_off,
                  json_t *figures);

/* Where a stream's counter at a point of the history is kept; ROUNDS_KEPT is the warm-up's end. */
static inline uint64_t *meter_delivered_at(const struct meter *meter, size_t point, size_t stream)
{
    return &meter->delivered_at[point * meter->count + stream];
}
