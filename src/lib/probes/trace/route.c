#include "probes/trace/route.h"

#include "net/lookup.h"
#include "stats/quantile.h"

#include <string.h>

enum { LONGEST_RTT_S = 3600 };

static const char *const end_names[ROUTE_ENDS] = {
    [ROUTE_REACHED] = "reached",       [ROUTE_UNREACHABLE] = "unreachable",
    [ROUTE_PROHIBITED] = "prohibited", [ROUTE_SILENT] = "silent",
    [ROUTE_MAX_HOPS] = "max-hops",     [ROUTE_OUT_OF_TIME] = "time",
};

static void add_hop(json_t *figures, int64_t sent, int64_t received, const char *address,
                    double least_s, double median_s, bool varies)
{
    json_t *row = record_append(figures, KEY_HOPS);
    record_set_count(row, KEY_HOP, (int64_t)json_array_size(record_get(figures, KEY_HOPS)));
    record_set_count(row, METRIC_SENT, sent);
    record_set_count(row, METRIC_RECEIVED, received);
    if (received == 0)
        return;
    record_set_text(row, KEY_ADDRESS, address);
    record_set(row, METRIC_RTT_MIN_S, least_s);
    record_set(row, KEY_RTT_MEDIAN_S, median_s);
    if (varies)
        record_set_flag(row, KEY_VARIES, true);
}

static void set_ending(json_t *figures, const char *end, int64_t source_port)
{
    if (!record_get(figures, KEY_HOPS))
        record_set_json(figures, KEY_HOPS, json_array());
    record_set_text(figures, METRIC_ROUTE_END, end);
    if (strcmp(end, end_names[ROUTE_REACHED]) == 0)
        record_set_count(figures, METRIC_HOP_COUNT,
                         (int64_t)json_array_size(record_get(figures, KEY_HOPS)));
    record_set_count(figures, KEY_ROUTE_SOURCE_PORT, source_port);
}

void route_to_figures(const struct tracer *tracer, json_t *figures)
{
    for (size_t i = 0; i < tracer->search.length; i++) {
        struct route_hop hop = tracer->search.hops[i];
        struct sockaddr_in6 raw = {.sin6_family = AF_INET6, .sin6_addr = hop.address};
        union address address = address_from_socket((struct sockaddr *)&raw, sizeof raw);
        add_hop(figures, hop.sent, hop.received, address_text(&address).text,
                quantile(hop.rtts_s, hop.received, 0), quantile(hop.rtts_s, hop.received, 0.5),
                hop.varies);
    }
    set_ending(figures, end_names[tracer->search.end], tracer->source_port);
}

static bool copy_hop(struct session *session, const json_t *hop, json_t *figures)
{
    struct fields fields = {hop, NULL};
    int64_t sent = field_integer(&fields, "sent", 0, ROUTE_MOST_PROBES);
    int64_t received = field_integer(&fields, "received", 0, sent);
    double least = field_number_or_nan(&fields, "rtt_min_s", 0, LONGEST_RTT_S);
    double median = field_number_or_nan(&fields, "rtt_median_s", 0, LONGEST_RTT_S);
    bool varies = field_flag(&fields, "varies");
    struct address_text address;
    field_text(&fields, "address", address.text, sizeof address.text);
    if (received > 0 && !address_is_valid(address.text))
        fields.bad = "address";
    if (!session_check(session, &fields))
        return false;
    add_hop(figures, sent, received, address.text, least, median, varies);
    return true;
}

bool route_from_message(struct session *session, const json_t *message, json_t *figures)
{
    struct fields fields = {message, NULL};
    const json_t *hops = field_array(&fields, "hops", ROUTE_MOST_HOPS);
    int64_t source_port = field_integer(&fields, "route_source_port", 0, UINT16_MAX);
    char end[24];
    field_text(&fields, "route_end", end, sizeof end);
    if (!session_check(session, &fields))
        return false;
    for (size_t i = 0; i < json_array_size(hops); i++)
        if (!copy_hop(session, json_array_get(hops, i), figures))
            return false;
    set_ending(figures, end, source_port);
    return true;
}

struct naming {
    json_t *hop;
    struct lookup *lookup;
};

static size_t start_lookups(const json_t *figures, struct naming *namings)
{
    size_t count = 0;
    json_each (index, hop, record_get(figures, KEY_HOPS)) {
        const char *text = record_text(hop, KEY_ADDRESS);
        union address address;
        struct lookup *lookup =
            text && address_parse(text, &address) ? lookup_start_reverse(&address) : NULL;
        if (lookup)
            namings[count++] = (struct naming){hop, lookup};
    }
    return count;
}

void route_add_names(struct session *session, json_t *record, nanos deadline)
{
    struct naming namings[DIRECTIONS * ROUTE_MOST_HOPS];
    size_t count = 0;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        count += start_lookups(record_figures(record, direction), namings + count);
    for (size_t i = 0; i < count; i++) {
        struct pollfd answer = {.fd = lookup_fd(namings[i].lookup), .events = POLLIN};
        if (session_poll(session, &answer, 1, deadline) == WAKE_READY)
            record_set_text(namings[i].hop, KEY_NAME, lookup_name(namings[i].lookup));
        lookup_release(namings[i].lookup);
    }
}
