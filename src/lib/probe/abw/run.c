#include "probe/abw/abw.h"

#include "base/units.h"
#include "diagnose/abw.h"
#include "estimate/abw/train_plan.h"
#include "probe/abw/listing.h"
#include "probe/abw/messages.h"
#include "session/echo.h"

#include <stdlib.h>

/* One direction. */
struct measurement {
    struct station *station;
    enum direction direction;
    struct train_plan plan;
    struct train_samples samples;
    size_t sent_packets, sent_bytes;
    bool user_stamps; /* an end had to read its own clock */
};

static bool send_forward(struct station *station, const struct round *round,
                         struct round_times *sent, struct round_times *arrived)
{
    struct session *session = station->session;
    if (!station_send(station, round, sent) || !session_send(session, ABW_SENT, json_object()))
        return false;
    struct fields fields = {session_expect(session, ABW_TIMES, NEVER), NULL};
    if (!fields.object)
        return false;
    times_from_message(&fields, sent->count, arrived);
    return session_check(session, &fields);
}

static bool collect_reverse(struct station *station, const struct round *round,
                            struct round_times *sent, struct round_times *arrived)
{
    json_t *message = station_collect(station, round, ABW_TIMES, arrived);
    if (!message)
        return false;
    struct fields fields = {message, NULL};
    times_from_message(&fields, arrived->count, sent);
    json_decref(message);
    return session_check(station->session, &fields);
}

static void heed_mtu(struct plan_limits *limits, size_t mtu)
{
    if (mtu >= PLAN_SMALLEST_PACKET)
        limits->packet_size = MIN(limits->packet_size, mtu);
}

static bool play_round(struct measurement *measurement)
{
    struct station *station = measurement->station;
    const struct round *round = &measurement->plan.round;
    struct round_times sent;
    struct round_times arrived;
    if (!session_send(station->session, ABW_ROUND,
                      round_to_message(round, measurement->direction)) ||
        !(measurement->direction == FORWARD ? send_forward : collect_reverse)(station, round, &sent,
                                                                              &arrived))
        return false;

    struct packet_times times[ROUND_MAX_PACKETS];
    for (size_t i = 0, next = 0; i < round->count; i++) {
        for (size_t k = 0; k < round->trains[i].count; k++, next++) {
            times[next] = (struct packet_times){sent.times[next], arrived.times[next]};
            measurement->sent_packets += sent.times[next] != NO_TIME;
            measurement->sent_bytes += sent.times[next] != NO_TIME ? round->trains[i].size : 0;
        }
    }
    samples_add(&measurement->samples, round, times);
    measurement->user_stamps |= sent.source == STAMP_USER || arrived.source == STAMP_USER;
    heed_mtu(&measurement->plan.limits, sent.mtu);
    return true;
}

static void record_rates(json_t *figures, const struct bandwidth *result)
{
    record_set(figures, "capacity_bps", result->capacity_bps);
    if (result->capacity_doubtful) {
        record_set(figures, "capacity_low_bps", result->capacity_low_bps);
        record_set(figures, "capacity_high_bps", result->capacity_high_bps);
    }
    record_set(figures, "available_bps", result->available_bps);
    record_set(figures, "available_low_bps", result->low_bps);
    if (!result->host_limited || !result->unsaturated)
        record_set(figures, "available_high_bps", result->high_bps);
    if (result->host_limited)
        record_set_flag(figures, "lower_bound", true);
    else
        record_set(figures, "cross_bps", result->capacity_bps - result->available_bps);
    record_set(figures, "swing_bps", result->swing_bps);
    record_set(figures, "bucket_bytes", result->bucket_bytes);
    record_set(figures, "peak_bps", result->peak_bps);
    record_set(figures, "batch_s", result->batch_period);
}

static void record_figures(const struct measurement *measurement, size_t asked_size, json_t *record)
{
    const struct session *session = measurement->station->session;
    const struct train_samples *samples = &measurement->samples;
    const struct bandwidth *result = &measurement->plan.analysis.bandwidth;
    json_t *figures = record_object(record, direction_name(measurement->direction));
    record_rates(figures, result);
    record_set_count(figures, "sent", (int64_t)measurement->sent_packets);
    record_set_count(figures, "received", (int64_t)samples->arrived_count);
    record_set_count(figures, "bytes", (int64_t)measurement->sent_bytes);
    record_set_count(figures, "packet_bytes", (int64_t)samples_packet_size(samples));
    record_set_text(figures, "timestamps",
                    stamp_source_name(measurement->user_stamps ? STAMP_USER : STAMP_KERNEL));
    bool forward = measurement->direction == FORWARD;
    struct abw_facts facts = {
        .result = result,
        .direction = measurement->direction,
        .sender = forward ? session->local_name : session->peer_name,
        .receiver = forward ? session->peer_name : session->local_name,
        .asked_size = asked_size,
        .packet_size = samples_packet_size(samples),
        .finished = measurement->plan.stage == STAGE_DONE,
    };
    diagnose_abw(record, &facts);
}

static void report_progress(const struct measurement *measurement)
{
    const struct bandwidth *so_far = &measurement->plan.analysis.bandwidth;
    if (isfinite(so_far->available_bps))
        session_report_progress(
            measurement->station->session, "%s: %s to %s available of %s",
            direction_name(measurement->direction), rate_phrase(so_far->low_bps).text,
            rate_phrase(so_far->high_bps).text, rate_phrase(so_far->capacity_bps).text);
}

static void measure(struct measurement *measurement, const struct abw_options *options,
                    json_t *record)
{
    struct station *station = measurement->station;
    struct session *session = station->session;
    struct plan_limits limits = {
        .packet_size = abw_packet_size(options, station->overhead),
        .budget_bytes = (size_t)options->budget,
        .start_small = !options->length && !options->budget && !options->pairs,
        .pairs = (size_t)options->pairs,
        .time = options->time,
        .rtt = session->rtt,
    };
    size_t asked_size = options->length ? limits.packet_size : 0;
    const struct path_mtu *mtu = &station->mtus[measurement->direction];
    heed_mtu(&limits, MAX(mtu->at_least, PLAN_SMALLEST_PACKET));
    diagnose_black_hole(record, measurement->direction, mtu);
    train_plan_init(&measurement->plan, &limits, (uint64_t)station->origin);
    while (train_plan_next(&measurement->plan, &measurement->samples) && play_round(measurement))
        report_progress(measurement);

    const struct bandwidth *result = &measurement->plan.analysis.bandwidth;
    if (isfinite(result->capacity_bps) || result->batched)
        record_figures(measurement, asked_size, record);
    else
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "only %zu of %zu %s packets arrived, too few to measure",
                    measurement->samples.arrived_count, measurement->sent_packets,
                    direction_name(measurement->direction));
}

static void measure_directions(struct station *station, const struct abw_options *options,
                               json_t *record)
{
    struct session *session = station->session;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (has_failed(&session->failure) || !settings_measure(session->settings, direction))
            continue;
        struct measurement *measurement = calloc(1, sizeof *measurement);
        if (!measurement) {
            failure_set_errno(&session->failure, "cannot start the test");
            return;
        }
        measurement->station = station;
        measurement->direction = direction;
        measure(measurement, options, record);
        json_t *figures = record_get(record, direction_name(direction));
        if (options->trains && figures)
            abw_list_trains(figures, &measurement->samples);
        free(measurement);
    }
}

void abw_run(struct session *session, const void *options, json_t *record)
{
    struct station *station = station_open(session);
    if (station && session_measure_idle_rtt(session, UDP_REQUIRED, record) &&
        station_await(station, abw_packet_size(options, station->overhead)))
        measure_directions(station, options, record);
    free(station);
}
