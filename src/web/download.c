#include "web/download.h"

#include "base/units.h"
#include "probes/tcp/rules/buffer.h"
#include "probes/tcp/transfer.h"
#include "web/request.h"
#include "web/rules.h"

#include <netinet/tcp.h>

/* Up to a quarter of this can have arrived before the clock starts. */
enum { LEAST_FILE_BYTES = 512 << 10 };

struct download {
    struct site *site;
    struct transfer transfer;
    struct request requests[BULK_STREAMS_MAX];
    int fds[BULK_STREAMS_MAX];
    size_t count;
};

static bool open_streams(struct download *download)
{
    struct site *site = download->site;
    struct session *session = site->session;
    while (download->count < download->transfer.links) {
        size_t index = download->count;
        int fd = session_dial_again(session, &(struct dialing){SOCK_STREAM, transfer_tune_link,
                                                               &download->transfer, index});
        if (fd < 0)
            return false;
        download->fds[download->count++] = fd;
        if (!request_send(&download->requests[index], session, &site->url, fd))
            return false;
        if (download->requests[index].redirect)
            return failure_set(&session->failure, CAUSE_HTTP,
                               "%.200s sent the file once, and now redirects", site->url.shown);
    }
    return true;
}

/* With the headers and TLS's framing, so a little more than the body. */
static double received(const struct download *download, size_t stream)
{
    struct tcp_reading reading;
    return tcp_read(download->fds[stream], &reading) ? (double)reading.bytes_received : 0;
}

/* The first stream whose file is over or whose connection is; `count` if there is none. */
static size_t first_ended(const struct download *download)
{
    size_t i = 0;
    for (; i < download->count; i++) {
        struct pollfd closed = {.fd = download->fds[i], .events = POLLRDHUP};
        int64_t length = download->requests[i].length;
        if (poll(&closed, 1, 0) > 0 || (length >= 0 && received(download, i) >= (double)length))
            break;
    }
    return i;
}

static bool is_running(const struct download *download)
{
    return first_ended(download) == download->count;
}

/* Returns the size of the file if that ended the transfer, and otherwise NAN. */
static double follow(struct download *download)
{
    struct transfer *transfer = &download->transfer;
    struct session *session = transfer->session;
    struct way *way = &transfer->in;
    bool running = true;
    while (running && !flow_is_complete(&way->flow) &&
           session_poll(session, NULL, 0, transfer_due(transfer)) != WAKE_OVER) {
        running = is_running(download);
        transfer_add_row(transfer, way, transfer_sample(transfer, way));
    }
    if (running || flow_is_complete(&way->flow))
        return NAN;
    size_t stream = first_ended(download);
    double got = received(download, stream), length = (double)download->requests[stream].length;
    if (got >= length)
        return length >= 0 ? length : got;
    failure_set(&session->failure, CAUSE_CLOSED, "%s closed the connection after %s of %s",
                session->peer_name, size_phrase(got).text, size_phrase(length).text);
    return NAN;
}

/* The window that the kernel offers to a reader that keeps up. */
static double offered_window(int fd)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length))
        return NAN;
    return fmin(info.tcpi_rcv_ssthresh,
                info.tcpi_options & TCPI_OPT_WSCALE ? TCP_WINDOW_MOST : UNSCALED_WINDOW_BYTES);
}

static void finish_flow(struct download *download, bool ended)
{
    struct transfer *transfer = &download->transfer;
    struct way *way = &transfer->in;
    double window = 0;
    for (size_t i = 0; i < download->count; i++)
        window += offered_window(download->fds[i]);
    nanos least_rtt = meter_latest(way->flow.meter)->min_rtt;
    transfer_add_row(transfer, way, flow_last_row(&way->flow));
    way->figures = flow_finish(&way->flow, ended || has_failed(&transfer->session->failure));
    if (!record_get(way->figures, METRIC_BYTES))
        return;
    record_set(way->figures, METRIC_RECEIVE_WINDOW_BYTES, window);
    record_set(way->figures, METRIC_RTT_MIN_S, nanos_to_seconds(least_rtt));
}

/* A receiver's own RTT includes the pauses of a slow server, so it cannot show a queue. The
 * download therefore goes on for a moment, beside handshakes. Returns the loaded trace, or NULL. */
static json_t *probe_under_load(struct download *download, const json_t *record)
{
    struct site *site = download->site;
    json_t *figures = download->transfer.in.figures, *trace = NULL;
    const struct bulk_plan plan = {.fds = download->fds, .count = download->count, .cpu = -1};
    struct bulk *bulk = bulk_start(&plan, &site->session->failure);
    if (!bulk)
        return NULL;
    json_t *loaded = site_time_handshakes(site);
    if (is_running(download) && record_get(loaded, METRIC_IDLE_RTT_MEDIAN_S)) {
        record_set(figures, METRIC_LOADED_RTT_S, record_number(loaded, METRIC_IDLE_RTT_MEDIAN_S));
        record_set(figures, METRIC_LOADED_RTT_P95_S, record_number(loaded, METRIC_IDLE_RTT_P95_S));
        record_set(figures, METRIC_LOADED_PROBES, record_number(loaded, METRIC_IDLE_RTT_SENT));
        record_set(figures, METRIC_LOADED_LOSS_RATIO,
                   record_number(loaded, METRIC_IDLE_RTT_LOSS_RATIO));
    }
    if (record_get(record, KEY_FORWARD_HOPS) && web_queue_stands(record, loaded))
        trace = site_trace(site, false);
    if (!is_running(download)) {
        json_decref(trace);
        trace = NULL;
    }
    json_decref(loaded);
    bulk_stop(bulk);
    return trace;
}

static bool is_long_enough(struct download *download, double file_bytes)
{
    return !(file_bytes >= 0 && file_bytes < LEAST_FILE_BYTES) ||
           failure_set(&download->site->session->failure, CAUSE_NO_DATA,
                       "%.200s has only %s, too little for a rate; choose a file that takes ten "
                       "seconds or more to download",
                       download->site->url.shown, size_phrase(file_bytes).text);
}

void download_measure(struct site *site, const struct tcp_options *options, json_t *record)
{
    struct session *session = site->session;
    struct download download = {.site = site};
    struct transfer *transfer = &download.transfer;
    struct web_evidence evidence = {.streams = (size_t)options->streams, .file_bytes = NAN};
    json_t *trace = NULL;
    session_report_progress(session, "downloading from %s", session->peer_name);
    if (transfer_init(transfer, session, options) && open_streams(&download) &&
        is_long_enough(&download, (double)download.requests[0].length) &&
        transfer_start(transfer, download.fds)) {
        evidence.file_bytes = follow(&download);
        finish_flow(&download, !isnan(evidence.file_bytes));
        if (!is_long_enough(&download, evidence.file_bytes))
            json_object_clear(transfer->in.figures);
        if (!has_failed(&session->failure) && !options->bytes && is_running(&download))
            trace = probe_under_load(&download, record);
    }
    for (size_t i = 0; i < download.count; i++)
        request_close(&download.requests[i]);

    json_t *figures = transfer->in.figures;
    if (record_get(figures, METRIC_BYTES)) {
        json_object_update(figures, transfer->in.rows);
        record_set_json(record, KEY_REVERSE, json_incref(figures));
        evidence.loaded_trace = trace;
        evidence.broke_off = has_failed(&session->failure);
        diagnose_download(record, &evidence);
    } else {
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "the download from %s ended before it could be timed", session->peer_name);
    }
    transfer_finish(transfer, NULL);
    json_decref(trace);
}
