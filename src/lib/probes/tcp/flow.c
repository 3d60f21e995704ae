#include "probes/tcp/flow.h"

#include "net/clock.h"
#include "net/sysctl.h"
#include "probes/tcp/storage.h"

bool flow_start(struct flow *flow, const struct flow_setup *setup, struct failure *failure)
{
    const struct tcp_options *options = setup->options;
    const struct bulk_plan plan = {
        .fds = setup->fds,
        .count = (size_t)options->streams,
        .total_bytes = (uint64_t)options->bytes,
        .call_bytes = (size_t)options->length,
        .rate_bps = options->tuning.rate_bps,
        .burst_bytes = (uint64_t)options->tuning.burst_bytes,
        .disk = setup->disk,
        .cpu = setup->cpu,
        .sends = setup->sends,
        /* Spliced pieces are not merged, so small ones would make packets of a few bytes. */
        .copies = options->copy || tcp_has_small_writes(options),
    };
    struct tcp_handshake handshake = tcp_handshake_read(plan.fds[0], setup->accepted);
    /* The end that accepts sets --mss only after the handshake. */
    if (options->tuning.mss)
        handshake.negotiated.mss_bytes = NAN;
    struct interface_drops drops = interface_drops(setup->peer, setup->origin);
    int incoming_cpu = socket_get(plan.fds[0], SOL_SOCKET, SO_INCOMING_CPU);
    struct meter *meter = meter_new(plan.fds, plan.count, plan.sends, failure);
    struct bulk *bulk = meter ? bulk_start(&plan, failure) : NULL;
    if (!bulk) {
        meter_free(meter);
        return false;
    }
    *flow = (struct flow){
        .options = options,
        .bulk = bulk,
        .meter = meter,
        .disk = setup->disk,
        .origin = bulk_started_at(bulk),
        .patience = options->patience ? options->patience : plateau_patience(setup->idle_rtt),
        .next_row = options->interval ? options->interval : NEVER,
        .watcher_at_start = cpu_thread_times(),
        .host_at_start = cpu_host_times(),
        .incoming_cpu = incoming_cpu,
        .interrupts_at_start = cpu_interrupt_times(incoming_cpu),
        .peer = setup->peer,
        .source = setup->origin,
        .drops_at_start = drops,
        .handshake = handshake,
    };
    return true;
}

static nanos end_time(const struct flow *flow)
{
    const struct tcp_options *options = flow->options;
    return options->bytes ? NEVER : options->time ? options->omit + options->time : flow->patience;
}

nanos flow_due(const struct flow *flow)
{
    nanos now = meter_latest(flow->meter)->time;
    nanos due = MIN(meter_due(flow->meter), flow->next_row);
    if (now < flow->options->omit)
        due = MIN(due, flow->options->omit);
    if (now < end_time(flow))
        due = MIN(due, end_time(flow));
    /* Nothing announces the last acknowledgement, so it is timed to 1% of the transfer. */
    if (flow->options->bytes)
        due = MIN(due, now + MAX(now / 100, 50 * MICROSECOND));
    return flow->origin + due;
}

json_t *flow_advance(struct flow *flow)
{
    const struct tcp_options *options = flow->options;
    struct meter *meter = flow->meter;
    nanos time = meter_sample(meter, flow->origin);
    if (options->omit && time >= options->omit && !meter->warmed_up.end.time)
        meter_mark_warm(meter);
    if (time < flow->next_row)
        return NULL;
    flow->next_row = (time / options->interval + 1) * options->interval;
    return meter_take_interval(meter);
}

bool flow_is_complete(const struct flow *flow)
{
    const struct meter *meter = flow->meter;
    if (flow->options->bytes)
        return meter_in_order(meter) >= (uint64_t)flow->options->bytes;
    return meter_latest(meter)->time >= end_time(flow) ||
           (tcp_is_quick(flow->options) && meter->plateau.kind != PLATEAU_NONE);
}

nanos flow_stalled_for(const struct flow *flow)
{
    return meter_latest(flow->meter)->time - flow->meter->last_progress;
}

json_t *flow_last_row(struct flow *flow)
{
    const struct flow_sample *latest = meter_latest(flow->meter);
    nanos start = flow->meter->interval.start.time, left = latest->time - start;
    if (start == 0)
        flow->meter->interval.start.delivered = 0; /* an only row has all the data */
    bool is_useful = start == 0 || left >= MAX(latest->rtt, flow->options->interval / 20);
    return flow->options->interval && latest->delivered && is_useful
               ? meter_take_interval(flow->meter)
               : NULL;
}

static void report_buffers(const struct flow *flow, json_t *host)
{
    const struct meter *meter = flow->meter;
    double buffer = NAN;
    for (size_t i = 0; i < meter->count; i++)
        buffer = fmax(buffer, tcp_buffer_bytes(meter->streams[i].fd, meter->sends));
    record_set(host, KEY_BUFFER_BYTES, buffer);
    if (sysctl_number("net.ipv4.tcp_window_scaling", 0) == 0)
        record_set_flag(host, KEY_SCALING_OFF, true);
    if (flow->options->tuning.window) {
        record_set(host, KEY_REQUESTED_BYTES, (double)flow->options->tuning.window);
        record_set(host, KEY_GRANTED_BYTES, buffer / 2);
        return;
    }
    const char *setting = meter->sends ? "net.ipv4.tcp_wmem" : "net.ipv4.tcp_rmem";
    record_set(host, KEY_BUFFER_MIN_BYTES, sysctl_number(setting, 0));
    record_set(host, KEY_BUFFER_DEFAULT_BYTES, sysctl_number(setting, 1));
    record_set(host, KEY_BUFFER_MAX_BYTES, sysctl_number(setting, 2));
    if (!meter->sends && sysctl_number("net.ipv4.tcp_moderate_rcvbuf", 0) == 0)
        record_set_flag(host, KEY_AUTOTUNING_OFF, true);
}

static void report_options(const struct handshake_options *options, json_t *to)
{
    record_set_flag(to, KEY_WINDOW_SCALING, options->window_scaling);
    record_set_flag(to, KEY_SACK, options->sack);
    record_set_flag(to, METRIC_TIMESTAMPS, options->timestamps);
    record_set_flag(to, KEY_ECN, options->ecn);
    record_set(to, METRIC_MSS_BYTES, options->mss_bytes);
}

static void report_cpu(const struct flow *flow, const struct bulk_usage *usage, json_t *host)
{
    double seconds = nanos_to_seconds(clock_monotonic() - flow->origin);
    double cpu_s = usage->cpu_s + cpu_thread_times().running_s - flow->watcher_at_start.running_s;
    double megabits = 8e-6 * (double)meter_latest(flow->meter)->delivered;
    struct host_times now = cpu_host_times();
    const char *fast_path = flow->meter->sends ? "sendfile" : "discard";
    record_set_text(host, KEY_DATA_PATH, usage->copied ? "copy" : fast_path);
    record_set_count(host, KEY_THREADS, (int64_t)usage->threads);
    record_set(host, KEY_CPU_RATIO, cpu_s / seconds);
    record_set(host, KEY_BUSIEST_THREAD_RATIO, fmin(1, usage->busiest_s / seconds));
    record_set(host, KEY_HOST_CPU_RATIO,
               (now.busy - flow->host_at_start.busy) / (now.total - flow->host_at_start.total));
    record_set(host, KEY_CPU_MHZ_PER_MBPS, cpu_s * cpu_mhz() / megabits);
}

static void report_interrupts(const struct flow *flow, json_t *host)
{
    enum { ENOUGH_TICKS = 50 };
    if (socket_get(flow->meter->streams[0].fd, SOL_SOCKET, SO_INCOMING_CPU) != flow->incoming_cpu)
        return;
    struct host_times now = cpu_interrupt_times(flow->incoming_cpu);
    double ticks = now.total - flow->interrupts_at_start.total;
    if (ticks >= ENOUGH_TICKS)
        record_set(host, KEY_INTERRUPT_RATIO, (now.busy - flow->interrupts_at_start.busy) / ticks);
}

static void report_drops(const struct flow *flow, json_t *figures)
{
    struct interface_drops drops =
        interface_drops_since(flow->drops_at_start, flow->peer, flow->source);
    if (flow->meter->sends && !isnan(drops.queue))
        record_set_count(figures, KEY_SENDER_QUEUE_DROPS, (int64_t)drops.queue);
    if (!flow->meter->sends && !isnan(drops.receive))
        record_set_count(figures, KEY_RECEIVER_INTERFACE_DROPS, (int64_t)drops.receive);
}

json_t *flow_finish(struct flow *flow, bool broke_off)
{
    struct meter *meter = flow->meter;
    struct bulk_usage usage = bulk_stop(flow->bulk);
    json_t *figures = json_object();
    if (flow->options->bytes && flow_is_complete(flow))
        meter_settle(meter);
    meter_report(meter, tcp_is_quick(flow->options) ? FROM_PLATEAU : FROM_RAMP_END, broke_off,
                 figures);
    if (meter_latest(meter)->delivered) {
        json_t *host = record_object(figures, meter->sends ? KEY_SENDER : KEY_RECEIVER);
        report_cpu(flow, &usage, host);
        report_interrupts(flow, host);
        report_drops(flow, figures);
        report_buffers(flow, host);
        if (flow->handshake.is_known) {
            report_options(&flow->handshake.offered, record_object(host, KEY_OFFERED));
            report_options(&flow->handshake.negotiated, record_object(host, KEY_NEGOTIATED));
        }
        if (flow->disk)
            storage_report(flow->disk, host);
    }
    meter_free(meter);
    *flow = (struct flow){0};
    return figures;
}
