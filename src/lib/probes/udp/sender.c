#include "probes/udp/sender.h"

#include "net/icmp_errors.h"
#include "net/pace.h"
#include "net/thread.h"
#include "net/udp_batch.h"
#include "probes/udp/estimate/schedule.h"

#include <errno.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Datagrams that are due within this time leave together: below 20,000 a second, one by one. */
#define BURST_TIME (100 * MICROSECOND)
#define HELD_TURN (10 * MILLISECOND)
#define SHORTEST_BACKOFF (25 * MICROSECOND)

/* An error that ICMP left fails one send, so only a run of them is the route's own. */
enum { ERRORS_IN_A_ROW = 16 };
enum { CACHE_LINE = 64 };

struct udp_sender {
    struct udp_plan plan;
    pthread_t thread;
    int stop_bell, done_bell;
    atomic_bool stopping, held;
    _Atomic uint64_t untaken_bytes;

    struct udp_sent sent;
    uint64_t count; /* for each stream */
    size_t burst, stream;
    nanos spin, backoff;
    unsigned errors;
    bool segments, has_no_route;
    _Alignas(CACHE_LINE) uint8_t payloads[]; /* the kernel copies faster from there */
};

static void sleep_until(struct udp_sender *sender, nanos time)
{
    if (time > clock_monotonic())
        poll_until(&(struct pollfd){.fd = sender->stop_bell, .events = POLLIN}, 1, time);
}

static void handle_refusal(struct udp_sender *sender, int fd, int error)
{
    if (error == EAGAIN || error == ENOBUFS) {
        sender->sent.blocked = true;
        sender->backoff = MIN(MAX(2 * sender->backoff, SHORTEST_BACKOFF), MILLISECOND);
        sleep_until(sender, clock_monotonic() + sender->backoff);
        return;
    }
    icmp_errors_discard(fd);
    if (++sender->errors < ERRORS_IN_A_ROW)
        return;
    /* A route that has worked may come back. */
    sender->has_no_route = sender->sent.burst > 0 && error != EMSGSIZE;
    sender->sent.error = sender->has_no_route ? 0 : error;
}

/* Turns to the next stream that has any left, and returns the size of its burst. */
static size_t next_burst(struct udp_sender *sender)
{
    while (sender->sent.counts[sender->stream] == sender->count)
        sender->stream = (sender->stream + 1) % sender->plan.streams;
    return (size_t)MIN(sender->burst, sender->count - sender->sent.counts[sender->stream]);
}

static void use_numbers(struct udp_sender *sender, size_t count)
{
    sender->sent.counts[sender->stream] += count;
    sender->stream = (sender->stream + 1) % sender->plan.streams;
}

/* Waits a moment, and passes over what has fallen due. Without a rate nothing ever does. */
static void withhold(struct udp_sender *sender, struct schedule *schedule, nanos start)
{
    nanos began = clock_monotonic();
    sleep_until(sender, began + HELD_TURN);
    nanos now = clock_monotonic();
    sender->sent.held += now - began;
    sender->has_no_route = false;
    while (schedule->duration && schedule->taken < schedule->total &&
           schedule_due(schedule) <= now - start) {
        size_t count = next_burst(sender);
        use_numbers(sender, count);
        sender->sent.withheld += count;
        schedule_advance(schedule, count, schedule_due(schedule));
    }
}

/* Returns how many left. */
static size_t send_burst(struct udp_sender *sender, nanos now)
{
    const struct udp_plan *plan = &sender->plan;
    size_t count = next_burst(sender);
    uint64_t first = sender->sent.counts[sender->stream];
    for (size_t i = 0; i < count; i++)
        plan->codec.write(plan->codec.context, sender->payloads + i * plan->length,
                          &(struct udp_mark){sender->stream, first + i, now});

    int fd = plan->fds[sender->stream];
    size_t wanted = count;
    count = udp_send_batch(fd, sender->payloads, plan->length, count, &sender->segments);
    if (count || errno == ENOBUFS)
        sender->sent.refused += wanted - count;
    if (count == 0) {
        handle_refusal(sender, fd, errno);
        return 0;
    }
    use_numbers(sender, count);
    atomic_fetch_add(&sender->untaken_bytes, count * plan->length);
    sender->sent.burst = MAX(sender->sent.burst, count);
    sender->errors = 0;
    sender->backoff = 0;
    return count;
}

/* A paced test may run a little over, to make up for a stall near its end. */
static nanos time_limit(const struct udp_plan *plan, nanos duration)
{
    if (plan->bytes)
        return NEVER;
    return duration ? duration + duration / 100 + 20 * MILLISECOND : plan->time;
}

static void run(void *argument)
{
    struct udp_sender *sender = argument;
    const struct udp_plan *plan = &sender->plan;
    nanos duration = udp_plan_duration(plan);
    nanos limit = time_limit(plan, duration);
    pace_sharpen_sleeps();
    nanos start = clock_monotonic();
    struct schedule schedule;
    schedule_init(&schedule, sender->count * plan->streams, duration, plan->poisson,
                  (uint64_t)start);
    nanos lateness = 0;
    while (schedule.taken < schedule.total && !sender->sent.error) {
        nanos due = start + MIN(schedule_due(&schedule), limit);
        sleep_until(sender, due - sender->spin);
        if (atomic_load(&sender->stopping))
            break;
        nanos now = pace_spin_until(due);
        if (now - start >= limit)
            break;
        if (atomic_load(&sender->held) || sender->has_no_route) {
            withhold(sender, &schedule, start);
            continue;
        }
        lateness = now - start - (nanos)schedule.planned;
        size_t count = send_burst(sender, now);
        if (count)
            schedule_advance(&schedule, count, now - start);
    }
    bool kept_schedule = duration && schedule.taken == schedule.total;
    sender->sent.duration = kept_schedule ? duration + lateness : clock_monotonic() - start;
    bell_ring(sender->done_bell);
}

/* A thread that spins all the time loses its processor for whole time slices, so it sleeps
 * wherever the pause is long enough to sleep in. */
static nanos spin_time(double pause_s)
{
    nanos pause = nanos_from_seconds(fmin(pause_s, 1));
    return pause < PACE_MARGIN / 2 ? PACE_MARGIN : MIN(PACE_MARGIN, pause / 4);
}

static void release(struct udp_sender *sender)
{
    close_fd(&sender->stop_bell);
    close_fd(&sender->done_bell);
    free(sender);
}

struct udp_sender *udp_sender_start(const struct udp_plan *plan, struct failure *failure)
{
    double frequency = udp_plan_frequency(plan);
    size_t burst = (size_t)fmin(fmax(frequency * nanos_to_seconds(BURST_TIME), 1),
                                (double)udp_batch_limit(plan->length));
    size_t lines = (burst * plan->length + CACHE_LINE - 1) / CACHE_LINE;
    struct udp_sender *sender = aligned_alloc(CACHE_LINE, sizeof *sender + lines * CACHE_LINE);
    if (!sender) {
        failure_set_errno(failure, "cannot start sending");
        return NULL;
    }
    *sender = (struct udp_sender){.plan = *plan};
    sender->count = udp_plan_count(plan);
    sender->burst = burst;
    sender->spin = spin_time((double)burst / frequency);
    sender->segments = plan->offload && udp_can_segment(plan->fds[0]);
    /* A link that compresses would carry zeros faster than its rate. */
    randombytes_buf(sender->payloads, burst * plan->length);
    /* Otherwise a datagram that this host's queue drops would seem to have left. */
    for (size_t i = 0; i < plan->streams; i++)
        icmp_errors_ask(plan->fds[i]);

    sender->stop_bell = bell_open();
    sender->done_bell = bell_open();
    if (sender->stop_bell >= 0 && sender->done_bell >= 0 &&
        thread_start(&sender->thread, run, sender))
        return sender;
    failure_set_errno(failure, "cannot start sending");
    release(sender);
    return NULL;
}

int udp_sender_fd(const struct udp_sender *sender)
{
    return sender->done_bell;
}

uint64_t udp_sender_take_bytes(struct udp_sender *sender)
{
    return atomic_exchange(&sender->untaken_bytes, 0);
}

void udp_sender_hold(struct udp_sender *sender, bool held)
{
    atomic_store(&sender->held, held);
}

void udp_sender_stop(struct udp_sender *sender, struct udp_sent *sent)
{
    atomic_store(&sender->stopping, true);
    bell_ring(sender->stop_bell);
    pthread_join(sender->thread, NULL);
    *sent = sender->sent;
    release(sender);
}
