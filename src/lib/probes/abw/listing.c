#include "probes/abw/listing.h"

#include "probes/abw/estimate/curve.h"
#include "record/record.h"

enum { MOST_GAPS = 16384 };

void abw_list_trains(json_t *figures, const struct train_samples *samples)
{
    json_t *gaps = json_array();
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        json_t *row = record_append(figures, KEY_TRAINS);
        double bits = train_bits(curve.train);
        record_set(row, METRIC_SENT_BPS, bits / mean_send_gap(&curve, 0, curve.count - 1));
        record_set(row, KEY_ARRIVED_BPS, bits / mean_arrival_gap(&curve, 0, curve.count - 1));
        record_set_count(row, METRIC_SENT, (int64_t)curve.train->count);
        record_set_count(row, METRIC_LOST, (int64_t)curve.lost);
        /* Offloaded packets share timestamps, which hides their dispersion. */
        bool resolved = curve.train->gap == 0 && curve.train->burst == 1;
        for (size_t i = 1; resolved && i < curve.count && json_array_size(gaps) < MOST_GAPS; i++)
            json_array_append_new(gaps, json_real(round(arrival_gap(&curve, i) * 1e9) / 1e9));
    }
    record_set_json(figures, KEY_GAPS_S, gaps);
}
