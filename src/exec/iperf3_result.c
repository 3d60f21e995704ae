#include "exec/iperf3_result.h"

#include "net/address.h"
#include "session/dial.h"

#include <stdio.h>
#include <string.h>

/* NAN unless it is a number that a count or a rate can be. */
static double amount(const json_t *object, const char *path)
{
    double value = json_number_at(object, path);
    return value >= 0 && value < 0x1p62 ? value : NAN;
}

static void set_count(json_t *object, enum key key, double count)
{
    if (count >= 0)
        record_set_count(object, key, (int64_t)count);
}

/* NAN unless it is seconds since 1970 that a record can hold. */
static double start_time(const json_t *start)
{
    double time_s = amount(start, "timestamp.timesecs");
    return time_s < 9e9 ? time_s : NAN;
}

bool iperf3_is_of_run(const json_t *run, const json_t *document)
{
    const char *event = record_text(document, KEY_EVENT);
    if (!record_get(run, KEY_EVENT))
        return json_object_size(run) == 0;
    if (event)
        return strcmp(event, "start") != 0 &&
               (!json_at(run, "end") || !json_object_get(run, event));
    /* --json-stream-full-output prints the whole result after its events. */
    const json_t *time = json_at(document, "start.timestamp");
    return time
               ? json_number_at(run, "start.timestamp.timesecs") == json_number_at(time, "timesecs")
               : !json_at(run, "start.timestamp");
}

/* Gives events the shape of a whole result, with a mark that they were events. */
void iperf3_add_to_run(json_t *run, json_t *document)
{
    const char *event = record_text(document, KEY_EVENT);
    if (event) {
        json_object_set(run, event, json_at(document, "data"));
        record_set_flag(run, KEY_EVENT, true);
    } else {
        json_object_clear(run);
        json_object_update(run, document);
    }
}

static bool is_from_server(const json_t *start)
{
    return json_at(start, "accepted_connection");
}

static void read_ends(const json_t *start, bool was_saved, json_t *record)
{
    const char *ends[] = {json_text_at(start, "connected.0.local_host"),
                          json_text_at(start, "connected.0.remote_host")};
    const char *client = ends[is_from_server(start)];
    const char *server = ends[!is_from_server(start)];
    union address source;
    union address target;
    if (client && server && address_parse(client, &source) && address_parse(server, &target))
        record_set_addresses(record, &source, &target);
    if (!record_get(record, KEY_TARGET))
        record_set_text(record, KEY_TARGET, json_text_or(start, "connecting_to.host", server));
    if (!was_saved && !is_from_server(start))
        return;
    /* It may have been measured anywhere, and long ago. */
    record_set_text(record, KEY_SOURCE, client);
    json_object_del(record, "source_kernel");
    if (!isnan(start_time(start)))
        record_set_time(record, KEY_TIME, (nanos)start_time(start) * SECOND);
}

/* Of -n or -k; not above 0 for a test that ends by time. */
static double size_limit(const json_t *test)
{
    return fmax(amount(test, "bytes"), amount(test, "blocks") * amount(test, "blksize"));
}

static void read_options(const json_t *test, bool is_udp, bool is_bidir, json_t *record)
{
    json_t *options = record_object(record, KEY_OPTIONS);
    record_set_text(record, KEY_OPTIONS_PROTOCOL, json_text_at(test, "protocol"));
    set_count(options, METRIC_STREAMS, amount(test, "num_streams"));
    if (size_limit(test) > 0)
        record_set(record, KEY_OPTIONS_BYTES, size_limit(test));
    if (is_udp)
        record_set(options, KEY_RATE_BPS, amount(test, "target_bitrate"));
    if (is_bidir || amount(test, "reverse") > 0)
        record_set_flag(record, is_bidir ? KEY_OPTIONS_BIDIR : KEY_OPTIONS_REVERSE, true);
}

static const json_t *sum_of(const json_t *end, const char *kind, const char *suffix)
{
    char key[48];
    snprintf(key, sizeof key, "%s%s", kind, suffix);
    return json_at(end, key);
}

static void read_udp(const json_t *end, const char *suffix, json_t *figures)
{
    const json_t *received = sum_of(end, "sum_received", suffix);
    const json_t *sum = received ? received : sum_of(end, "sum", suffix);
    double sent = amount(sum, "packets");
    double lost = amount(sum, "lost_packets");
    if (!(lost <= sent))
        return;
    /* Older versions have one sum, whose rate and bytes are the sender's. */
    if (received) {
        record_set(figures, METRIC_THROUGHPUT_BPS, amount(sum, "bits_per_second"));
        record_set(figures, METRIC_BYTES, amount(sum, "bytes"));
    }
    record_set(figures, METRIC_DURATION_S, amount(sum, "seconds"));
    /* The receiver counts up to the last packet that it saw. */
    if (sent == 0)
        return;
    set_count(figures, METRIC_SENT, sent);
    set_count(figures, METRIC_RECEIVED, sent - lost);
    set_count(figures, METRIC_LOST, lost);
    record_set(figures, METRIC_LOSS_RATIO, lost / sent);
    record_set(figures, METRIC_JITTER_S, amount(sum, "jitter_ms") / 1e3);
}

static void read_tcp(const json_t *end, const char *suffix, json_t *figures)
{
    const json_t *received = sum_of(end, "sum_received", suffix);
    if (isnan(amount(received, "bits_per_second")))
        return;
    record_set(figures, METRIC_THROUGHPUT_BPS, amount(received, "bits_per_second"));
    record_set(figures, METRIC_BYTES, amount(received, "bytes"));
    record_set(figures, METRIC_DURATION_S, amount(received, "seconds"));
    set_count(figures, METRIC_RETRANSMITS, amount(sum_of(end, "sum_sent", suffix), "retransmits"));
}

static bool read_figures(const json_t *result, json_t *record, struct failure *failure)
{
    const json_t *test = json_at(result, "start.test_start");
    const json_t *end = json_at(result, "end");
    bool is_udp = json_text_is(test, "protocol", "UDP");
    bool is_bidir = json_at(end, "sum_bidir_reverse") || json_at(end, "sum_sent_bidir_reverse");
    double connections = (double)json_array_size(json_at(result, "start.connected"));
    if (!is_bidir && connections == 2 * amount(test, "num_streams"))
        return failure_set(failure, CAUSE_INPUT,
                           "this iperf3 gives both directions of --bidir the same keys; upgrade "
                           "it, or run one direction at a time");
    read_options(test, is_udp, is_bidir, record);

    /* A server prints before it has heard what its client received. */
    bool is_server = is_from_server(json_at(result, "start"));
    bool is_reverse = amount(test, "reverse") > 0;
    double received = amount(end, "sum_received.bytes");
    if (is_server && is_reverse && !(received > 0))
        return failure_set(failure, CAUSE_INPUT,
                           "this is the JSON of an iperf3 server that was sending, and lacks what "
                           "arrived; give the client's");
    bool is_brief = amount(end, "sum_received.seconds") < 1;
    if (is_brief && amount(end, "sum_received.packets") == 1)
        return failure_set(failure, CAUSE_NO_DATA,
                           "iperf3's test was too short to have a rate: it was a single datagram");
    if (received == 0 && (size_limit(test) > 0 || is_brief))
        return failure_set(failure, CAUSE_NO_DATA,
                           "iperf3's test was too short to have a rate: it ended before any data "
                           "was counted");
    json_t *figures = record_make_figures(record, is_reverse ? REVERSE : FORWARD);
    (is_udp ? read_udp : read_tcp)(end, "", figures);
    if (json_object_size(figures) == 0)
        return failure_set(
            failure, CAUSE_INPUT,
            "iperf3's result is cut off or damaged: it has no totals as numbers under \"end\"");
    if (is_bidir && !is_server)
        (is_udp ? read_udp : read_tcp)(end, "_bidir_reverse", record_object(record, KEY_REVERSE));
    if (is_bidir)
        return true;
    record_set(figures,
               is_reverse != is_server ? METRIC_RECEIVER_CPU_RATIO : METRIC_SENDER_CPU_RATIO,
               amount(end, "cpu_utilization_percent.host_total") / 100);
    if (!is_server)
        record_set(figures, is_reverse ? METRIC_SENDER_CPU_RATIO : METRIC_RECEIVER_CPU_RATIO,
                   amount(end, "cpu_utilization_percent.remote_total") / 100);
    return true;
}

bool iperf3_read_result(const json_t *run, bool was_saved, json_t *record, struct failure *failure)
{
    read_ends(json_at(run, "start"), was_saved, record);
    if (record_text(run, KEY_ERROR))
        return failure_set(failure, CAUSE_COMMAND, "iperf3: %s", record_text(run, KEY_ERROR));
    if (!json_at(run, "start.test_start"))
        return failure_set(failure, CAUSE_INPUT,
                           "this is not what iperf3 --json prints: it has no start.test_start");
    if (was_saved && isnan(start_time(json_at(run, "start"))))
        return failure_set(failure, CAUSE_INPUT,
                           "start.timestamp.timesecs is not a number of seconds since 1970");
    return read_figures(run, record, failure);
}

bool iperf3_read_documents(const json_t *documents, bool was_saved, json_t *record,
                           struct failure *failure)
{
    json_t *run = json_object();
    json_each (index, document, documents) {
        if (!iperf3_is_of_run(run, document))
            failure_set(failure, CAUSE_INPUT, "there are several results; a record takes one");
        iperf3_add_to_run(run, document);
    }
    bool is_read = !has_failed(failure) && iperf3_read_result(run, was_saved, record, failure);
    json_decref(run);
    return is_read;
}
