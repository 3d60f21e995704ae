#include "net/bulk.h"

#include "base/units.h"
#include "net/clock.h"
#include "net/cpu.h"
#include "net/disk.h"
#include "net/payload.h"
#include "net/socket.h"
#include "net/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS_MAX = 16, CALL_BYTES = 1 << 30, MARK_BYTES_MAX = 60 << 10, REVIEWS_PER_TRIAL = 16 };

enum { UNPACED_BYTES = 10 << 16 };

#define RATION_TIME (5 * MILLISECOND)
#define BATCH_TIME MILLISECOND /* what arrives in this long is worth waking a reader for */
#define NAP_TIME (75 * MICROSECOND)
#define TIMER_SLACK (50 * MICROSECOND) /* the kernel adds it to a sleep */
#define REVIEW_TIME (20 * MILLISECOND)

struct stream {
    uint64_t moved, quota;
    uint64_t moved_at_review;
    int mark; /* SO_RCVLOWAT */
};

struct worker {
    struct bulk *bulk;
    pthread_t thread;
    size_t first, count; /* its streams */
    struct payload payload;
    struct thread_times times;
    uint64_t ration; /* what each stream may have sent by now */
};

struct bulk {
    struct bulk_plan plan;
    int fds[BULK_STREAMS_MAX];
    struct stream streams[BULK_STREAMS_MAX];
    struct worker workers[THREADS_MAX];
    size_t running;
    int stop_bell, file;
    atomic_int error;
    nanos started_at;
};

/* One system call. Returns whether the stream goes on. */
static bool move(struct worker *worker, int fd, struct stream *stream)
{
    const struct bulk_plan *plan = &worker->bulk->plan;
    if (stream->moved == stream->quota)
        return false;
    size_t most = (size_t)MIN(plan->call_bytes, MIN(stream->quota, worker->ration) - stream->moved);
    /* Only an error wakes a stream that has sent its quota; a send returns that error. */
    most = MAX(most, 1);
    ssize_t moved = plan->disk    ? disk_move(plan->disk, fd, most)
                    : plan->sends ? payload_send(&worker->payload, fd, stream->moved, most)
                                  : payload_discard(&worker->payload, fd, most);
    if (moved >= 0) {
        stream->moved += (uint64_t)moved;
        return moved > 0;
    }
    if (errno == EAGAIN || errno == EINTR)
        return true;
    if (plan->sends || errno != ECONNRESET)
        atomic_compare_exchange_strong(&worker->bulk->error, &(int){0}, errno);
    return false;
}

/* Has a stream wake its reader once a batch, not once a packet. Unread data narrows the window, and
 * a large mark would enlarge the buffer, so what gathers between reads stays a small part of that.
 * Returns whether the stream is fast enough for naps. */
static bool review_batch(int fd, struct stream *stream, nanos span)
{
    double per_nano = (double)(stream->moved - stream->moved_at_review) / (double)span;
    double room = per_nano > 0 ? socket_get(fd, SOL_SOCKET, SO_RCVBUF) / 8.0 : 0;
    int mark = (int)fmax(1, fmin(fmin(per_nano * BATCH_TIME, MARK_BYTES_MAX), room / 2));
    bool outdated = mark < stream->mark * 3 / 4 || mark > 2 * stream->mark;
    if (outdated && socket_set(fd, SOL_SOCKET, SO_RCVLOWAT, mark))
        stream->mark = mark;
    return per_nano * NAP_TIME > MARK_BYTES_MAX && per_nano * NAP_TIME < room;
}

static void move_ready(struct worker *worker, struct pollfd *fds, nanos deadline)
{
    poll_until(fds, worker->count + 1, deadline);
    for (size_t i = 0; i < worker->count; i++)
        if (fds[i].revents && !move(worker, fds[i].fd, &worker->bulk->streams[worker->first + i]))
            fds[i].fd = -1;
}

/* Between naps the kernel acknowledges once a read, not once a packet, which spares the sender's
 * processor. But a sender with a tight window, such as BBR, waits for those acknowledgements. So
 * both ways are tried, and the faster is kept. */
struct nap_trial {
    double best[2]; /* recent top rates, without naps and with */
    unsigned reviews;
    bool naps;
};

static void judge_naps(struct nap_trial *trial, double rate, bool may_nap)
{
    trial->best[trial->naps] = fmax(rate, 0.95 * trial->best[trial->naps]);
    bool tries_other = trial->reviews++ % REVIEWS_PER_TRIAL == 1;
    trial->naps = may_nap && (trial->best[true] > trial->best[false]) != tries_other;
}

static void review(struct worker *worker, const struct pollfd *fds, nanos span,
                   struct nap_trial *trial)
{
    uint64_t bytes = 0;
    bool is_fast = false;
    for (size_t i = 0; i < worker->count; i++) {
        struct stream *stream = &worker->bulk->streams[worker->first + i];
        bytes += stream->moved - stream->moved_at_review;
        is_fast |= fds[i].fd >= 0 && review_batch(fds[i].fd, stream, span);
        stream->moved_at_review = stream->moved;
    }
    bool reads_all = !worker->payload.copies && worker->bulk->plan.call_bytes == CALL_BYTES;
    judge_naps(trial, (double)bytes / (double)span, is_fast && reads_all);
}

static void receive(struct worker *worker, struct pollfd *fds)
{
    struct nap_trial trial = {0};
    for (nanos reviewed = clock_monotonic(); !fds[worker->count].revents;) {
        move_ready(worker, fds, reviewed + REVIEW_TIME);
        if (trial.naps)
            nanosleep(&(struct timespec){.tv_nsec = NAP_TIME - TIMER_SLACK}, NULL);
        nanos span = clock_monotonic() - reviewed;
        if (span >= REVIEW_TIME) {
            review(worker, fds, span, &trial);
            reviewed += span;
        }
    }
}

/* Even where the kernel paces, it leaves out a stream's first ten segments, and on loopback those
 * are 640 KB. */
static void send_rations(struct worker *worker, struct pollfd *fds)
{
    const struct bulk *bulk = worker->bulk;
    const uint64_t unit = bulk->plan.burst_bytes ? bulk->plan.burst_bytes : USUAL_SEGMENT_BYTES;
    while (!fds[worker->count].revents) {
        nanos now = clock_monotonic();
        nanos lead = bulk->plan.burst_bytes ? 1 : RATION_TIME;
        double due = bulk->plan.rate_bps / 8 * nanos_to_seconds(now - bulk->started_at + lead);
        if (due >= UNPACED_BYTES && !bulk->plan.burst_bytes)
            break;
        worker->ration = (uint64_t)ceil(due / (double)unit) * unit;
        for (size_t i = 0; i < worker->count; i++)
            fds[i].events = bulk->streams[worker->first + i].moved < worker->ration ? POLLOUT : 0;
        move_ready(worker, fds, now + RATION_TIME);
    }
    worker->ration = UINT64_MAX;
    for (size_t i = 0; i < worker->count; i++)
        fds[i].events = POLLOUT;
}

static void work(void *argument)
{
    struct worker *worker = argument;
    const struct bulk *bulk = worker->bulk;
    if (bulk->plan.cpu >= 0)
        cpu_pin(bulk->plan.cpu);
    struct pollfd fds[BULK_STREAMS_MAX + 1];
    for (size_t i = 0; i < worker->count; i++)
        fds[i] = (struct pollfd){.fd = bulk->fds[worker->first + i],
                                 .events = bulk->plan.sends ? POLLOUT : POLLIN};
    fds[worker->count] = (struct pollfd){.fd = bulk->stop_bell, .events = POLLIN};
    if (!bulk->plan.sends)
        receive(worker, fds);
    else if (bulk->plan.rate_bps > 0)
        send_rations(worker, fds);
    while (!fds[worker->count].revents)
        move_ready(worker, fds, NEVER);
    worker->times = cpu_thread_times();
}

static void lay_out_streams(struct bulk *bulk, const struct bulk_plan *plan)
{
    bulk->plan = *plan;
    bulk->plan.call_bytes = plan->call_bytes ? plan->call_bytes : CALL_BYTES;
    for (size_t i = 0; i < plan->count; i++) {
        uint64_t share = plan->total_bytes / plan->count + (i < plan->total_bytes % plan->count);
        bulk->fds[i] = plan->fds[i];
        bulk->streams[i].quota = plan->sends && plan->total_bytes ? share : UINT64_MAX;
        bulk->streams[i].mark = 1;
    }
}

static bool start_workers(struct bulk *bulk)
{
    const struct bulk_plan *plan = &bulk->plan;
    size_t threads =
        plan->cpu >= 0 || plan->disk ? 1 : MIN(MIN(plan->count, cpu_count()), THREADS_MAX);
    bulk->started_at = clock_monotonic();
    if (plan->disk && !disk_start(plan->disk, plan->total_bytes))
        return false;
    for (; bulk->running < threads; bulk->running++) {
        size_t first = plan->count * bulk->running / threads;
        struct worker *worker = &bulk->workers[bulk->running];
        *worker = (struct worker){
            .bulk = bulk,
            .first = first,
            .count = plan->count * (bulk->running + 1) / threads - first,
            .ration = UINT64_MAX,
            .payload = {.file = bulk->file, .copies = plan->copies},
        };
        worker->payload.one_stream = worker->count == 1;
        if (!thread_start(&worker->thread, work, worker))
            return false;
    }
    return true;
}

struct bulk *bulk_start(const struct bulk_plan *plan, struct failure *failure)
{
    struct bulk *bulk = calloc(1, sizeof *bulk);
    if (bulk) {
        lay_out_streams(bulk, plan);
        bulk->file = plan->sends && !plan->copies && !plan->disk ? payload_file_open() : -1;
        bulk->stop_bell = bell_open();
        if (bulk->stop_bell >= 0 && start_workers(bulk))
            return bulk;
    }
    failure_set_errno(failure, "cannot start the transfer");
    if (bulk)
        bulk_stop(bulk);
    return NULL;
}

nanos bulk_started_at(const struct bulk *bulk)
{
    return bulk->started_at;
}

int bulk_error(const struct bulk *bulk)
{
    return atomic_load(&bulk->error);
}

struct bulk_usage bulk_stop(struct bulk *bulk)
{
    struct bulk_usage usage = {.threads = bulk->running};
    if (bulk->running)
        bell_ring(bulk->stop_bell);
    if (bulk->plan.disk) {
        disk_halt(bulk->plan.disk);
        usage.cpu_s = disk_usage(bulk->plan.disk).cpu_s;
    }
    for (size_t i = 0; i < bulk->running; i++) {
        struct worker *worker = &bulk->workers[i];
        pthread_join(worker->thread, NULL);
        usage.cpu_s += worker->times.running_s;
        usage.busiest_s = fmax(usage.busiest_s, worker->times.running_s + worker->times.waiting_s);
        usage.copied |= worker->payload.copies;
        free(worker->payload.buffer);
    }
    close_fd(&bulk->stop_bell);
    close_fd(&bulk->file);
    free(bulk);
    return usage;
}
