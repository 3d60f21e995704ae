#include "probes/tcp/rules/disk.h"

#define BUSY 0.9 /* of a disk's time */

/* Without a disk its figures are absent, and every comparison is false. */
static const json_t *slower_end(const json_t *figures)
{
    const json_t *sender = record_get(figures, KEY_SENDER);
    const json_t *receiver = record_get(figures, KEY_RECEIVER);
    bool is_sender = record_number(sender, KEY_DISK_BPS) < record_number(receiver, KEY_DISK_BPS);
    return is_sender || !record_get(receiver, KEY_DISK_BPS) ? sender : receiver;
}

bool disk_bound_rates(json_t *figures)
{
    double committed = record_number(figures, METRIC_RECEIVER_DISK_BPS) *
                       record_number(figures, METRIC_RECEIVER_DISK_BUSY_RATIO);
    if (committed < record_number(figures, METRIC_OVERALL_BPS)) {
        record_set(figures, METRIC_OVERALL_BPS, committed);
        record_set(figures, METRIC_DURATION_S,
                   8 * record_number(figures, METRIC_BYTES) / committed);
    }
    const json_t *end = slower_end(figures);
    double rate = record_number(end, KEY_DISK_BPS);
    if (!(rate < record_number(figures, METRIC_THROUGHPUT_BPS)))
        return false;
    record_set(figures, METRIC_THROUGHPUT_BPS, rate);
    record_set(figures, METRIC_MEASURED_S, 8 * record_number(end, KEY_DISK_BYTES) / rate);
    return true;
}

bool disk_is_limit(const json_t *figures)
{
    const json_t *end = slower_end(figures);
    double used = record_number(figures, METRIC_THROUGHPUT_BPS) / record_number(end, KEY_DISK_BPS);
    /* A file that fits in the buffers is read in one busy spell, long before it has been sent. */
    return used >= BUSY || (used >= 0.5 && record_number(end, KEY_DISK_BUSY_RATIO) >= BUSY);
}
