#include "probes/tcp/exchange.h"

#include "probes/tcp/peer_figures.h"
#include "probes/tcp/rows.h"
#include "probes/tcp/storage.h"
#include "probes/tcp/transfer.h"
#include "session/links.h"

struct exchange {
    struct transfer transfer;
    struct storage storage;
    bool complete;                       /* `out` has finished */
    bool peer_complete;                  /* `in` has finished */
    size_t results_due;                  /* from the server */
    struct paired_rows rows[DIRECTIONS]; /* in the client */
};

static bool start(struct exchange *test, json_t *record)
{
    struct transfer *transfer = &test->transfer;
    struct session *session = transfer->session;
    test->results_due = record ? transfer->ways : 0;
    test->peer_complete = !transfer->in.measured;
    transfer->disk = test->storage.disk;
    const struct tcp_options *options = transfer->options;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        test->rows[direction] = (struct paired_rows){
            .interval_s = nanos_to_seconds(options->interval),
            .planned_end_s = options->time ? nanos_to_seconds(options->omit + options->time) : 0};
    if (!links_open(session, LINK_TCP, transfer->links, transfer_tune_link, transfer))
        return false;
    if (record && session_measure_idle_rtt(session, UDP_OPTIONAL, record))
        transfer->latency = loaded_latency_new(session);
    if (has_failed(&session->failure) || !links_await(session, LINK_TCP))
        return false;
    int fds[LINKS_MAX];
    for (size_t i = 0; i < transfer->links; i++)
        fds[i] = links_fd(session, LINK_TCP, i);
    return transfer_start(transfer, fds);
}

static void pass_rows_on(struct exchange *test, struct way *way, bool is_over)
{
    /* Until then the inbound figures are the receiver's. */
    bool has_total = is_over || way == &test->transfer.out;
    double total = has_total ? record_number(way->figures, METRIC_BYTES) : NAN;
    for (json_t *row; (row = paired_rows_take(&test->rows[way->direction], total, is_over));)
        transfer_add_row(&test->transfer, way, row);
}

/* Takes over `row`, which is this end's own and may be NULL. */
static void publish_row(struct exchange *test, struct way *way, json_t *row)
{
    struct session *session = test->transfer.session;
    bool sends = way == &test->transfer.out;
    if (session->is_client)
        paired_rows_put(&test->rows[way->direction], sends ? ROW_OF_SENDER : ROW_OF_RECEIVER, row);
    else if (row)
        session_send(session, sends ? "tcp-interval" : "tcp-arrivals", row);
}

static void finish_way(struct exchange *test, struct way *way, bool broke_off)
{
    struct transfer *transfer = &test->transfer;
    struct session *session = transfer->session;
    if (!way->flow.bulk)
        return;
    publish_row(test, way, flow_last_row(&way->flow));
    transfer_count(transfer, way);
    way->figures = flow_finish(&way->flow, broke_off);
    for (size_t i = 0; i < (size_t)transfer->options->streams; i++)
        links_close(session, LINK_TCP, way->first_link + i);
    if (broke_off)
        return;
    if (!session->is_client)
        session_send(session, way == &transfer->out ? "tcp-sent" : "tcp-received",
                     json_copy(way->figures));
    else if (way == &transfer->out)
        session_send(session, "tcp-sent", json_object());
}

/* Samples once more, so that the receiver counts all that came before the sender's report. */
static void finish_receiving(struct exchange *test)
{
    struct transfer *transfer = &test->transfer;
    bool is_stored = storage_drain(&test->storage, transfer->session);
    if (transfer->in.flow.bulk)
        publish_row(test, &transfer->in, flow_advance(&transfer->in.flow));
    finish_way(test, &transfer->in, !is_stored);
    test->peer_complete = true;
}

/* As with the rows, only the receiver can tell a peak from acknowledgements that came together. */
static void take_peak(json_t *sender, const json_t *receiver)
{
    double peak = record_number(receiver, METRIC_PEAK_BPS);
    if (peak > 0 && record_get(sender, METRIC_PEAK_BPS))
        record_set(sender, METRIC_PEAK_BPS,
                   fmax(peak, record_number(sender, METRIC_THROUGHPUT_BPS)));
}

/* The sender's figures stand; the receiver adds those of its host. */
static void take_result(struct exchange *test, struct way *way)
{
    struct transfer *transfer = &test->transfer;
    struct fields fields = {.object = session_message(transfer->session)};
    json_t *theirs = peer_figures(&fields, (size_t)transfer->options->streams);
    if (session_check(transfer->session, &fields)) {
        json_t *sender = way == &transfer->in ? theirs : way->figures;
        json_t *receiver = way == &transfer->in ? way->figures : theirs;
        json_t *host = record_get(receiver, KEY_RECEIVER);
        if (host && record_get(sender, METRIC_BYTES))
            record_set_json(sender, KEY_RECEIVER, json_incref(host));
        take_peak(sender, receiver);
        way->figures = sender;
        theirs = receiver;
    }
    json_decref(theirs);
    pass_rows_on(test, way, true);
    way->measured = false;
    test->results_due--;
}

static void take_row(struct exchange *test, enum direction direction, enum row_source source)
{
    struct transfer *transfer = &test->transfer;
    struct fields fields = {.object = session_message(transfer->session)};
    json_t *row = peer_row(&fields);
    if (session_check(transfer->session, &fields))
        paired_rows_put(&test->rows[direction], source, row);
    else
        json_decref(row);
}

static void take_message(struct exchange *test)
{
    struct transfer *transfer = &test->transfer;
    const struct session *session = transfer->session;
    if (session_message_is(session, "tcp-complete")) {
        test->peer_complete = true;
    } else if (session_message_is(session, "tcp-sent") && transfer->in.flow.bulk) {
        finish_receiving(test);
        if (session->is_client)
            take_result(test, &transfer->in);
    } else if (!session->is_client) {
        return;
    } else if (session_message_is(session, "tcp-interval") && transfer->in.flow.bulk) {
        take_row(test, REVERSE, ROW_OF_SENDER);
    } else if (session_message_is(session, "tcp-arrivals") && transfer->out.measured) {
        take_row(test, FORWARD, ROW_OF_RECEIVER);
    } else if (session_message_is(session, "tcp-received") && transfer->out.measured &&
               !transfer->out.flow.bulk) {
        take_result(test, &transfer->out);
    }
}

/* With both directions, a quick test keeps each loaded until the other has settled too. */
static void stop_if_complete(struct exchange *test)
{
    struct transfer *transfer = &test->transfer;
    if (!transfer->out.flow.bulk || transfer->broken || !flow_is_complete(&transfer->out.flow))
        return;
    bool waits = tcp_is_quick(transfer->options) && !test->peer_complete &&
                 meter_latest(transfer->out.flow.meter)->time < transfer->out.flow.patience;
    if (!waits)
        finish_way(test, &transfer->out, false);
    else if (!test->complete)
        session_send(transfer->session, "tcp-complete", json_object());
    test->complete = true;
}

static void follow(struct exchange *test)
{
    struct transfer *transfer = &test->transfer;
    struct session *session = transfer->session;
    while (transfer->out.flow.bulk || transfer->in.flow.bulk || test->results_due) {
        nanos deadline = transfer_due(transfer);
        enum wake wake = session_wait(session, NULL, 0, deadline);
        if (wake == WAKE_OVER)
            return;
        if (wake == WAKE_MESSAGE)
            take_message(test);
        publish_row(test, &transfer->out, transfer_sample(transfer, &transfer->out));
        publish_row(test, &transfer->in, transfer_sample(transfer, &transfer->in));
        stop_if_complete(test);
        pass_rows_on(test, &transfer->out, false);
        pass_rows_on(test, &transfer->in, false);
        if (!storage_check(&test->storage, session) || has_failed(&session->failure))
            return;
    }
}

void tcp_exchange(struct session *session, const void *options, json_t *record)
{
    struct exchange test = {0};
    struct transfer *transfer = &test.transfer;
    bool has_storage = storage_open(&test.storage, session, options);
    if (transfer_init(transfer, session, &test.storage.options) && has_storage &&
        start(&test, record))
        follow(&test);
    struct way *ways[] = {&transfer->out, &transfer->in};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        finish_way(&test, ways[i], true);
        pass_rows_on(&test, ways[i], true);
        paired_rows_free(&test.rows[ways[i]->direction]);
    }
    transfer_finish(transfer, record);
    disk_close(test.storage.disk);
}
