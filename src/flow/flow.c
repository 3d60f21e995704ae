#include "flow/flow.h"

#include "probes/tcp/rules/policer.h"
#include "record/findings.h"
#include "wire/fields.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

/* n packets span n - 1 gaps, so fewer than this overstate the rate by more than a tenth. */
enum { RATE_PACKETS = 10 };

void flow_side_add(struct flow_side *sum, const struct flow_side *more)
{
    if (more->bytes > 0) {
        sum->first = sum->bytes > 0 ? MIN(sum->first, more->first) : more->first;
        sum->last = sum->bytes > 0 ? MAX(sum->last, more->last) : more->last;
    }
    /* Input can claim any count; these leave room for the sum of two directions. */
    sum->bytes = MIN(sum->bytes + more->bytes, INT64_MAX / 4);
    sum->packets = MIN(sum->packets + more->packets, INT64_MAX / 4);
    sum->retransmits += more->retransmits;
    sum->reordered += more->reordered;
    sum->duplicates += more->duplicates;
    sum->missed_bytes += more->missed_bytes;
}

void flow_turn(struct flow *flow)
{
    struct flow turned = *flow;
    for (int i = 0; i < DIRECTIONS; i++) {
        turned.key.ends[i] = flow->key.ends[1 - i];
        turned.sides[i] = flow->sides[1 - i];
    }
    *flow = turned;
}

double flow_throughput(const struct flow *flow, enum direction direction)
{
    const struct flow_side *side = &flow->sides[direction];
    /* Exporters count whole milliseconds at best. */
    nanos shortest = flow->origin == FROM_EXPORT ? 100 * MILLISECOND : MILLISECOND;
    if (side->last - side->first < shortest || side->packets < RATE_PACKETS ||
        flow->was_exported_twice)
        return NAN;
    return 8 * (double)side->bytes / nanos_to_seconds(side->last - side->first);
}

static bool is_ipv4(const struct endpoint *endpoint)
{
    struct endpoint mapped;
    endpoint_set_ipv4(&mapped, endpoint->address + 12);
    return memcmp(mapped.address, endpoint->address, sizeof mapped.address) == 0;
}

struct endpoint_text endpoint_address_text(const struct endpoint *endpoint)
{
    struct endpoint_text result = {""};
    bool short_form = is_ipv4(endpoint);
    inet_ntop(short_form ? AF_INET : AF_INET6, endpoint->address + (short_form ? 12 : 0),
              result.text, sizeof result.text);
    return result;
}

static void set_id(json_t *record, const struct flow *flow)
{
    const int64_t facts[] = {flow->first, flow->last, flow_bytes(flow), flow->streams};
    uint8_t id[16];
    crypto_generichash(id, sizeof id, (const uint8_t *)facts, sizeof facts,
                       (const uint8_t *)&flow->key, sizeof flow->key);
    record_set_json(record, KEY_ID, json_from_bytes(id, sizeof id));
}

static void set_ends(json_t *record, const struct flow *flow)
{
    const struct endpoint *ends = flow->key.ends;
    record_set_text(record, KEY_SOURCE, endpoint_address_text(&ends[0]).text);
    record_set_text(record, KEY_TARGET, endpoint_address_text(&ends[1]).text);
    record_set_text(record, KEY_SOURCE_ADDRESS, record_text(record, KEY_SOURCE));
    record_set_text(record, KEY_TARGET_ADDRESS, record_text(record, KEY_TARGET));
    record_set_text(record, KEY_FAMILY, is_ipv4(&ends[0]) ? "ipv4" : "ipv6");
    if (flow->streams == 1)
        record_set_count(record, KEY_SOURCE_PORT, ends[0].port);
    record_set_count(record, METRIC_TARGET_PORT, ends[1].port);
    record_set_text(record, KEY_INITIATOR, flow->saw_open ? "seen" : "guessed");
    if (flow->origin == FROM_CAPTURE && flow->key.place)
        record_set_count(record, KEY_VLAN, flow->key.place & 0xfff);
    if (flow->origin == FROM_CAPTURE && flow->key.place >> 12)
        record_set_count(record, KEY_OUTER_VLAN, flow->key.place >> 12 & 0xfff);
}

static void set_side(json_t *record, const struct flow *flow, enum direction direction)
{
    const struct flow_side *side = &flow->sides[direction];
    if (side->packets == 0 && side->bytes == 0)
        return;
    json_t *figures = record_make_figures(record, direction);
    record_set(figures, METRIC_THROUGHPUT_BPS, flow_throughput(flow, direction));
    record_set_count(figures, METRIC_BYTES, side->bytes);
    record_set_count(figures, METRIC_PACKETS, side->packets);
    if (side->bytes > 0)
        record_set(figures, METRIC_DURATION_S, nanos_to_seconds(side->last - side->first));
    if (flow->origin == FROM_CAPTURE)
        record_set_count(figures, METRIC_CAPTURED_TWICE, side->duplicates);
    if (flow->origin != FROM_CAPTURE || flow->key.protocol != IPPROTO_TCP)
        return;
    record_set_count(figures, METRIC_RETRANSMITS, side->retransmits);
    record_set_count(figures, METRIC_REORDERED, side->reordered);
    record_set_count(figures, METRIC_MISSED_BYTES, side->missed_bytes);
    if (side->policed_bps == 0)
        return;
    record_set(figures, METRIC_CAPACITY_BPS, side->policed_bps);
    record_set(figures, METRIC_BUCKET_BYTES, side->bucket_bytes);
    if (flow_policer_is_rough(side)) {
        record_set(figures, METRIC_CAPACITY_LOW_BPS, side->policed_bps / (1 + side->policed_error));
        record_set(figures, METRIC_CAPACITY_HIGH_BPS,
                   side->policed_bps * (1 + side->policed_error));
    }
    diagnose_policer(record, direction);
}

json_t *flow_record(const struct flow *flow)
{
    json_t *record = json_pack("{s:i, s:s}", "schema", RECORD_SCHEMA, "probe", "flow");
    set_id(record, flow);
    record_set_time(record, KEY_TIME, flow->first);
    record_set_text(record, KEY_STATUS, "ok");
    set_ends(record, flow);
    record_set(record, METRIC_ELAPSED_S, nanos_to_seconds(flow->last - flow->first));

    uint32_t protocol = flow->key.protocol;
    char number[16];
    snprintf(number, sizeof number, "%u", protocol);
    record_set_text(record, KEY_OPTIONS_PROTOCOL,
                    protocol == IPPROTO_TCP   ? "tcp"
                    : protocol == IPPROTO_UDP ? "udp"
                                              : number);
    record_set_text(record, KEY_OPTIONS_COUNTED, flow->origin == FROM_EXPORT ? "ip" : "payload");
    record_set_count(record, METRIC_STREAMS, flow->streams);
    if (flow->origin == FROM_EXPORT)
        record_set_count(record, KEY_PIECES, flow->pieces);
    if (flow->handshake_rtt > 0)
        record_set(record, METRIC_IDLE_RTT_MIN_S, nanos_to_seconds(flow->handshake_rtt));
    set_side(record, flow, FORWARD);
    set_side(record, flow, REVERSE);

    if (flow->is_sampled) {
        record_set_flag(record, KEY_SAMPLED, true);
        record_add_finding(record, FINDING_SAMPLED, DIRECTIONS,
                           "The exporter sampled packets, so the bytes are an estimate and the "
                           "transfer may have lasted longer.");
    }
    if (flow->was_exported_twice)
        finding_set_remedy(
            record_add_finding(record, FINDING_EXPORTED_TWICE, DIRECTIONS,
                               "Records of this flow cover the same time, so the bytes are "
                               "probably counted twice and the throughput is unknown."),
            "Select one exporter and interface with nfdump, and name each file once.");
    if (flow->was_evicted)
        finding_set_remedy(
            record_add_finding(
                record, FINDING_EVICTED, DIRECTIONS,
                "The flow table was full, so this may be only a part of the transfer."),
            "Raise --max-flows, or narrow the input with --filter.");
    return record;
}
