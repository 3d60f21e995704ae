#include "report/columns.h"

#include "base/array.h"
#include "stats/quantile.h"

#include <math.h>
#include <stdlib.h>

/* One sample in 50 may be an outlier, if it would leave the rest a third of the axis or less. */
enum { SAMPLES_PER_OUTLIER = 50, OUTLIER_RATIO = 3, FEWEST_FOR_OUTLIER = 5 };
/* A gap is a pause of several usual ones. Only neighbours count, since schedules change. */
enum { GAP_RATIO = 4, NEIGHBOURS = 5 };

double outlier_ceiling(const double *values, size_t count)
{
    double *known = calloc(count + 1, sizeof *known);
    size_t found = 0;
    for (size_t i = 0; known && i < count; i++)
        if (!isnan(values[i]))
            known[found++] = values[i];
    double limit = 0;
    if (found >= FEWEST_FOR_OUTLIER) {
        size_t rank = found - 2 - found / SAMPLES_PER_OUTLIER;
        limit = OUTLIER_RATIO * quantile(known, found, (double)rank / (double)(found - 1));
    }
    double ceiling = 0;
    bool has_outlier = false;
    for (size_t i = 0; i < found; i++) {
        has_outlier |= known[i] > limit;
        ceiling = known[i] > limit ? ceiling : fmax(ceiling, known[i]);
    }
    free(known);
    return limit > 0 && has_outlier ? ceiling : INFINITY;
}

size_t samples_from(const struct samples *samples, nanos time)
{
    size_t low = 0;
    for (size_t high = samples->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (samples->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool follows_gap(const struct samples *samples, size_t row, nanos width)
{
    const nanos *times = samples->times;
    if (row == 0 || times[row] - times[row - 1] <= width)
        return false;
    double pauses[2 * NEIGHBOURS];
    size_t count = 0;
    for (size_t i = MAX(row, NEIGHBOURS + 1) - NEIGHBOURS;
         i <= row + NEIGHBOURS && i < samples->count; i++)
        if (i != row)
            pauses[count++] = (double)(times[i] - times[i - 1]);
    return count &&
           (double)(times[row] - times[row - 1]) > GAP_RATIO * quantile(pauses, count, 0.5);
}

static double value_at(const struct samples *samples, size_t row)
{
    return samples && row < samples->count ? samples->values[row] : NAN;
}

/* `room` holds as many values as there are rows: measurements from its start, bounds from its end.
 */
static struct column merge(struct readings readings, size_t first, size_t end, double *room)
{
    const struct samples *samples = readings.values;
    struct column column = {
        (nanos_to_seconds(samples->times[first]) + nanos_to_seconds(samples->times[end - 1])) / 2,
        .low = NAN, .high = NAN};
    size_t measured = 0;
    size_t bounds = 0;
    size_t losses = 0;
    for (size_t row = first; row < end; row++) {
        double value = samples->values[row];
        column.has_failure |= samples->flags[row] & SAMPLE_FAILED;
        if (!isnan(value_at(readings.losses, row))) {
            column.loss += value_at(readings.losses, row);
            losses++;
        }
        if (isnan(value))
            continue;
        if (samples->flags[row] & SAMPLE_LOWER_BOUND) {
            room[end - first - ++bounds] = value;
            continue;
        }
        room[measured++] = value;
        column.low = fmin(column.low, fmin(value, value_at(readings.lows, row)));
        column.high = fmax(column.high, fmax(value, value_at(readings.highs, row)));
    }
    column.loss = losses ? column.loss / (double)losses : NAN;
    column.lower_bound = bounds ? quantile(room + (end - first - bounds), bounds, 0.5) : NAN;
    column.median = measured ? quantile(room, measured, 0.5) : NAN;
    for (size_t i = 0; i < 2; i++)
        column.quartiles[i] = measured ? quantile(room, measured, i ? 0.75 : 0.25) : NAN;
    return column;
}

bool columns_make(struct readings readings, struct span span, size_t most, struct columns *columns)
{
    const struct samples *samples = readings.values;
    size_t first = samples_from(samples, span.since);
    size_t last = samples_from(samples, span.until);
    *columns = (struct columns){.are_merged = last > first + 2 * most, .ceiling = INFINITY};
    if (first >= last)
        return true;
    double *room = calloc(last - first, sizeof *room);
    if (!room)
        return false;
    for (size_t row = first; row < last; row++)
        room[row - first] = fmax(samples->values[row], value_at(readings.highs, row));
    columns->ceiling = outlier_ceiling(room, last - first);
    nanos width = columns->are_merged ? (span.until - span.since) / (nanos)most : 0;
    while (first < last) {
        size_t end = first + 1;
        while (end < last && samples->times[end] - samples->times[first] < width)
            end++;
        struct column *column = ARRAY_APPEND(columns->items, columns->count);
        if (!column)
            break;
        *column = merge(readings, first, end, room);
        column->follows_gap = follows_gap(samples, first, width);
        first = end;
    }
    free(room);
    return first == last;
}
