#include "probes/udp/receiver.h"

#include "net/clock.h"
#include "net/icmp_errors.h"
#include "net/receive.h"
#include "net/socket.h"
#include "net/thread.h"
#include "net/udp_trim.h"

#include <stdlib.h>

/* Coalescing blurs arrival times and the socket's count of drops, so it is kept for rates, in
 * datagrams a second, that would otherwise strain the host. */
#define COALESCING_FREQUENCY 100e3
#define IDLE_TURN (50 * MILLISECOND)
/* Waking the reader for each buffer costs the processor that delivers it up to a quarter of its
 * time. Trimmed buffers can wait instead, since they have the kernel's timestamps and take no room.
 * Longer pauses gain no more. */
#define READING_PAUSE (100 * MICROSECOND)
/* Well below any NAT's timeout. RFC 4787 has outbound packets refresh a mapping; inbound need not.
 */
#define KEEPALIVE_PERIOD SECOND

struct udp_receiver {
    struct udp_plan plan;
    struct udp_reader *reader;
    pthread_t thread;
    int stop_bell;
    struct udp_trim trim;
    bool running, coalesces, trims;
    nanos kept_alive_at;
    nanos whole_at; /* when the latest buffer that was not trimmed arrived */

    pthread_mutex_t lock; /* for the next three */
    uint64_t untaken_bytes;
    struct udp_tally *tally;
    nanos read_until; /* every earlier arrival is in the tally */

    uint32_t drop_readings[UDP_STREAMS_MAX]; /* the kernel's counters wrap */
    uint64_t drops;
};

static void count_buffer(struct udp_receiver *receiver, size_t stream,
                         const struct udp_buffer *buffer)
{
    const struct udp_plan *plan = &receiver->plan;
    size_t run = receiver->trims ? udp_trimmed_count(&receiver->trim, buffer) : 0;
    receiver->untaken_bytes += run ? run * plan->length : buffer->length;
    if (!run)
        receiver->whole_at = buffer->arrival;
    if (buffer->segment != plan->length)
        return;
    size_t headers = run ? 1 : buffer->length / plan->length;
    for (size_t i = 0; i < headers; i++) {
        struct udp_mark mark = {.stream = stream};
        if (!plan->codec.read(plan->codec.context, buffer->bytes + i * plan->length, &mark))
            continue;
        for (size_t left = MAX(run, 1); left > 0; left--, mark.sequence++)
            udp_tally_add(receiver->tally, &mark, buffer->arrival);
    }
}

/* Returns the time up to which the stream has been read; NEVER if nothing more waits. */
static nanos read_stream(struct udp_receiver *receiver, size_t stream)
{
    const struct udp_buffer *buffers = NULL;
    bool has_more = false;
    size_t count = udp_read_batch(receiver->reader, receiver->plan.fds[stream],
                                  receiver->read_until, &buffers, &has_more);
    pthread_mutex_lock(&receiver->lock);
    for (size_t i = 0; i < count; i++)
        count_buffer(receiver, stream, &buffers[i]);
    pthread_mutex_unlock(&receiver->lock);
    return has_more ? buffers[count - 1].arrival : NEVER;
}

static void keep_mappings(struct udp_receiver *receiver, nanos now)
{
    if (!receiver->plan.keeps_mappings || now - receiver->kept_alive_at < KEEPALIVE_PERIOD)
        return;
    receiver->kept_alive_at = now;
    for (size_t i = 0; i < receiver->plan.streams; i++)
        send_despite_icmp(receiver->plan.fds[i], "", 1);
}

static void run(void *argument)
{
    struct udp_receiver *receiver = argument;
    size_t streams = receiver->plan.streams;
    struct pollfd fds[UDP_STREAMS_MAX + 1];
    for (size_t i = 0; i < streams; i++)
        fds[i] = (struct pollfd){.fd = receiver->plan.fds[i], .events = POLLIN};
    fds[streams] = (struct pollfd){.fd = receiver->stop_bell, .events = POLLIN};

    /* What arrived before the stop is still read, but a flood cannot keep it going. */
    for (nanos stopped_at = NEVER, until = 0; until < stopped_at;) {
        nanos began = clock_monotonic();
        until = began;
        keep_mappings(receiver, began);
        poll_until(fds, streams + 1, until + IDLE_TURN);
        if (fds[streams].revents)
            stopped_at = MIN(stopped_at, until);
        for (size_t i = 0; i < streams; i++) {
            nanos stream_until = fds[i].revents ? read_stream(receiver, i) : NEVER;
            until = MIN(until, stream_until);
        }
        pthread_mutex_lock(&receiver->lock);
        receiver->read_until = until;
        pthread_mutex_unlock(&receiver->lock);
        if (receiver->trims && until == began && began - receiver->whole_at > IDLE_TURN)
            poll_until(&fds[streams], 1, clock_monotonic() + READING_PAUSE);
    }
}

static void count_drops(struct udp_receiver *receiver)
{
    for (size_t i = 0; i < receiver->plan.streams; i++) {
        uint32_t reading = socket_memory(receiver->plan.fds[i], SK_MEMINFO_DROPS);
        receiver->drops += reading - receiver->drop_readings[i];
        receiver->drop_readings[i] = reading;
    }
}

struct udp_receiver *udp_receiver_start(const struct udp_plan *plan, struct failure *failure)
{
    struct udp_receiver *receiver = calloc(1, sizeof *receiver);
    if (!receiver) {
        failure_set_errno(failure, "cannot start receiving");
        return NULL;
    }
    receiver->plan = *plan;
    receiver->read_until = receiver->kept_alive_at = clock_monotonic();
    pthread_mutex_init(&receiver->lock, NULL);
    bool is_fast = plan->offload && udp_plan_frequency(plan) >= COALESCING_FREQUENCY;
    receiver->trim = (struct udp_trim){plan->length, plan->codec.header_bytes,
                                       plan->codec.sequence_at, plan->codec.time_at};
    for (size_t i = 0; i < plan->streams; i++) {
        receive_ask_timestamps(plan->fds[i]);
        receiver->coalesces |= is_fast && udp_ask_coalescing(plan->fds[i]);
        receiver->trims |= receiver->coalesces && plan->codec.sequence_at &&
                           udp_trim_attach(plan->fds[i], &receiver->trim);
        receiver->drop_readings[i] = socket_memory(plan->fds[i], SK_MEMINFO_DROPS);
    }
    receiver->reader = udp_reader_new(plan->codec.header_bytes, receiver->coalesces);
    receiver->tally = udp_tally_new(plan->streams, plan->interval);
    receiver->stop_bell = bell_open();
    receiver->running = receiver->reader && receiver->tally && receiver->stop_bell >= 0 &&
                        thread_start(&receiver->thread, run, receiver);
    if (receiver->running)
        return receiver;
    failure_set_errno(failure, "cannot start receiving");
    udp_receiver_free(receiver);
    return NULL;
}

struct udp_figures udp_receiver_figures(struct udp_receiver *receiver, const uint64_t *sent)
{
    count_drops(receiver);
    pthread_mutex_lock(&receiver->lock);
    struct udp_figures figures = udp_tally_figures(receiver->tally, sent, receiver->drops);
    pthread_mutex_unlock(&receiver->lock);
    figures.drops_at_least = receiver->coalesces && figures.host_dropped > 0 && figures.lost > 0;
    /* The kernel reports twice what it granted, to allow for its own overhead. */
    int buffer = socket_get(receiver->plan.fds[0], SOL_SOCKET, SO_RCVBUF);
    figures.buffer_bytes = (uint64_t)MAX(buffer, 0) / 2;
    return figures;
}

struct udp_stream_counts udp_receiver_stream(struct udp_receiver *receiver, size_t stream)
{
    pthread_mutex_lock(&receiver->lock);
    const struct tally_stream *one = &receiver->tally->streams[stream];
    struct udp_stream_counts counts = {one->ledger.next, one->ledger.received,
                                       variation_mean(one->variation)};
    pthread_mutex_unlock(&receiver->lock);
    return counts;
}

nanos udp_receiver_last_arrival(struct udp_receiver *receiver)
{
    pthread_mutex_lock(&receiver->lock);
    nanos time = receiver->tally->last_arrival;
    pthread_mutex_unlock(&receiver->lock);
    return time;
}

uint64_t udp_receiver_take_bytes(struct udp_receiver *receiver)
{
    pthread_mutex_lock(&receiver->lock);
    uint64_t bytes = receiver->untaken_bytes;
    receiver->untaken_bytes = 0;
    pthread_mutex_unlock(&receiver->lock);
    return bytes;
}

bool udp_receiver_take_interval(struct udp_receiver *receiver, struct udp_interval *interval)
{
    pthread_mutex_lock(&receiver->lock);
    bool taken = udp_tally_take_interval(
        receiver->tally, receiver->running ? receiver->read_until : NEVER, interval);
    pthread_mutex_unlock(&receiver->lock);
    return taken;
}

const struct udp_tally *udp_receiver_stop(struct udp_receiver *receiver)
{
    if (receiver->running) {
        bell_ring(receiver->stop_bell);
        pthread_join(receiver->thread, NULL);
    }
    receiver->running = false;
    return receiver->tally;
}

void udp_receiver_free(struct udp_receiver *receiver)
{
    if (!receiver)
        return;
    udp_receiver_stop(receiver);
    close_fd(&receiver->stop_bell);
    pthread_mutex_destroy(&receiver->lock);
    udp_tally_free(receiver->tally);
    free(receiver->reader);
    free(receiver);
}
