#include "probes/abw/measurement.h"

#include "probes/abw/listing.h"

void measurement_add_round(struct measurement *measurement, const struct train_round *round,
                           const struct round_times *sent, const struct round_times *arrived)
{
    struct train_round seen = *round;
    for (size_t i = 0, next = 0; i < seen.count; i++) {
        struct train *train = &seen.trains[i];
        for (size_t k = 0; k < train->count; k++, next++) {
            measurement->times[next] =
                (struct packet_times){sent->times[next], arrived->times[next]};
            measurement->sent_packets += sent->times[next] != NO_TIME;
            measurement->sent_bytes += sent->times[next] != NO_TIME ? train->size : 0;
            train->socket_dropped |= arrived->drops > 0 && arrived->times[next] == NO_TIME;
        }
    }
    samples_add(&measurement->samples, &seen, measurement->times);
    measurement->user_timestamps |=
        sent->source == TIMESTAMP_USER || arrived->source == TIMESTAMP_USER;
    struct abw_facts *facts = &measurement->facts;
    facts->old_server =
        sent->offload == OFFLOAD_OLD_SERVER || arrived->offload == OFFLOAD_OLD_SERVER;
    facts->lacks_offload = sent->offload == OFFLOAD_UNABLE      ? facts->sender
                           : arrived->offload == OFFLOAD_UNABLE ? facts->receiver
                                                                : NULL;
}

static void record_rates(json_t *figures, const struct bandwidth *result)
{
    record_set(figures, METRIC_CAPACITY_BPS, result->capacity_bps);
    if (result->capacity_uncertain) {
        record_set(figures, METRIC_CAPACITY_LOW_BPS, result->capacity_low_bps);
        record_set(figures, METRIC_CAPACITY_HIGH_BPS, result->capacity_high_bps);
    }
    record_set(figures, METRIC_AVAILABLE_BPS, result->available_bps);
    record_set(figures, METRIC_AVAILABLE_LOW_BPS, result->low_bps);
    if (!result->limit || !result->unsaturated)
        record_set(figures, METRIC_AVAILABLE_HIGH_BPS, result->high_bps);
    if (result->limit)
        record_set_flag(figures, METRIC_LOWER_BOUND, true);
    else
        record_set(figures, METRIC_CROSS_BPS, result->capacity_bps - result->available_bps);
    record_set(figures, METRIC_SWING_BPS, result->variation_bps);
    record_set(figures, METRIC_BUCKET_BYTES, result->bucket_bytes);
    record_set(figures, METRIC_TESTED_BURST_BYTES, result->tested_burst_bytes);
    record_set(figures, METRIC_PEAK_BPS, result->peak_bps);
    record_set(figures, METRIC_BATCH_S, result->step);
}

static const char *offload_label(const struct measurement *measurement)
{
    if (measurement->facts.old_server || measurement->facts.lacks_offload)
        return "unavailable";
    return measurement->plan.analysis.evidence.dispersion.offloaded ? "on" : "off";
}

void measurement_record(struct measurement *measurement, bool lists_trains, json_t *record,
                        struct failure *failure)
{
    const struct train_samples *samples = &measurement->samples;
    struct abw_facts *facts = &measurement->facts;
    if (measurement->plan.stage != STAGE_DONE)
        analyse_trains(&measurement->plan.analysis, samples, EFFORT_THOROUGH);
    facts->result = &measurement->plan.analysis.bandwidth;
    facts->packet_size = samples->packet_size;
    facts->finished = !has_failed(failure);
    /* The first train alone is not enough for an estimate. */
    if (isnan(facts->result->capacity_bps) || samples->train_count < 2) {
        failure_set(
            failure, CAUSE_NO_DATA, "only %zu of %zu %s packets arrived, too few to measure",
            samples->arrived_count, measurement->sent_packets, direction_name(facts->direction));
        return;
    }
    json_t *figures = record_make_figures(record, facts->direction);
    record_rates(figures, facts->result);
    record_set_count(figures, METRIC_SENT, (int64_t)measurement->sent_packets);
    record_set_count(figures, METRIC_RECEIVED, (int64_t)samples->arrived_count);
    record_set_count(figures, METRIC_BYTES, (int64_t)measurement->sent_bytes);
    record_set_count(figures, METRIC_PACKET_BYTES, (int64_t)samples->packet_size);
    record_set_text(
        figures, METRIC_TIMESTAMPS,
        timestamp_source_name(measurement->user_timestamps ? TIMESTAMP_USER : TIMESTAMP_KERNEL));
    record_set_text(figures, METRIC_OFFLOAD, offload_label(measurement));
    diagnose_abw(record, facts);
    if (lists_trains)
        abw_list_trains(figures, samples);
}
