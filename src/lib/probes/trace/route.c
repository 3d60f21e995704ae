#include "probes/trace/route.h"

#include "net/lookup.h"
#include "probes/trace/estimate/ration.h"
#include "record/findings.h"
#include "stats/quantile.h"

#include <string.h>

enum { LONGEST_RTT_S = 3600 };

static const char *const end_names[ROUTE_ENDS] = {
    [ROUTE_REACHED] = "reached",       [ROUTE_UNREACHABLE] = "unreachable",
    [ROUTE_PROHIBITED] = "prohibited", [ROUTE_SILENT] = "silent",
    [ROUTE_MAX_HOPS] = "max-hops",     [ROUTE_OUT_OF_TIME] = "time",
    [ROUTE_TOO_BIG] = "too-big",       [ROUTE_LOOP] = "loop",
};

struct hop_figures {
    int64_t sent, received;
    struct address_text address;
    double least_s, median_s, most_s;
    bool varies, rationed;
};

static json_t *add_hop(json_t *figures, const struct hop_figures *hop)
{
    json_t *row = record_append(figures, KEY_HOPS);
    record_set_count(row, KEY_HOP, (int64_t)json_array_size(record_get(figures, KEY_HOPS)));
    record_set_count(row, METRIC_SENT, hop->sent);
    record_set_count(row, METRIC_RECEIVED, hop->received);
    if (hop->received == 0)
        return row;
    record_set_text(row, KEY_ADDRESS, hop->address.text);
    record_set(row, METRIC_RTT_MIN_S, hop->least_s);
    record_set(row, KEY_RTT_MEDIAN_S, hop->median_s);
    record_set(row, METRIC_RTT_MAX_S, hop->most_s);
    record_set(row, METRIC_LOSS_RATIO, (double)(hop->sent - hop->received) / (double)hop->sent);
    if (hop->varies)
        record_set_flag(row, KEY_VARIES, true);
    if (hop->rationed)
        record_set_flag(row, KEY_RATIONED, true);
    return row;
}

static void add_branch(json_t *hop, const char *address, int64_t received, double least_s)
{
    json_t *row = record_append(hop, KEY_BRANCHES);
    record_set_text(row, KEY_ADDRESS, address);
    record_set_count(row, METRIC_RECEIVED, received);
    record_set(row, METRIC_RTT_MIN_S, least_s);
}

static struct hop_count count_of(const json_t *hop)
{
    double sent = record_number(hop, METRIC_SENT);
    return (struct hop_count){sent, sent - record_number(hop, METRIC_RECEIVED)};
}

static void mark_refuted_loss(const json_t *hops)
{
    json_each (i, hop, hops)
        for (size_t later = i + 1; later < json_array_size(hops); later++)
            if (record_get(hop, KEY_ADDRESS) &&
                loss_is_refuted(count_of(hop), count_of(json_array_get(hops, later))))
                record_set_flag(hop, KEY_RATIONED, true);
}

static void set_ending(json_t *figures, const char *end, int64_t source_port)
{
    if (!record_get(figures, KEY_HOPS))
        record_set_json(figures, KEY_HOPS, json_array());
    mark_refuted_loss(record_get(figures, KEY_HOPS));
    record_set_text(figures, METRIC_ROUTE_END, end);
    if (strcmp(end, end_names[ROUTE_REACHED]) == 0)
        record_set_count(figures, METRIC_HOP_COUNT,
                         (int64_t)json_array_size(record_get(figures, KEY_HOPS)));
    record_set_count(figures, KEY_ROUTE_SOURCE_PORT, source_port);
}

static struct address_text text_of(const struct route_branch *branch)
{
    struct sockaddr_in6 raw = {.sin6_family = AF_INET6, .sin6_addr = branch->address};
    union address address = address_from_socket((struct sockaddr *)&raw, sizeof raw);
    return address_text(&address);
}

void route_to_figures(struct tracer *tracer, json_t *figures)
{
    struct route_search *search = &tracer->search;
    for (size_t i = 0; i < search->length; i++) {
        struct route_hop *hop = &search->hops[i];
        /* Echo replies and handshakes are not rationed. */
        bool sends_errors =
            hop->forwards || search->end != ROUTE_REACHED || tracer->method == &trace_by_udp;
        struct hop_figures own = {
            .sent = MAX(hop->sent - hop->untold, hop->received),
            .received = hop->received,
            .address = text_of(&hop->branches[0]),
            .varies = hop->branch_count > 1,
            .rationed = sends_errors && ration_fits_answers(search, i),
        };
        own.least_s = quantile(hop->rtts_s, hop->received, 0);
        own.median_s = quantile(hop->rtts_s, hop->received, 0.5);
        own.most_s = quantile(hop->rtts_s, hop->received, 1);
        json_t *row = add_hop(figures, &own);
        for (size_t b = 0; own.varies && b < hop->branch_count; b++)
            add_branch(row, text_of(&hop->branches[b]).text, hop->branches[b].received,
                       nanos_to_seconds(hop->branches[b].least_rtt));
    }
    set_ending(figures, end_names[search->end], tracer->source_port);
}

static bool copy_branch(struct session *session, const json_t *branch, json_t *hop)
{
    struct fields fields = {branch, NULL};
    int64_t received = field_integer(&fields, "received", 1, ROUTE_MOST_PROBES);
    double least = field_number(&fields, "rtt_min_s", 0, LONGEST_RTT_S);
    struct address_text address;
    field_text(&fields, "address", address.text, sizeof address.text);
    if (!address_is_valid(address.text))
        fields.bad = "address";
    if (!session_check(session, &fields))
        return false;
    add_branch(hop, address.text, received, least);
    return true;
}

static bool copy_hop(struct session *session, const json_t *hop, json_t *figures)
{
    struct fields fields = {hop, NULL};
    struct hop_figures own = {.sent = field_integer(&fields, "sent", 0, ROUTE_MOST_PROBES)};
    own.received = field_integer(&fields, "received", 0, own.sent);
    own.least_s = field_number_or_nan(&fields, "rtt_min_s", 0, LONGEST_RTT_S);
    own.median_s = field_number_or_nan(&fields, "rtt_median_s", 0, LONGEST_RTT_S);
    own.most_s = field_number_or_nan(&fields, "rtt_max_s", 0, LONGEST_RTT_S);
    own.varies = field_flag(&fields, "varies");
    own.rationed = field_flag(&fields, "rationed");
    const json_t *branches = record_get(hop, KEY_BRANCHES)
                                 ? field_array(&fields, "branches", ROUTE_MOST_BRANCHES)
                                 : NULL;
    field_text(&fields, "address", own.address.text, sizeof own.address.text);
    if (own.received > 0 && !address_is_valid(own.address.text))
        fields.bad = "address";
    if (!session_check(session, &fields))
        return false;
    json_t *row = add_hop(figures, &own);
    json_each (i, branch, branches)
        if (!copy_branch(session, branch, row))
            return false;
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

static void add_loop(json_t *record, enum direction direction, const json_t *hops)
{
    size_t length = json_array_size(hops);
    const char *address = record_text(json_array_get(hops, length - 1), KEY_ADDRESS);
    if (!address)
        return;
    size_t first = 0;
    while (!record_text_is(json_array_get(hops, first), KEY_ADDRESS, address))
        first++;
    json_t *finding = record_add_finding(record, FINDING_ROUTING_LOOP, direction,
                                         "The route loops: hop %zu is %s again, as at hop %zu, and "
                                         "packets circle until they expire.",
                                         length, address, first + 1);
    record_set_count(finding, KEY_HOP, (int64_t)length);
    record_set_text(finding, KEY_ADDRESS, address);
    finding_set_remedy(
        finding, "Ask the operators of hops %zu to %zu to check their routes to %s.", first + 1,
        length,
        record_text_or(record, direction == FORWARD ? KEY_TARGET_ADDRESS : KEY_SOURCE_ADDRESS,
                       "the target"));
}

void route_add_findings(json_t *record)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        const json_t *figures = record_figures(record, direction);
        if (record_text_is(figures, METRIC_ROUTE_END, end_names[ROUTE_LOOP]))
            add_loop(record, direction, record_get(figures, KEY_HOPS));
    }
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
