#include "probe/abw/listing.h"

#include "estimate/abw/trace.h"
#include "record/record.h"

void abw_list_trains(json_t *figures, const struct train_samples *samples)
{
    json_t *gaps = json_array();
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        json_t *row = record_append(figures, "trains");
        double bits = train_bits(trace.train);
        record_set(row, "sent_bps", bits / mean_send_gap(&trace, 0, trace.count - 1));
        record_set(row, "arrived_bps", bits / mean_arrival_gap(&trace, 0, trace.count - 1));
        record_set_count(row, "sent", (int64_t)trace.train->count);
        record_set_count(row, "lost", (int64_t)trace.lost);
        for (size_t i = 1; trace.train->gap == 0 && i < trace.count; i++)
            json_array_append_new(gaps, json_real(round(arrival_gap(&trace, i) * 1e9) / 1e9));
    }
    record_set_json(figures, "gaps_s", gaps);
}
