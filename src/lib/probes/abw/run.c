#include "probes/abw/abw.h"

#include "base/units.h"
#include "probes/abw/messages.h"
#include "probes/abw/train_file.h"
#include "session/echo.h"

#include <stdlib.h>

/* What a sonded of release 0.1 takes. A newer one says so with its first times. */
enum { OLD_TRAIN_PACKETS = 384, OLD_ROUND_PACKETS = 512 };

struct run {
    struct endpoint *endpoint;
    const struct abw_options *options;
    FILE *file; /* for --save, or NULL */
};

static bool send_forward(struct endpoint *endpoint, const struct train_round *round)
{
    struct session *session = endpoint->session;
    if (!endpoint_send(endpoint, round) || !session_send(session, ABW_SENT, json_object()))
        return false;
    struct fields fields = {session_expect(session, ABW_TIMES, NEVER), NULL};
    if (!fields.object)
        return false;
    times_from_message(&fields, endpoint->sent.count, &endpoint->arrived);
    return session_check(session, &fields);
}

static bool collect_reverse(struct endpoint *endpoint, const struct train_round *round)
{
    endpoint_expect(endpoint, round);
    json_t *message = endpoint_collect(endpoint, round, ABW_TIMES);
    if (!message)
        return false;
    struct fields fields = {message, NULL};
    times_from_message(&fields, endpoint->arrived.count, &endpoint->sent);
    json_decref(message);
    return session_check(endpoint->session, &fields);
}

static void heed_mtu(struct plan_limits *limits, size_t mtu)
{
    if (mtu >= PLAN_SMALLEST_PACKET)
        limits->packet_size = MIN(limits->packet_size, mtu);
}

static void heed_hosts(const struct run *run, struct measurement *measurement)
{
    const struct abw_options *options = run->options;
    struct plan_limits *limits = &measurement->plan.limits;
    heed_mtu(limits, run->endpoint->sent.mtu);
    limits->offload = !measurement->facts.old_server && !measurement->facts.lacks_offload;
    if (!measurement->facts.old_server)
        return;
    limits->train_packets = OLD_TRAIN_PACKETS;
    limits->round_packets = OLD_ROUND_PACKETS;
    size_t packets = options->pairs ? 2 * (size_t)options->pairs : PLAN_DEFAULT_PACKETS;
    if (!options->budget)
        limits->most_bytes = packets * abw_packet_size(options, run->endpoint->overhead);
}

static bool play_round(const struct run *run, struct measurement *measurement)
{
    struct endpoint *endpoint = run->endpoint;
    const struct train_round *round = &measurement->plan.round;
    enum direction direction = measurement->facts.direction;
    if (!session_send(endpoint->session, ABW_ROUND, round_to_message(round, direction)) ||
        !(direction == FORWARD ? send_forward : collect_reverse)(endpoint, round))
        return false;
    measurement_add_round(measurement, round, &endpoint->sent, &endpoint->arrived);
    heed_hosts(run, measurement);
    if (run->file)
        train_file_add_round(run->file, round, direction, &endpoint->sent, &endpoint->arrived);
    return true;
}

static void report_progress(struct session *session, const struct measurement *measurement)
{
    const struct bandwidth *so_far = &measurement->plan.analysis.bandwidth;
    if (isfinite(so_far->available_bps))
        session_report_progress(
            session, "%s: %s to %s available of %s", direction_name(measurement->facts.direction),
            rate_phrase(so_far->low_bps).text, rate_phrase(so_far->high_bps).text,
            rate_phrase(so_far->capacity_bps).text);
}

static void measure(const struct run *run, struct measurement *measurement,
                    enum direction direction, json_t *record)
{
    const struct abw_options *options = run->options;
    struct endpoint *endpoint = run->endpoint;
    struct session *session = endpoint->session;
    struct plan_limits limits = {
        .packet_size = abw_packet_size(options, endpoint->overhead),
        .budget_bytes = (size_t)options->budget,
        .start_small = !options->length && !options->pairs,
        .pairs = (size_t)options->pairs,
        .time = options->time,
        .rtt = session->rtt,
        .most_bytes = abw_allowance(options),
    };
    measurement->facts = (struct abw_facts){
        .direction = direction,
        .sender = direction == FORWARD ? session->local_name : session->peer_name,
        .receiver = direction == FORWARD ? session->peer_name : session->local_name,
        .asked_size = options->length ? limits.packet_size : 0,
    };
    const struct path_mtu *mtu = &endpoint->mtus[direction];
    heed_mtu(&limits, MAX(mtu->at_least, PLAN_SMALLEST_PACKET));
    diagnose_black_hole(record, direction, mtu);
    train_plan_init(&measurement->plan, &limits, (uint64_t)endpoint->origin);
    while (train_plan_next(&measurement->plan, &measurement->samples) &&
           play_round(run, measurement))
        report_progress(session, measurement);
    measurement_record(measurement, options->trains, record, &session->failure);
}

static void measure_directions(struct run *run, json_t *record)
{
    struct session *session = run->endpoint->session;
    if (run->options->save)
        run->file = train_file_create(run->options->save, record, &session->failure);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (has_failed(&session->failure) || !settings_measure(session->settings, direction))
            continue;
        struct measurement *measurement = calloc(1, sizeof *measurement);
        if (measurement)
            measure(run, measurement, direction, record);
        else
            failure_set_errno(&session->failure, "cannot start the test");
        free(measurement);
    }
    if (run->file)
        train_file_close(run->file, run->options->save, &session->failure);
}

void abw_run(struct session *session, const void *options, json_t *record)
{
    struct run run = {endpoint_open(session), options, NULL};
    if (run.endpoint && session_measure_idle_rtt(session, UDP_REQUIRED, record) &&
        endpoint_await(run.endpoint, abw_packet_size(options, run.endpoint->overhead)))
        measure_directions(&run, record);
    free(run.endpoint);
}
