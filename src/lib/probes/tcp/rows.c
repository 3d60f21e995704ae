#include "probes/tcp/rows.h"

#include "probes/intervals.h"

#include <math.h>

enum { MOST_WAITING = 4096 };

void paired_rows_put(struct paired_rows *rows, enum row_source source, json_t *row)
{
    if (!row)
        return;
    if (!rows->waiting[source])
        rows->waiting[source] = json_array();
    json_array_append_new(rows->waiting[source], row);
}

/* NAN if there is none. */
static double end_of(const json_t *list, size_t index)
{
    return record_number(json_array_get(list, index), KEY_END_S);
}

static json_t *take_first(json_t *list)
{
    json_t *row = json_incref(json_array_get(list, 0));
    json_array_remove(list, 0);
    return row;
}

static json_t *pair(json_t *sent, json_t *arrived, double until_s)
{
    json_t *row = take_first(arrived);
    json_t *details = end_of(sent, 0) <= until_s ? take_first(sent) : NULL;
    while (details && end_of(sent, 0) <= until_s) {
        intervals_join(details, json_array_get(sent, 0));
        json_array_remove(sent, 0);
    }
    json_object_update_missing(row, details);
    record_set(row, KEY_RTT_MEDIAN_S, record_number(details, KEY_RTT_MEDIAN_S));
    record_set(row, KEY_RTT_SPREAD_S, record_number(details, KEY_RTT_SPREAD_S));
    json_decref(details);
    return row;
}

/* Cuts off, at the row's own rate, what earlier rows have covered and what exceeds the total.
 * Returns whether anything is left. */
static bool fit(struct paired_rows *rows, json_t *row, double total_bytes)
{
    double start = record_number(row, KEY_START_S), end = record_number(row, KEY_END_S);
    double bytes = record_number(row, METRIC_BYTES);
    if (!(end > rows->end_s && bytes >= 0))
        return false;
    if (start < rows->end_s)
        bytes = round(bytes * (end - rows->end_s) / (end - start));
    double room = total_bytes - rows->bytes;
    if (bytes > room) {
        end = rows->end_s + (end - rows->end_s) * room / bytes;
        bytes = room;
        if (end - rows->end_s < (rows->end_s > 0 ? rows->interval_s / 20 : 0))
            return false;
    }
    record_set(row, KEY_START_S, rows->end_s);
    record_set(row, KEY_END_S, end);
    record_set_count(row, METRIC_BYTES, (int64_t)bytes);
    rows->end_s = end;
    rows->bytes += bytes;
    return true;
}

/* A receiver that falls silent acknowledges unevenly too, so what it left unreported is one row,
 * or none if that is too short to even out. */
static json_t *take_senders(const struct paired_rows *rows, json_t *sent)
{
    json_t *row = take_first(sent);
    for (; rows->has_paired && json_array_size(sent) > 0; json_array_remove(sent, 0))
        intervals_join(row, json_array_get(sent, 0));
    double length = record_number(row, KEY_END_S) - record_number(row, KEY_START_S);
    if (!rows->has_paired || length >= 0.9 * rows->interval_s)
        return row;
    json_decref(row);
    return NULL;
}

static json_t *take_unfitted(struct paired_rows *rows, bool knows_total, bool is_over)
{
    json_t *sent = rows->waiting[ROW_OF_SENDER], *arrived = rows->waiting[ROW_OF_RECEIVER];
    is_over |= json_array_size(sent) + json_array_size(arrived) > MOST_WAITING;
    if (json_array_size(arrived) == 0)
        return is_over && json_array_size(sent) > 0 ? take_senders(rows, sent) : NULL;
    double end = end_of(arrived, 0), margin = rows->interval_s / 2;
    bool is_covered = end_of(sent, json_array_size(sent) - 1) >= end - margin;
    bool is_last = rows->planned_end_s > 0 && end >= rows->planned_end_s - margin;
    if (!is_over && !(is_covered && (knows_total || !is_last)))
        return NULL;
    rows->has_paired = true;
    /* A short last row of the sender's belongs to the receiver's next one. */
    double next_end = end_of(arrived, 1);
    return pair(sent, arrived, fmin(end + margin, (end + next_end) / 2));
}

json_t *paired_rows_take(struct paired_rows *rows, double total_bytes, bool is_over)
{
    json_t *row = NULL;
    while ((row = take_unfitted(rows, !isnan(total_bytes), is_over)) &&
           !fit(rows, row, total_bytes))
        json_decref(row);
    return row;
}

void paired_rows_free(struct paired_rows *rows)
{
    for (enum row_source source = ROW_OF_SENDER; source < ROW_SOURCES; source++)
        json_decref(rows->waiting[source]);
}
