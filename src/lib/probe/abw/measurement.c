#include "probe/abw/measurement.h"

#include "probe/abw/listing.h"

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
    measurement->user_stamps |= sent->source == STAMP_USER || arrived->source == STAMP_USER;
    struct abw_facts *facts = &measurement->facts;
    facts->old_server =
        sent->offload == OFFLOAD_OLD_SERVER || arrived->offload == OFFLOAD_OLD_SERVER;
    facts->lacks_offload = sent->offload == OFFLOAD_UNABLE      ? facts->sender
                           : arrived->offload == OFFLOAD_UNABLE ? facts->receiver
                                                                : NULL;
}

static void record_rates(json_t *figures, const struct bandwidth *result)
{
    record_set(figures, "capacity_bps", result->capacity_bps);
    if (result->capacity_uncertain) {
        record_set(figures, "capacity_low_bps", result->capacity_low_bps);
        record_set(figures, "capacity_high_bps", result->capacity_high_bps);
    }
    record_set(figures, "available_bps", result->available_bps);
    record_set(figures, "available_low_bps", result->low_bps);
    if (!result->limit || !result->unsaturated)
        record_set(figures, "available_high_bps", result->high_bps);
    if (result->limit)
        record_set_flag(figures, "lower_bound", true);
    else
        record_set(figures, "cross_bps", result->capacity_bps - result->available_bps);
    record_set(figures, "swing_bps", result->variation_bps);
    record_set(figures, "bucket_bytes", result->bucket_bytes);
    record_set(figures, "peak_bps", result->peak_bps);
    record_set(figures, "batch_s", result->step);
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
    /* The first train alone is too little to state. */
    if (isnan(facts->result->capacity_bps) || samples->train_count < 2) {
        failure_set(
            failure, CAUSE_NO_DATA, "only %zu of %zu %s packets arrived, too few to measure",
            samples->arrived_count, measurement->sent_packets, direction_name(facts->direction));
        return;
    }
    json_t *figures = record_object(record, direction_name(facts->direction));
    record_rates(figures, facts->result);
    record_set_count(figures, "sent", (int64_t)measurement->sent_packets);
    record_set_count(figures, "received", (int64_t)samples->arrived_count);
    record_set_count(figures, "bytes", (int64_t)measurement->sent_bytes);
    record_set_count(figures, "packet_bytes", (int64_t)samples->packet_size);
    record_set_text(figures, "timestamps",
                    stamp_source_name(measurement->user_stamps ? STAMP_USER : STAMP_KERNEL));
    record_set_text(figures, "offload", offload_label(measurement));
    diagnose_abw(record, facts);
    if (lists_trains)
        abw_list_trains(figures, samples);
}
