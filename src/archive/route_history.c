/* A series' traces as periods of one route. */
#include "archive/internal.h"

#include "archive/route.h"
#include "base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A route that moves and comes back swaps twice. A trace that hears both addresses counts as two
 * swaps, which the moment of a real change can give once. */
enum { NEARBY_TRACES = 16, BALANCED_SWAPS = 4 };

struct reader {
    struct archive *archive;
    const struct series *series;
    struct route_history *history;
    json_t *balanced; /* "HOP BEFORE AFTER" for the pairs known to take turns */
};

/* Two addresses at a hop; "" stands for a route that ends before it. */
struct rivals {
    size_t hop;
    const char *addresses[2];
};

enum { HEARD_EARLIER = 1, HEARD_LATER = 2, HEARD_BOTH = 3 };

static unsigned bit_of(const struct rivals *rivals, const char *address)
{
    return (strcmp(address, rivals->addresses[0]) == 0 ? HEARD_EARLIER : 0) |
           (strcmp(address, rivals->addresses[1]) == 0 ? HEARD_LATER : 0);
}

/* The stored route has "*" for a hop that varied, so only the record knows. Older records name just
 * the first of its addresses. */
static unsigned heard_in_record(const char *text, const char *direction,
                                const struct rivals *rivals)
{
    json_t *record = json_from_text(text, strlen(text), NULL);
    json_t *hop = json_array_get(record_get(json_at(record, direction), KEY_HOPS), rivals->hop - 1);
    unsigned heard = 0;
    json_each (i, branch, record_get(hop, KEY_BRANCHES))
        heard |= bit_of(rivals, record_text_or(branch, KEY_ADDRESS, "*"));
    if (record_flag(hop, KEY_VARIES))
        heard |= bit_of(rivals, record_text_or(hop, KEY_ADDRESS, "*"));
    json_decref(record);
    return heard;
}

/* They swap often around `time`, or the earlier one is still heard among others after it. */
static bool take_turns(const struct reader *reader, const struct rivals *rivals, nanos time,
                       int64_t source_port)
{
    sqlite3_stmt *query = archive_query(
        reader->archive,
        "SELECT hops, source_port, json, near.time >= ?2"
        " FROM (SELECT * FROM (SELECT time, record, route"
        " FROM samples WHERE series = ?1 AND time < ?2 ORDER BY time DESC LIMIT ?3)"
        " UNION ALL SELECT * FROM (SELECT time, record, route FROM samples"
        " WHERE series = ?1 AND time >= ?2 ORDER BY time LIMIT ?3)) AS near"
        " CROSS JOIN routes ON routes.id = route CROSS JOIN records ON records.id = record"
        " ORDER BY near.time, record",
        "iti", reader->series->id, time, (int64_t)NEARBY_TRACES);
    size_t swaps = 0;
    bool is_still_heard = false;
    for (unsigned before = 0; query_next(query);) {
        if (sqlite3_column_int64(query, 1) != source_port)
            continue;
        const char *rest = query_text(query, 0);
        char hop[ROUTE_HOP_BYTES] = "";
        for (size_t i = 0; i < rivals->hop && strcmp(hop, "...") != 0; i++)
            route_next_hop(&rest, hop);
        unsigned heard = bit_of(rivals, hop);
        if (strcmp(hop, "*") == 0) {
            heard = heard_in_record(query_text(query, 2), reader->series->direction, rivals);
            is_still_heard |= sqlite3_column_int(query, 3) && heard & HEARD_EARLIER;
        }
        swaps += heard == HEARD_BOTH ? 2 : (heard ^ before) == HEARD_BOTH;
        before = heard ? heard : before;
    }
    query_end(reader->archive, query);
    return swaps >= BALANCED_SWAPS || is_still_heard;
}

/* Whether the routes differ only at hops whose addresses take turns. */
static bool is_balancing(const struct reader *reader, const struct route_period *period,
                         const char *hops, nanos time)
{
    json_t *places = routes_difference(period->hops, hops);
    bool is_balanced = places;
    json_each (i, place, places) {
        struct rivals rivals = {
            (size_t)record_number(place, KEY_HOP),
            {json_text_or(place, "before", ""), json_text_or(place, "after", "")}};
        char key[2 * ROUTE_HOP_BYTES + 24];
        snprintf(key, sizeof key, "%zu %s %s", rivals.hop, rivals.addresses[0],
                 rivals.addresses[1]);
        is_balanced = is_balanced && (json_object_get(reader->balanced, key) ||
                                      take_turns(reader, &rivals, time, period->source_port));
        if (is_balanced)
            json_object_set_new(reader->balanced, key, json_true());
    }
    json_decref(places);
    return is_balanced;
}

/* A trace whose usual port was taken sends from another, which a load balancer may route otherwise.
 * It shows as a single trace between traces from other ports. */
static void drop_stray_traces(struct route_history *history, int64_t source_port)
{
    while (history->count > 0) {
        struct route_period *period = &history->items[history->count - 1];
        if (period->source_port == source_port || period->is_change ||
            period->first != period->last)
            return;
        free(period->hops);
        history->count--;
    }
}

/* A trace that differs from the present period only in what was silent belongs to that period. */
static bool add_trace(const struct reader *reader, nanos time, const char *hops,
                      int64_t source_port)
{
    struct route_history *history = reader->history;
    drop_stray_traces(history, source_port);
    struct route_period *period = history->count ? &history->items[history->count - 1] : NULL;
    bool is_comparable = period && period->source_port == source_port;
    if (is_comparable && !routes_differ(period->hops, hops)) {
        char *merged = routes_merge(period->hops, hops);
        free(period->hops);
        period->hops = merged;
        return merged;
    }
    if (is_comparable && is_balancing(reader, period, hops, time))
        return true;
    period = ARRAY_APPEND(history->items, history->count);
    if (!period)
        return false;
    *period = (struct route_period){time, time, strdup(hops), source_port, is_comparable};
    return period->hops;
}

bool archive_route_history(struct archive *archive, const struct series *series, struct span span,
                           struct route_history *history)
{
    *history = (struct route_history){0};
    if (!series_has(series, "route"))
        return true;
    sqlite3_stmt *query =
        archive_query(archive,
                      "SELECT time, route, hops, source_port FROM samples"
                      " CROSS JOIN routes ON id = route"
                      " WHERE series = ? AND time >= ? AND time < ? ORDER BY time, record",
                      "itt", series->id, span.since, span.until);
    struct reader reader = {archive, series, history, json_object()};
    bool fits = true;
    for (int64_t previous = 0; fits && query_next(query);) {
        int64_t route = sqlite3_column_int64(query, 1);
        if (route != previous || history->count == 0)
            fits = add_trace(&reader, query_time(query, 0), query_text(query, 2),
                             sqlite3_column_int64(query, 3));
        if (fits)
            history->items[history->count - 1].last = query_time(query, 0);
        previous = route;
    }
    json_decref(reader.balanced);
    return query_end(archive, query) && (fits || archive_out_of_memory(archive));
}

void route_history_free(struct route_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        free(history->items[i].hops);
    free(history->items);
    *history = (struct route_history){0};
}
