#include "iperf3/udp_streams.h"

#include "net/clock.h"
#include "probes/udp/traffic.h"

#include <errno.h>

#define TURN (10 * MILLISECOND)

static void write_header(const void *long_counters, uint8_t *header, const struct udp_mark *mark)
{
    iperf3_datagram_encode(header, &(struct iperf3_datagram){mark->sequence + 1, mark->time},
                           *(const bool *)long_counters);
}

static bool read_header(const void *long_counters, const uint8_t *header, struct udp_mark *mark)
{
    struct iperf3_datagram datagram;
    if (!iperf3_datagram_decode(header, IPERF3_HEADER_BYTES, *(const bool *)long_counters,
                                &datagram))
        return false;
    mark->sequence = datagram.sequence - 1;
    mark->time = datagram.time;
    return true;
}

static void lay_out(struct iperf3_streams *streams, enum direction direction,
                    const struct udp_plan *outline)
{
    const struct iperf3_test *test = streams->test;
    struct udp_plan *plan = &streams->plans[direction];
    *plan = *outline;
    plan->length = (size_t)test->parameters.length;
    plan->keeps_mappings = direction == REVERSE;
    plan->codec = (struct udp_codec){IPERF3_HEADER_BYTES, write_header, read_header,
                                     .context = &test->parameters.long_counters};
    for (size_t i = 0; i < plan->streams; i++)
        plan->fds[i] = test->fds[iperf3_first_stream(test, direction) + i];
}

struct iperf3_streams *iperf3_streams_start(struct iperf3_test *test, const struct udp_plan *plan)
{
    struct session *session = test->session;
    struct iperf3_streams *streams = calloc(1, sizeof *streams);
    if (!streams) {
        failure_set_errno(&session->failure, "cannot start the test");
        return NULL;
    }
    streams->test = test;
    streams->out = session->is_client ? FORWARD : REVERSE;
    streams->in = session->is_client ? REVERSE : FORWARD;
    streams->started_at = clock_monotonic();
    streams->ours.count = test->open;
    streams->ours.sent_any = settings_measure(session->settings, streams->out);
    lay_out(streams, FORWARD, plan);
    lay_out(streams, REVERSE, plan);
    if (settings_measure(session->settings, streams->in))
        streams->receiver = udp_receiver_start(&streams->plans[streams->in], &session->failure);
    if (streams->ours.sent_any && !has_failed(&session->failure))
        streams->sender = udp_sender_start(&streams->plans[streams->out], &session->failure);
    if (!has_failed(&session->failure))
        return streams;
    iperf3_streams_free(streams);
    return NULL;
}

static void stop_sending(struct iperf3_streams *streams)
{
    struct session *session = streams->test->session;
    const struct udp_plan *plan = &streams->plans[streams->out];
    struct udp_sent *sent = &streams->outcomes[streams->out].sent;
    udp_count_traffic(session, streams->sender, NULL);
    udp_sender_stop(streams->sender, sent);
    streams->sender = NULL;
    streams->sent_at = clock_monotonic();
    for (size_t i = 0; i < plan->streams; i++)
        streams->ours.streams[iperf3_first_stream(streams->test, streams->out) + i] =
            (struct iperf3_stream_result){.bytes = (int64_t)(sent->counts[i] * plan->length),
                                          .retransmits = -1,
                                          .packets = (int64_t)sent->counts[i],
                                          .seconds = nanos_to_seconds(sent->duration)};
    errno = sent->error;
    if (sent->error)
        failure_set_errno(&session->failure, "cannot send UDP to %s", session->peer_name);
}

bool iperf3_streams_turn(struct iperf3_streams *streams)
{
    struct pollfd done = {streams->sender ? udp_sender_fd(streams->sender) : -1, POLLIN, 0};
    if (iperf3_wait(streams->test, &done, 1, clock_monotonic() + TURN) == WAKE_OVER)
        return false;
    udp_count_traffic(streams->test->session, streams->sender, streams->receiver);
    /* Its own datagrams may be what keeps the peer from being heard, so it waits before it fails.
     */
    if (streams->sender)
        udp_sender_hold(streams->sender, iperf3_peer_is_silent(streams->test, UDP_PEER_PATIENCE));
    if (done.revents)
        stop_sending(streams);
    return !has_failed(&streams->test->session->failure);
}

nanos iperf3_streams_idle_for(struct iperf3_streams *streams)
{
    nanos arrival = streams->receiver ? udp_receiver_last_arrival(streams->receiver) : 0;
    nanos active_at = MAX(MAX(streams->started_at, streams->sent_at), arrival);
    return streams->sender ? 0 : clock_monotonic() - active_at;
}

void iperf3_streams_count_arrivals(struct iperf3_streams *streams)
{
    const struct udp_plan *plan = &streams->plans[streams->in];
    for (size_t i = 0; streams->receiver && i < plan->streams; i++) {
        const struct udp_stream_counts counts = udp_receiver_stream(streams->receiver, i);
        struct iperf3_stream_result *result =
            &streams->ours.streams[iperf3_first_stream(streams->test, streams->in) + i];
        result->bytes = (int64_t)(counts.received * plan->length);
        result->retransmits = -1;
        result->packets = (int64_t)counts.expected;
        result->lost = (int64_t)(counts.expected - counts.received);
        result->jitter_s = counts.jitter_s;
        result->seconds = nanos_to_seconds(clock_monotonic() - streams->started_at);
    }
}

void iperf3_streams_stop(struct iperf3_streams *streams)
{
    if (streams->sender)
        stop_sending(streams);
    if (streams->receiver)
        udp_receiver_stop(streams->receiver);
    iperf3_streams_count_arrivals(streams);
}

void iperf3_streams_free(struct iperf3_streams *streams)
{
    if (!streams)
        return;
    if (streams->sender)
        stop_sending(streams);
    udp_receiver_free(streams->receiver);
    udp_outcome_free(&streams->outcomes[FORWARD]);
    udp_outcome_free(&streams->outcomes[REVERSE]);
    free(streams);
}
