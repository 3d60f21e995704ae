#include "diagnose/tcp_disk.h"

#define BUSY 0.9 /* of a disk's time */

/* Without a disk its figures are absent, and every comparison is false. */
static const json_t *slower_end(const json_t *figures)
{
    const json_t *sender = record_get(figures, "sender");
    const json_t *receiver = record_get(figures, "receiver");
    bool is_sender = record_number(sender, "disk_bps") < record_number(receiver, "disk_bps");
    return is_sender || !record_get(receiver, "disk_bps") ? sender : receiver;
}

bool disk_bound_rates(json_t *figures)
{
    double committed = record_number(figures, "receiver.disk_bps") *
                       record_number(figures, "receiver.disk_busy_ratio");
    if (committed < record_number(figures, "overall_bps")) {
        record_set(figures, "overall_bps", committed);
        record_set(figures, "duration_s", 8 * record_number(figures, "bytes") / committed);
    }
    const json_t *end = slower_end(figures);
    double rate = record_number(end, "disk_bps");
    if (!(rate < record_number(figures, "throughput_bps")))
        return false;
    record_set(figures, "throughput_bps", rate);
    record_set(figures, "measured_s", 8 * record_number(end, "disk_bytes") / rate);
    return true;
}

bool disk_is_limit(const json_t *figures)
{
    const json_t *end = slower_end(figures);
    double used = record_number(figures, "throughput_bps") / record_number(end, "disk_bps");
    /* A file that fits in the buffers is read in one busy spell, long before it has been sent. */
    return used >= BUSY || (used >= 0.5 && record_number(end, "disk_busy_ratio") >= BUSY);
}
