#include "format/average.h"

#include "format/layout.h"

/* A new sample weighs a quarter, as in ABwE. Until there are four, the average is their mean. */
enum { MEMORY = 4 };

static double fold(json_t *state, double sample)
{
    double count = fmin(fmax(json_number_at(state, "count"), 0) + 1, MEMORY);
    double before = count > 1 ? json_number_at(state, "mean") : 0;
    double mean = before + (sample - before) / count;
    json_put_number(state, "count", count);
    json_put(state, "mean", json_real(mean));
    return mean;
}

void record_add_averages(json_t *record, json_t *state)
{
    const struct layout *layout = layout_find(record_text(record, KEY_PROBE));
    if (!layout || layout->is_sampled_once || record_status(record) != SONDE_OK)
        return;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        json_t *figures = record_figures(record, direction);
        json_t *means = record_make_figures(state, direction);
        for (const struct metric *metric = metric_table; metric < metric_table + METRICS;
             metric++) {
            double sample = json_number_at(figures, metric->key);
            if (metric->probes & layout->metrics && metric->traits & TRAIT_AVERAGED &&
                !isnan(sample))
                json_put_number(record_object(figures, KEY_AVERAGE), metric->key,
                                fold(json_object_at(means, metric->key), sample));
        }
    }
}
