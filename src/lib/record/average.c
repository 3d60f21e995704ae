#include "record/average.h"

#include "record/layout.h"

/* A new sample weighs a quarter, as in ABwE. Until there are four, the average is their mean. */
enum { MEMORY = 4 };

static double fold(json_t *state, double sample)
{
    double count = fmin(fmax(record_number(state, "count"), 0) + 1, MEMORY);
    double before = count > 1 ? record_number(state, "mean") : 0;
    double mean = before + (sample - before) / count;
    record_set(state, "count", count);
    record_set_json(state, "mean", json_real(mean));
    return mean;
}

void record_add_averages(json_t *record, json_t *state)
{
    const struct layout *layout = layout_find(record_text(record, "probe"));
    if (!layout || record_status(record) != SONDE_OK)
        return;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        json_t *figures = record_get(record, direction_name(direction));
        json_t *means = record_object(state, direction_name(direction));
        for (size_t i = 0; i < layout->metric_count; i++) {
            const struct metric *metric = &layout->metrics[i];
            double sample = record_number(figures, metric->key);
            if (metric->traits & METRIC_AVERAGED && !isnan(sample))
                record_set(record_object(figures, "average"), metric->key,
                           fold(record_object(means, metric->key), sample));
        }
    }
}
