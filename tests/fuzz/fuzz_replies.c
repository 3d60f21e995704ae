/* What sonded says to a client, from the preamble through each engine's reader to the findings and
 * the formats. The server's readers of "udp-sent" and "abw-round" are here too. There are no links,
 * so the engines' own loops do not run. See put_line for the input. */
#include "visit.h"
#include "well_formed.h"

#include "format/format.h"
#include "probes/abw/estimate/train_plan.h"
#include "probes/abw/messages.h"
#include "probes/host/host.h"
#include "probes/host/rules.h"
#include "probes/mtu/discover.h"
#include "probes/tcp/peer_figures.h"
#include "probes/tcp/rules/path.h"
#include "probes/tcp/rules/rules.h"
#include "probes/trace/route.h"
#include "probes/udp/messages.h"
#include "probes/udp/outcome.h"
#include "probes/udp/rules.h"
#include "session/control.h"
#include "session/lifecycle.h"

#include <string.h>
#include <unistd.h>

enum { STREAMS = 2 };

struct client {
    struct session session;
    json_t *record;
    struct intervals intervals;
    json_t *rows; /* holds "intervals" */
    struct udp_outcome outcome;
    struct train_round round; /* the last that was asked for */
    struct train_samples *samples;
};

static const struct udp_plan udp_plan = {.streams = STREAMS, .length = 1400, .rate_bps = 1e6};

static void take_tcp_figures(struct client *client, struct fields *fields)
{
    json_t *figures = peer_figures(fields, STREAMS);
    json_object_update(figures, client->rows);
    json_put(client->record, "reverse", figures);
    if (fields->bad || !(json_number_at(figures, "bytes") > 0))
        return;
    json_put_number(client->record, "rtt.min_s", 0.04);
    json_put_number(client->record, "rtt.median_s", 0.04);
    diagnose_tcp(client->record, REVERSE, &(struct tcp_context){"far", "near", .streams = STREAMS});
    diagnose_tcp_path(client->record, REVERSE, STREAMS);
}

static void take_tcp_row(struct client *client, struct fields *fields)
{
    json_t *row = peer_row(fields);
    if (fields->bad)
        json_decref(row);
    else
        intervals_add(&client->intervals, client->rows, row);
}

static void take_udp_sent(struct client *client, struct fields *fields)
{
    udp_sent_from_message(fields, STREAMS, &client->outcome.sent);
}

static void take_udp_row(struct client *client, struct fields *fields)
{
    struct udp_interval interval = udp_interval_from_message(fields);
    if (!fields->bad)
        json_decref(udp_outcome_add_interval(&client->outcome, &udp_plan, &interval));
}

static void take_udp_report(struct client *client, struct fields *fields)
{
    client->outcome.figures = udp_figures_from_message(fields);
    client->outcome.is_complete = field_flag(fields, "final");
    if (fields->bad)
        return;
    udp_outcome_record(&client->outcome, &udp_plan, FORWARD, client->record);
    diagnose_udp(client->record, FORWARD,
                 &(struct udp_facts){1428, 1500, .asked_buffer_bytes = 1 << 20});
    REQUIRE(!(json_number_at(client->record, "forward.loss_ratio") > 1));
}

static void take_round(struct client *client, struct fields *fields)
{
    const struct train_round *round = &client->round;
    round_from_message(fields, &client->round);
    if (fields->bad)
        return;
    REQUIRE(round_packets(round) <= ROUND_MAX_PACKETS &&
            round_duration(round) <= PLAN_LONGEST_ROUND);
    for (const struct train *train = round->trains; train < round->trains + round->count; train++)
        REQUIRE(train->burst >= 1 && train->burst * train->size <= BURST_MAX_BYTES);
}

/* The server's times are arrivals of packets that left on time. */
static void take_times(struct client *client, struct fields *fields)
{
    const struct train_round *round = &client->round;
    struct round_times arrived;
    times_from_message(fields, round_packets(round), &arrived);
    if (fields->bad || round->count == 0)
        return;
    client->samples = client->samples ? client->samples : calloc(1, sizeof *client->samples);
    REQUIRE(client->samples);
    struct train_samples *samples = client->samples;
    if (samples->packet_count + arrived.count > ROUND_MAX_PACKETS ||
        samples->train_count + round->count > ROUND_MAX_TRAINS)
        return;
    struct packet_times times[ROUND_MAX_PACKETS];
    nanos sent = (nanos)samples->train_count * PLAN_LONGEST_ROUND;
    for (size_t i = 0, next = 0; i < round->count; i++)
        for (size_t k = 0; k < round->trains[i].count; k++, next++) {
            const struct train *train = &round->trains[i];
            if (k % train->burst == 0)
                sent += MICROSECOND + (k ? train->gap * (nanos)train->burst : train->pause);
            times[next] = (struct packet_times){sent, arrived.times[next]};
        }
    samples_add(samples, round, times);
}

static void estimate(const struct train_samples *samples)
{
    static struct train_plan plan;
    train_plan_init(&plan, &(struct plan_limits){1500, .offload = true, .rtt = MILLISECOND}, 1);
    train_plan_next(&plan, samples);
    const struct bandwidth *got = &plan.analysis.bandwidth;
    REQUIRE(!(got->available_bps < 0) && !(got->low_bps > got->available_bps) &&
            !(got->available_bps > got->capacity_bps));
}

static void take_mtu(struct client *client, struct fields *fields)
{
    (void)fields;
    struct path_mtu mtu = {.receiver_interface = 1500};
    if (mtu_from_message(&client->session, &mtu))
        diagnose_mtu(client->record, REVERSE, &mtu);
}

/* Its addresses are not looked up. */
static void take_route(struct client *client, struct fields *fields)
{
    json_object_del(client->record, "reverse");
    route_from_message(&client->session, fields->object, json_object_at(client->record, "reverse"));
}

static void take_host(struct client *client, struct fields *fields)
{
    json_put_number(client->record, "goal.rate_bps", 1e10);
    json_put_number(client->record, "goal.rtt_s", 0.1);
    json_put(client->record, "target_host", host_from_message(fields->object));
    diagnose_hosts(client->record);
}

static bool take_message(struct client *client)
{
    static const struct {
        const char *type, *probe;
        void (*take)(struct client *client, struct fields *fields);
    } readers[] = {{"tcp-sent", "tcp", take_tcp_figures}, {"tcp-interval", "tcp", take_tcp_row},
                   {UDP_SENT, "udp", take_udp_sent},      {UDP_INTERVAL, "udp", take_udp_row},
                   {UDP_REPORT, "udp", take_udp_report},  {ABW_ROUND, "abw", take_round},
                   {ABW_TIMES, "abw", take_times},        {"mtu", "mtu", take_mtu},
                   {"route", "trace", take_route},        {"host", "host", take_host}};
    struct fields fields = {session_message(&client->session), NULL};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (message_is(fields.object, readers[i].type)) {
            json_put_text(client->record, "probe", readers[i].probe);
            readers[i].take(client, &fields);
        }
    return session_check(&client->session, &fields);
}

/* JSON spells every control character but DEL with a backslash. */
static void require_harmless(const json_t *value)
{
    char *text = json_to_text(value, false);
    REQUIRE_OF(text, text && text_is_printable(text));
    for (const char *at = text; (at = strchr(at, '\\')); at += 2)
        REQUIRE_OF(text, at[1] == '\\' || at[1] == '"');
    free(text);
}

static void take_event(void *context, sonde_event kind, json_t *event)
{
    (void)context, (void)kind;
    require_harmless(event);
    json_decref(event);
}

static void converse(struct client *client)
{
    struct session *session = &client->session;
    client->rows = json_object();
    if (session_begin_test(session, json_object(), client->record))
        while (session_wait(session, NULL, 0, NEVER) == WAKE_MESSAGE && take_message(client))
            continue;
    json_decref(client->rows);
    udp_outcome_free(&client->outcome);
    if (client->samples)
        estimate(client->samples);
    free(client->samples);
    session_end_test(session, client->record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct framing server = {.is_client = false};
    for (struct feed feed = {data, size}; feed.size > 0;)
        put_line(&server, feed_line(&feed));
    int server_fd = -1;
    struct control control;
    control_init(&control, connection_holding(&server.out, &server_fd), true);
    framing_free(&server);

    struct client client = {.record = record_new("rtt")};
    const struct settings settings = {.silence = 100 * SECOND, .max_wait = 100 * SECOND};
    session_init(&client.session, &settings, true, -1);
    client.session.control = &control;
    client.session.listener = take_event;
    converse(&client);

    require_explained(false, &client.session.failure);
    record_set_outcome(client.record, &client.session.failure);
    require_harmless(client.record);
    free(format_record(format_find("text"), client.record));
    json_decref(client.record);
    control_close(&control);
    close(server_fd);
    return 0;
}
