/* Keeps TCP streams full, or empty, from threads of its own. It measures nothing of the path and
 * knows no protocol: any connected, non-blocking sockets will do. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"

enum { BULK_STREAMS_MAX = 128 };

struct disk;

struct bulk_plan {
    const int *fds; /* they stay the caller's, to close after bulk_stop */
    size_t count;
    uint64_t total_bytes; /* to send, divided among the streams; 0 for no end */
    size_t call_bytes;    /* the most for one system call; 0 for as much as fits */
    double rate_bps;      /* of each stream; 0 for no limit */
    uint64_t burst_bytes; /* keep the rate in bursts, the first at once; 0 if the kernel paces */
    int cpu;              /* run one thread, on this processor; -1 for one per processor */
    struct disk *disk; /* where the data comes from or goes, if not memory; the caller closes it */
    bool sends;
    bool copies; /* plain send and recv */
};

struct bulk_usage {
    size_t threads;
    double cpu_s;
    double busiest_s; /* the longest that one thread ran or waited for a processor */
    bool copied;
};

struct bulk;

/* NULL after a failure. */
struct bulk *bulk_start(const struct bulk_plan *plan, struct failure *failure);

/* Just before the first byte moved, on the monotonic clock. */
nanos bulk_started_at(const struct bulk *bulk);

/* The errno of the first stream that broke, or 0. A receiver's stream that the peer closed or
 * reset has only ended. */
int bulk_error(const struct bulk *bulk);

/* Returns at once, or after what its disk is doing, and frees `bulk`. */
struct bulk_usage bulk_stop(struct bulk *bulk);
