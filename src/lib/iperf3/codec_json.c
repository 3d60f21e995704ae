/* The two objects of an iperf3 test: the client's parameters, and each end's results. */
#include "iperf3/codec.h"

#include "base/json_path.h"
#include "base/macros.h"
#include "wire/fields.h"

#include <string.h>

#define MOST_EXACT 0x1p53 /* iperf3's numbers pass through a double */

static void blame(struct fields *fields, const char *key)
{
    fields->bad = fields->bad ? fields->bad : key;
}

static int64_t whole(struct fields *fields, const char *key, double min, double max)
{
    double value = field_number(fields, key, min, max);
    if (value != floor(value))
        blame(fields, key);
    return (int64_t)value;
}

static int64_t whole_or(struct fields *fields, const char *key, double min, double max,
                        int64_t absent)
{
    return json_at(fields->object, key) ? whole(fields, key, min, max) : absent;
}

static void set_unless_zero(json_t *object, const char *key, int64_t value)
{
    if (value)
        json_object_set_new(object, key, json_integer(value));
}

/* Its presence turns a flag on, whatever its value. */
static void set_flag(json_t *object, const char *key, bool is_on)
{
    if (is_on)
        json_object_set_new(object, key, json_true());
}

json_t *iperf3_parameters_encode(const struct iperf3_parameters *parameters)
{
    json_t *object =
        json_pack("{s:I, s:I, s:I, s:I}", "omit", (json_int_t)parameters->omit_s, "time",
                  (json_int_t)parameters->time_s, "parallel", (json_int_t)parameters->streams,
                  "len", (json_int_t)parameters->length);
    set_flag(object, parameters->udp ? "udp" : "tcp", true);
    set_flag(object, "reverse", parameters->reverse);
    set_flag(object, "bidirectional", parameters->bidirectional);
    set_flag(object, "nodelay", parameters->no_delay);
    set_unless_zero(object, "udp_counters_64bit", parameters->long_counters);
    set_unless_zero(object, "num", parameters->bytes);
    set_unless_zero(object, "bandwidth", llround(parameters->rate_bps));
    set_unless_zero(object, "burst", parameters->burst);
    set_unless_zero(object, "window", parameters->window);
    set_unless_zero(object, "MSS", parameters->mss);
    set_unless_zero(object, "TOS", parameters->tos);
    if (parameters->server_cpu >= 0)
        json_object_set_new(object, "server_affinity", json_integer(parameters->server_cpu));
    if (parameters->congestion[0])
        json_object_set_new(object, "congestion", json_string(parameters->congestion));
    return object;
}

static void decode_amount(struct fields *fields, struct iperf3_parameters *parameters)
{
    parameters->length =
        parameters->udp ? whole(fields, "len", IPERF3_HEADER_BYTES, 65507)
                        : whole_or(fields, "len", 1, IPERF3_BLOCK_BYTES_MAX, IPERF3_BLOCK_BYTES);
    parameters->time_s = whole_or(fields, "time", 0, IPERF3_TIME_MAX_S, 10);
    parameters->omit_s = whole_or(fields, "omit", 0, 600, 0);
    parameters->bytes = whole_or(fields, "num", 0, MOST_EXACT, 0);
    int64_t blocks = whole_or(fields, "blockcount", 0, MOST_EXACT / (double)parameters->length, 0);
    if (blocks)
        parameters->bytes = blocks * parameters->length;
}

const char *iperf3_parameters_decode(const json_t *object, struct iperf3_parameters *parameters)
{
    struct fields fields = {.object = object};
    *parameters = (struct iperf3_parameters){
        .udp = json_at(object, "udp"),
        .reverse = json_at(object, "reverse"),
        .bidirectional = json_at(object, "bidirectional"),
        .no_delay = json_at(object, "nodelay"),
        .long_counters = json_at(object, "udp_counters_64bit"),
        .other_transport = json_at(object, "sctp") || json_at(object, "mptcp"),
    };
    decode_amount(&fields, parameters);
    parameters->streams = whole_or(&fields, "parallel", 1, IPERF3_STREAMS_MAX, 1);
    parameters->burst = whole_or(&fields, "burst", 0, 1000, 0);
    parameters->window = whole_or(&fields, "window", 0, 512 << 20, 0);
    parameters->mss = whole_or(&fields, "MSS", 0, 32767, 0);
    parameters->tos = whole_or(&fields, "TOS", 0, 255, 0);
    parameters->server_cpu = whole_or(&fields, "server_affinity", -1, 1024, -1);
    double by_timer = (double)whole_or(&fields, "bandwidth", 0, MOST_EXACT, 0);
    double by_kernel = (double)whole_or(&fields, "fqrate", 0, MOST_EXACT, 0);
    parameters->rate_bps =
        by_timer > 0 && by_kernel > 0 ? fmin(by_timer, by_kernel) : fmax(by_timer, by_kernel);
    parameters->paces_segments = by_kernel > 0;
    field_text(&fields, "congestion", parameters->congestion, sizeof parameters->congestion);
    if (parameters->reverse && parameters->bidirectional)
        blame(&fields, "reverse");
    return fields.bad;
}

/* Streams are numbered 1, 3, 4, 5 and so on. */
static json_t *encode_stream(const struct iperf3_stream_result *stream, size_t index)
{
    json_t *object = json_pack(
        "{s:i, s:I, s:I, s:f, s:I, s:I, s:I, s:I}", "id", index ? (int)index + 2 : 1, "bytes",
        (json_int_t)stream->bytes, "retransmits", (json_int_t)stream->retransmits, "jitter",
        isfinite(stream->jitter_s) ? stream->jitter_s : 0, "errors", (json_int_t)stream->lost,
        "packets", (json_int_t)stream->packets, "omitted_errors", (json_int_t)stream->omitted_lost,
        "omitted_packets", (json_int_t)stream->omitted_packets);
    if (isfinite(stream->seconds)) {
        json_object_set_new(object, "start_time", json_integer(0));
        json_object_set_new(object, "end_time", json_real(stream->seconds));
    }
    return object;
}

json_t *iperf3_results_encode(const struct iperf3_results *results)
{
    json_t *streams = json_array();
    int has_retransmits = results->sent_any ? 0 : -1;
    for (size_t i = 0; i < results->count; i++) {
        json_array_append_new(streams, encode_stream(&results->streams[i], i));
        if (results->streams[i].retransmits >= 0)
            has_retransmits = 1;
    }
    /* The split into user and system time is required, though not measured. */
    json_t *object = json_pack("{s:f, s:i, s:i, s:i, s:o}", "cpu_util_total",
                               100 * results->cpu_ratio, "cpu_util_user", 0, "cpu_util_system", 0,
                               "sender_has_retransmits", has_retransmits, "streams", streams);
    if (results->congestion[0])
        json_object_set_new(object, "congestion_used", json_string(results->congestion));
    return object;
}

static struct iperf3_stream_result decode_stream(struct fields *fields, bool has_retransmits)
{
    struct iperf3_stream_result stream = {.retransmits = -1};
    stream.bytes = whole(fields, "bytes", 0, MOST_EXACT);
    stream.packets = whole(fields, "packets", 0, MOST_EXACT);
    stream.lost = whole(fields, "errors", 0, (double)stream.packets);
    stream.omitted_packets = whole_or(fields, "omitted_packets", 0, MOST_EXACT, 0);
    stream.omitted_lost = whole_or(fields, "omitted_errors", -1, MOST_EXACT, 0);
    stream.jitter_s = field_number(fields, "jitter", 0, 1e10);
    stream.seconds = field_number_or_nan(fields, "end_time", 0, 1e9);
    /* Some versions write -1 as an unsigned number. */
    double retransmits = field_number(fields, "retransmits", -1, 0x1p64);
    if (has_retransmits && retransmits <= MOST_EXACT)
        stream.retransmits = (int64_t)retransmits;
    return stream;
}

const char *iperf3_results_decode(const json_t *object, size_t count,
                                  struct iperf3_results *results)
{
    struct fields fields = {.object = object};
    memset(results, 0, sizeof *results);
    double has_retransmits = field_number(&fields, "sender_has_retransmits", -1, 0x1p64);
    results->sent_any = has_retransmits == 0 || has_retransmits == 1;
    field_text(&fields, "congestion_used", results->congestion, sizeof results->congestion);
    const json_t *streams = field_array(&fields, "streams", COUNT_OF(results->streams));
    if (json_array_size(streams) != count)
        blame(&fields, "streams");

    bool seen[COUNT_OF(results->streams)] = {false};
    for (size_t i = 0; i < count && !fields.bad; i++) {
        fields.object = json_array_get(streams, i);
        int64_t id = whole(&fields, "id", 1, (double)count + 1);
        size_t index = id == 1 ? 0 : (size_t)id - 2;
        if (id == 2 || seen[index])
            blame(&fields, "id");
        seen[index] = true;
        results->streams[index] = decode_stream(&fields, has_retransmits == 1);
    }
    results->count = fields.bad ? 0 : count;
    return fields.bad;
}
