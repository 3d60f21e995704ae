/* Each end runs a sender, a receiver or both, and the server reports what its receiver counts. */
#include "probes/udp/exchange.h"

#include "base/units.h"
#include "net/clock.h"
#include "probes/udp/messages.h"
#include "probes/udp/outcome.h"
#include "probes/udp/pulse.h"
#include "probes/udp/receiver.h"
#include "probes/udp/rules.h"
#include "probes/udp/setup.h"
#include "probes/udp/traffic.h"

#include <errno.h>

/* The sender's count travels behind its datagrams, so only those held back are still to come. */
#define STRAGGLER_WAIT (250 * MILLISECOND)
#define LONGEST_DRAIN (5 * SECOND)
#define DRAIN_TURN (20 * MILLISECOND)
#define REPORT_PERIOD (250 * MILLISECOND)
#define MOST_DROPS 0x1p53

struct exchange {
    struct session *session;
    struct udp_setup setup;
    enum direction out, in;
    struct udp_outcome outcomes[DIRECTIONS];
    struct udp_sender *sender;     /* NULL unless it runs */
    struct udp_receiver *receiver; /* the same */
    struct interface_drops drops_at_start;
    bool awaits_ready, awaits_report;
    nanos heard_at;    /* from the peer, in any way */
    nanos sent_at;     /* when the peer said that it had sent everything; 0 until then */
    nanos overdue_at;  /* when the peer should long have finished */
    nanos next_report; /* in the server */
};

static void allow_time(struct exchange *exchange, nanos time)
{
    nanos grace = LONGEST_DRAIN + 2 * exchange->session->settings->silence;
    nanos until = clock_monotonic() + time + grace;
    exchange->overdue_at = MAX(exchange->overdue_at, until);
}

static void keep_interval(struct exchange *exchange, enum direction direction,
                          const struct udp_interval *interval)
{
    json_t *row = udp_outcome_add_interval(&exchange->outcomes[direction],
                                           &exchange->setup.plans[direction], interval);
    session_report_interval(exchange->session, direction, row);
    json_decref(row);
}

static struct interface_drops drops_here(const struct exchange *exchange)
{
    return interface_drops_since(exchange->drops_at_start, &exchange->session->peer,
                                 &exchange->session->origin);
}

/* ---- Receiving ---- */

static void pass_intervals_on(struct exchange *exchange)
{
    struct udp_interval interval;
    while (udp_receiver_take_interval(exchange->receiver, &interval))
        if (exchange->session->is_client)
            keep_interval(exchange, exchange->in, &interval);
        else
            session_send(exchange->session, UDP_INTERVAL, udp_interval_to_message(&interval));
}

static void take_stock(struct exchange *exchange)
{
    struct udp_outcome *outcome = &exchange->outcomes[exchange->in];
    outcome->figures = udp_receiver_figures(exchange->receiver,
                                            outcome->is_complete ? outcome->sent.counts : NULL);
    if (outcome->is_complete)
        outcome->drops.receive = drops_here(exchange).receive;
    if (exchange->session->is_client)
        return;
    json_t *message = udp_figures_to_message(&outcome->figures);
    if (outcome->drops.receive > 0)
        json_put_count(message, "interface_drops", (int64_t)outcome->drops.receive);
    json_put_flag(message, "final", outcome->is_complete);
    session_send(exchange->session, UDP_REPORT, message);
}

static void stop_receiving(struct exchange *exchange, bool is_complete)
{
    udp_receiver_stop(exchange->receiver);
    udp_count_traffic(exchange->session, exchange->sender, exchange->receiver);
    exchange->outcomes[exchange->in].is_complete = is_complete;
    pass_intervals_on(exchange);
    take_stock(exchange);
    udp_receiver_free(exchange->receiver);
    exchange->receiver = NULL;
}

static bool has_drained(struct exchange *exchange, nanos last_arrival, nanos now)
{
    nanos quiet = now - MAX(last_arrival, exchange->sent_at);
    if (quiet >= STRAGGLER_WAIT + exchange->session->rtt / 2 ||
        now - exchange->sent_at >= LONGEST_DRAIN)
        return true;
    const uint64_t *sent = exchange->outcomes[exchange->in].sent.counts;
    return quiet >= DRAIN_TURN && udp_receiver_figures(exchange->receiver, sent).lost == 0;
}

static void tend_receiver(struct exchange *exchange, nanos now)
{
    nanos last_arrival = udp_receiver_last_arrival(exchange->receiver);
    if (last_arrival > exchange->heard_at) {
        exchange->heard_at = last_arrival;
        session_note_progress(exchange->session);
    }
    allow_time(exchange, last_arrival - now);
    if (exchange->sent_at) {
        if (has_drained(exchange, last_arrival, now))
            stop_receiving(exchange, true);
        return;
    }
    pass_intervals_on(exchange);
    if (now >= exchange->next_report) {
        exchange->next_report = now + REPORT_PERIOD;
        take_stock(exchange);
    }
}

/* ---- Sending ---- */

static void stop_sending(struct exchange *exchange)
{
    udp_count_traffic(exchange->session, exchange->sender, exchange->receiver);
    udp_sender_stop(exchange->sender, &exchange->outcomes[exchange->out].sent);
    exchange->sender = NULL;
}

static void finish_sending(struct exchange *exchange)
{
    struct session *session = exchange->session;
    struct udp_outcome *outcome = &exchange->outcomes[exchange->out];
    const struct udp_sent *sent = &outcome->sent;
    stop_sending(exchange);
    if (!exchange->receiver) {
        exchange->overdue_at = 0;
        allow_time(exchange, 0);
    }
    errno = sent->error;
    if (sent->error) {
        failure_set_errno(&session->failure, "cannot send UDP to %s", session->peer_name);
        return;
    }
    json_t *message = udp_sent_to_message(sent, exchange->setup.plans[exchange->out].streams);
    outcome->drops.queue = drops_here(exchange).queue - (double)sent->refused;
    if (outcome->drops.queue > 0)
        json_put_count(message, "queue_drops", (int64_t)outcome->drops.queue);
    session_send(session, UDP_SENT, message);
}

static void watch_peer(struct exchange *exchange, nanos now)
{
    struct session *session = exchange->session;
    nanos patience = session->settings->silence;
    allow_time(exchange, 0);
    /* Heartbeats that our own stream displaces would back TCP off, and delay the final count. */
    session_postpone_heartbeat(session);
    udp_sender_hold(exchange->sender, now - exchange->heard_at >= UDP_PEER_PATIENCE);
    if (now - exchange->heard_at >= patience)
        failure_set(
            &session->failure, CAUSE_SILENCE,
            "nothing heard from %s for %s, so sending stopped; the path or that host is down",
            session->peer_name, time_phrase(nanos_to_seconds(patience)).text);
}

/* ---- Both ---- */

static void take_report(struct exchange *exchange, struct fields *fields)
{
    struct udp_figures figures = udp_figures_from_message(fields);
    bool is_final = field_flag(fields, "final");
    double drops = field_number_or_nan(fields, "interface_drops", 0, MOST_DROPS);
    if (is_final && (exchange->sender || exchange->awaits_ready))
        fields->bad = "final";
    if (fields->bad)
        return;
    exchange->outcomes[FORWARD].figures = figures;
    exchange->outcomes[FORWARD].drops.receive = drops;
    exchange->outcomes[FORWARD].is_complete = is_final;
    exchange->awaits_report = !is_final;
}

static void take_message(struct exchange *exchange)
{
    struct session *session = exchange->session;
    const struct udp_plan *plans = exchange->setup.plans;
    struct fields fields = {session_message(session), NULL};
    if (exchange->awaits_ready && session_message_is(session, UDP_READY)) {
        exchange->awaits_ready = false;
        exchange->sender = udp_sender_start(&plans[exchange->out], &session->failure);
    } else if (exchange->receiver && !exchange->sent_at && session_message_is(session, UDP_SENT)) {
        udp_sent_from_message(&fields, plans[exchange->in].streams,
                              &exchange->outcomes[exchange->in].sent);
        exchange->outcomes[exchange->in].drops.queue =
            field_number_or_nan(&fields, "queue_drops", 0, MOST_DROPS);
        exchange->sent_at = fields.bad ? 0 : clock_monotonic();
    } else if (exchange->awaits_report && session_message_is(session, UDP_REPORT)) {
        take_report(exchange, &fields);
    } else if (exchange->awaits_report && session_message_is(session, UDP_INTERVAL)) {
        struct udp_interval interval = udp_interval_from_message(&fields);
        if (!fields.bad)
            keep_interval(exchange, FORWARD, &interval);
    }
    session_check(session, &fields);
}

static bool begin(struct exchange *exchange)
{
    struct session *session = exchange->session;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        const struct udp_plan *plan = &exchange->setup.plans[direction];
        if (settings_measure(session->settings, direction))
            allow_time(exchange, plan->bytes ? udp_plan_duration(plan) : 2 * plan->time);
    }
    exchange->drops_at_start = interface_drops(&session->peer, &session->origin);
    exchange->awaits_ready = settings_measure(session->settings, exchange->out);
    exchange->awaits_report = exchange->awaits_ready && session->is_client;
    exchange->next_report = session->is_client ? NEVER : clock_monotonic() + REPORT_PERIOD;
    if (!settings_measure(session->settings, exchange->in))
        return true;
    exchange->receiver =
        udp_receiver_start(&exchange->setup.plans[exchange->in], &session->failure);
    return exchange->receiver && session_send(session, UDP_READY, json_object());
}

static void converse(struct exchange *exchange)
{
    struct session *session = exchange->session;
    nanos turn = 0;
    while (exchange->sender || exchange->receiver || exchange->awaits_ready ||
           exchange->awaits_report) {
        struct pollfd fds[] = {
            {.fd = exchange->setup.pulse_fd, .events = POLLIN},
            {.fd = exchange->sender ? udp_sender_fd(exchange->sender) : -1, .events = POLLIN}};
        enum wake wake = session_wait(session, fds, COUNT_OF(fds), turn);
        if (wake == WAKE_OVER)
            return;
        nanos now = clock_monotonic();
        if (wake == WAKE_MESSAGE)
            take_message(exchange);
        if (wake == WAKE_MESSAGE || (fds[0].revents && pulse_receive(session, fds[0].fd))) {
            exchange->heard_at = now;
            session_note_progress(session);
        }
        if (fds[1].revents)
            finish_sending(exchange);
        if (now < turn)
            continue;
        turn = now + (exchange->sent_at ? DRAIN_TURN : PULSE_PERIOD);
        pulse_send(session, exchange->setup.pulse_fd);
        udp_count_traffic(exchange->session, exchange->sender, exchange->receiver);
        if (exchange->receiver)
            tend_receiver(exchange, now);
        if (exchange->sender)
            watch_peer(exchange, now);
        if (now >= exchange->overdue_at)
            failure_set(
                &session->failure, CAUSE_PROTOCOL,
                "%s does not finish the test; a firewall may have dropped the control connection",
                session->peer_name);
    }
}

static void conclude(struct exchange *exchange, enum direction direction,
                     const struct udp_options *options, json_t *record)
{
    struct session *session = exchange->session;
    const struct udp_outcome *outcome = &exchange->outcomes[direction];
    const struct udp_plan *plan = &exchange->setup.plans[direction];
    const struct path_mtu *mtu = &exchange->setup.mtus[direction];
    udp_outcome_record(outcome, plan, direction, record);
    diagnose_black_hole(record, direction, mtu);
    diagnose_udp(record, direction,
                 &(struct udp_facts){.packet_bytes = plan->length +
                                                     (size_t)address_udp_overhead(&session->peer),
                                     .mtu_bytes = mtu_is_black_hole(mtu) ? 0 : mtu->bytes,
                                     .asked_buffer_bytes = (size_t)options->window,
                                     .sender_blocked = outcome->sent.blocked,
                                     .held_s = nanos_to_seconds(outcome->sent.held)});
    if (outcome->is_complete && outcome->figures.received == 0)
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "none of the %s datagrams of %zu bytes arrived, although small ones pass",
                    direction_name(direction), plan->length);
}

void udp_exchange(struct session *session, const void *options, json_t *record)
{
    struct exchange exchange = {.session = session,
                                .out = session->is_client ? FORWARD : REVERSE,
                                .in = session->is_client ? REVERSE : FORWARD};
    if (!udp_set_up(session, options, &exchange.setup, record))
        return;
    if (begin(&exchange))
        converse(&exchange);
    if (exchange.sender)
        stop_sending(&exchange);
    if (exchange.receiver)
        stop_receiving(&exchange, false);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (record && settings_measure(session->settings, direction))
            conclude(&exchange, direction, options, record);
        udp_outcome_free(&exchange.outcomes[direction]);
    }
}
