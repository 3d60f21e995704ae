/* What a sweep will take, and what will stand in its way, worked out before any load. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "sweep/results.h"

struct forecast {
    size_t cells; /* still to measure */
    double seconds;
    double loaded_s;   /* under load, each direction counted */
    double most_bytes; /* INFINITY where nothing bounds the rate */
    size_t clamped;    /* cells */
    struct text warnings;
};

/* `hosts` is an array of sonde-host's records, one for each far end; it may be empty. Fails if a
 * server would refuse a cell. Adds to a forecast that starts zeroed. */
bool forecast_sweep(struct forecast *forecast, const struct results *results, const json_t *hosts,
                    double rest_s, struct failure *failure);

void describe_forecast(struct text *text, const struct forecast *forecast,
                       const struct results *results);

/* "45 s", "12 min", "2.5 h". */
struct phrase duration_phrase(double seconds);

bool hosts_use_ipv6(const json_t *hosts);
