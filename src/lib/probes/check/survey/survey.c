#include "probes/check/survey/survey.h"

#include "net/clock.h"
#include "net/interface.h"
#include "net/receive.h"
#include "net/socket.h"
#include "probes/check/survey/sender.h"
#include "session/links.h"
#include "wire/datagram.h"

#include <linux/sock_diag.h>
#include <stdlib.h>

#define SENT_MESSAGE "survey-sent"
#define ARRIVALS_MESSAGE "survey-arrivals"
#define ROUTERS_MESSAGE "survey-routers"

/* Reading at ticks keeps the receiver from being woken for each packet. */
#define SHORTEST_TICK (200 * MICROSECOND)
#define LONGEST_TICK (2 * MILLISECOND)
/* The control connection can overtake a queue, so the receiver waits until this long passes without
 * a datagram. */
#define QUIET_TIME (30 * MILLISECOND)

enum { SOCKET_BUFFER = 2 << 20, READS_PER_TICK = 256, LONGEST_S = 8 };

#define AT(member) .offset = offsetof(struct survey_options, member), .traits = OPTION_SHARED

static const struct sonde_option rows[] = {
    {"forward-rate", .type = OPTION_RATE, AT(rate_bps[FORWARD]), .max = 1e10},
    {"reverse-rate", .type = OPTION_RATE, AT(rate_bps[REVERSE]), .max = 1e10},
    {"time", .type = OPTION_TIME, AT(time), .min = 0.01, .max = LONGEST_S, .fallback = "1"},
    {"size", .type = OPTION_COUNT, AT(size), .min = SURVEY_SMALL_BYTES,
     .max = SURVEY_LARGEST_PACKET, .fallback = "1280"},
    {"flows", .type = OPTION_COUNT, AT(flows), .min = 1, .max = SURVEY_MOST_FLOWS, .fallback = "1"},
    {"mixed", .type = OPTION_SWITCH, AT(mixed)},
    {"routers", .type = OPTION_COUNT, AT(routers), .max = PLACE_MOST_HOPS},
    {"probe-size", .type = OPTION_COUNT, AT(probe_size), .min = SURVEY_SMALL_BYTES,
     .max = SURVEY_LARGEST_PACKET, .fallback = "128"},
    {"probe-gap", .type = OPTION_TIME, AT(probe_gap), .min = 0.01, .max = 0.1, .fallback = "10ms"},
    {"probe-time", .type = OPTION_TIME, AT(probe_time), .max = LONGEST_S, .fallback = "1"},
};

struct survey {
    struct session *session;
    const struct survey_options *options;
    json_t *record; /* in the client */
    enum direction out, in;
    struct survey_sender *sender; /* until the receiver has answered */
    bool has_sent, awaits_routers;
    struct survey_packet *packets; /* until they are summarised */
    int64_t announced;             /* by the sender once it is done, or -1 */
    double refused, dscp;
    struct interface_drops drops_before;
    nanos first_offset, last_heard;
};

static struct demand demand(const void *values, const struct settings *settings)
{
    (void)settings;
    const struct survey_options *options = values;
    double probes_bps =
        8 * (double)(options->routers * options->probe_size) / nanos_to_seconds(options->probe_gap);
    return (struct demand){.duration = options->time,
                           .streams = options->flows,
                           .udp_bps = fmax(options->rate_bps[FORWARD], options->rate_bps[REVERSE]) +
                                      probes_bps,
                           .queues = true,
                           .loads = true};
}

static bool prepare_link(struct session *session, int fd, size_t index, void *context)
{
    (void)session, (void)index, (void)context;
    socket_set(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER);
    socket_set(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER);
    socket_set_ip(fd, IP_RECVTOS, IPV6_RECVTCLASS, 1);
    receive_ask_timestamps(fd);
    return true;
}

static void read_flow(struct survey *survey, int fd)
{
    uint8_t header[DATAGRAM_HEADER_BYTES];
    struct arrival arrival;
    struct datagram datagram;
    for (int i = 0; i < READS_PER_TICK && receive_datagram(fd, header, sizeof header, &arrival);
         i++) {
        session_count(survey->session, TRAFFIC_UDP_STREAM_IN, arrival.length);
        if (!datagram_decode(header, arrival.length, &datagram) ||
            datagram.kind != DATAGRAM_PROBE || datagram.token != survey->session->token ||
            datagram.tag != SURVEY_LOAD || datagram.sequence >= SURVEY_MOST_PACKETS ||
            datagram.time < 0 || datagram.time > 2 * (nanos)LONGEST_S * SECOND ||
            !isnan(survey->packets[datagram.sequence].delay))
            continue;
        if (!survey->first_offset)
            survey->first_offset = arrival.time - datagram.time;
        survey->packets[datagram.sequence] = (struct survey_packet){
            (float)nanos_to_seconds(datagram.time),
            (float)nanos_to_seconds(arrival.time - datagram.time - survey->first_offset)};
        survey->dscp = arrival.tos >> 2;
        survey->last_heard = clock_monotonic();
    }
}

static struct interface_drops own_drops(const struct survey *survey)
{
    return interface_drops_since(survey->drops_before, &survey->session->peer,
                                 &survey->session->origin);
}

static void report_arrivals(struct survey *survey)
{
    const struct survey_options *options = survey->options;
    struct arrivals arrivals = arrivals_summarise(
        &(struct survey_log){survey->packets, (size_t)survey->announced, (size_t)options->flows,
                             (size_t)options->size, options->mixed});
    arrivals.dscp = survey->dscp;
    arrivals.host_dropped = survey->refused + fmax(own_drops(survey).receive, 0);
    for (size_t i = 0; i < (size_t)options->flows; i++)
        arrivals.host_dropped +=
            socket_memory(links_fd(survey->session, LINK_UDP, i), SK_MEMINFO_DROPS);
    json_t *message = json_object();
    arrivals_to_json(&arrivals, message);
    arrivals_to_json(&arrivals, record_make_figures(survey->record, survey->in));
    session_send(survey->session, ARRIVALS_MESSAGE, message);
    free(survey->packets);
    survey->packets = NULL;
}

/* By the receiver's answer, the routers' have come too. */
static void report_routers(struct survey *survey)
{
    json_t *table = survey->record ? json_incref(record_make_figures(survey->record, survey->out))
                                   : json_object();
    hop_table_to_json(survey_sender_table(survey->sender), table);
    if (!survey->record && survey->options->routers)
        session_send(survey->session, ROUTERS_MESSAGE, table);
    else
        json_decref(table);
    free(survey->sender);
    survey->sender = NULL;
}

static void take_message(struct survey *survey)
{
    struct session *session = survey->session;
    struct fields fields = {session_message(session), NULL};
    if (session_message_is(session, SENT_MESSAGE) && survey->announced < 0) {
        survey->announced = field_integer(&fields, "sent", 0, SURVEY_MOST_PACKETS);
        survey->refused = (double)field_integer(&fields, "refused", 0, UINT32_MAX);
        survey->last_heard = clock_monotonic();
    } else if (session_message_is(session, ARRIVALS_MESSAGE) && survey->sender) {
        struct arrivals arrivals = arrivals_from_json(&fields);
        arrivals_to_json(&arrivals, record_make_figures(survey->record, survey->out));
        report_routers(survey);
    } else if (session_message_is(session, ROUTERS_MESSAGE) && survey->awaits_routers) {
        struct hop_table table;
        hop_table_from_json(&fields, &table);
        hop_table_to_json(&table, record_make_figures(survey->record, survey->in));
        survey->awaits_routers = false;
    }
    session_check(session, &fields);
}

static nanos advance(struct survey *survey)
{
    nanos due = survey->sender ? survey_sender_advance(survey->sender) : NEVER;
    if (survey->sender && due == NEVER && !survey->has_sent) {
        survey->has_sent = true;
        session_send(survey->session, SENT_MESSAGE,
                     json_pack("{s:I, s:I}", "sent", (json_int_t)survey->sender->sent, "refused",
                               (json_int_t)fmax(survey->sender->refused, own_drops(survey).queue)));
    }
    for (size_t i = 0; survey->packets && i < (size_t)survey->options->flows; i++)
        read_flow(survey, links_fd(survey->session, LINK_UDP, i));
    nanos now = clock_monotonic();
    if (survey->packets && survey->announced >= 0 && now - survey->last_heard > QUIET_TIME)
        report_arrivals(survey);
    return MIN(MAX(due, now + SHORTEST_TICK), now + LONGEST_TICK);
}

static bool start(struct survey *survey)
{
    struct session *session = survey->session;
    const struct survey_options *options = survey->options;
    bool receives = settings_measure(session->settings, survey->in);
    bool sends = settings_measure(session->settings, survey->out);
    survey->packets = receives ? calloc(SURVEY_MOST_PACKETS, sizeof *survey->packets) : NULL;
    for (size_t i = 0; survey->packets && i < SURVEY_MOST_PACKETS; i++)
        survey->packets[i].delay = NAN;
    survey->drops_before = interface_drops(&session->peer, &session->origin);
    survey->awaits_routers = survey->record && receives && options->routers;
    if (!links_open(session, LINK_UDP, (size_t)options->flows, prepare_link, NULL) ||
        !links_await(session, LINK_UDP))
        return false;
    survey->sender =
        sends ? survey_sender_new(session, options, options->rate_bps[survey->out]) : NULL;
    return ((survey->packets || !receives) && (survey->sender || !sends)) ||
           failure_set_errno(&session->failure, "cannot start the survey");
}

static void run(struct session *session, const void *options, json_t *record)
{
    struct survey survey = {session,
                            options,
                            record,
                            .out = record ? FORWARD : REVERSE,
                            .in = record ? REVERSE : FORWARD,
                            .announced = -1,
                            .dscp = NAN};
    for (bool going = start(&survey); going;) {
        nanos due = advance(&survey);
        if (!survey.sender && !survey.packets && !survey.awaits_routers)
            break;
        enum wake wake = session_wait(session, NULL, 0, due);
        if (wake == WAKE_MESSAGE)
            take_message(&survey);
        going = wake != WAKE_OVER && !has_failed(&session->failure);
    }
    free(survey.sender);
    free(survey.packets);
}

static void serve(struct session *session, const void *options)
{
    run(session, options, NULL);
}

const struct engine engine_survey = {
    .name = "survey",
    .options = OPTION_TABLE(rows, struct survey_options),
    .demand = demand,
    .run = run,
    .serve = serve,
};
