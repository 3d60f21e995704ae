/* Programs may take CSV columns by their place, so the fields of release 0.1 keep their order. */
#include "format/fields.h"

#include <pthread.h>
#include <stdio.h>

static const struct {
    enum probe_set probes;
    const char *keys;
} released[] = {
    {EVERY_PROBE, "elapsed_s queued_s rtt.min_s rtt.median_s rtt.p95_s rtt.max_s rtt.loss_ratio "
                  "lower_bound"},
    {IN_ABW,
     "capacity_bps capacity_low_bps capacity_high_bps available_bps available_low_bps "
     "available_high_bps cross_bps swing_bps bucket_bytes peak_bps batch_s sent received bytes "
     "packet_bytes timestamps"},
    {IN_CHECK, "throughput_bps limited_by loaded_rtt_s stressed_rtt_s retransmits congestion "
               "capacity_bps capacity_low_bps capacity_high_bps available_bps available_low_bps "
               "available_high_bps cross_bps mtu_bytes hop_count retest.throughput_bps "
               "retest.gain_ratio"},
    {IN_EXEC, "throughput_bps bytes duration_s capacity_bps available_bps retransmits sent "
              "received lost loss_ratio jitter_s loaded_rtt_s mtu_bytes sender.cpu_ratio "
              "receiver.cpu_ratio command.cpu_ratio command.user_s command.system_s "
              "command.exit_status"},
    {IN_FLOW, "target_port streams throughput_bps bytes duration_s packets retransmits reordered "
              "captured_twice missed_bytes"},
    {IN_HOST, "window_bytes stream_bps"},
    {IN_MTU, "mtu_bytes mtu_low_bytes interface_mtu_bytes mtu_limited_by"},
    {IN_RTT, "rtt.jitter_s rtt.mean_s rtt.sent rtt.lost rtt.duplicated rtt.reordered sent "
             "received lost loss_ratio jitter_s"},
    {IN_TCP,
     "throughput_bps overall_bps peak_bps bytes duration_s measured_s limited_by "
     "slow_start_s time_to_peak_s loaded_rtt_s loaded_rtt_p95_s loaded_loss_ratio loaded_probes "
     "retransmits congestion_events rtt_min_s rtt_mean_s rtt_smoothed_s rtt_max_s cwnd_bytes "
     "cwnd_max_bytes receive_window_bytes mss_bytes congestion receive_window_limited_s "
     "send_buffer_limited_s sender_limited_s held_ratio sender.cpu_ratio "
     "sender.busiest_thread_ratio sender.host_cpu_ratio sender.cpu_mhz_per_mbps sender.threads "
     "sender.data_path sender.disk_bytes sender.disk_bps sender.disk_busy_ratio "
     "sender.buffer_bytes sender.buffer_min_bytes sender.buffer_default_bytes "
     "sender.buffer_max_bytes sender.requested_bytes sender.granted_bytes receiver.cpu_ratio "
     "receiver.busiest_thread_ratio receiver.host_cpu_ratio receiver.cpu_mhz_per_mbps "
     "receiver.threads receiver.data_path receiver.disk_bytes receiver.disk_bps "
     "receiver.disk_busy_ratio receiver.buffer_bytes receiver.buffer_min_bytes "
     "receiver.buffer_default_bytes receiver.buffer_max_bytes receiver.requested_bytes "
     "receiver.granted_bytes"},
    {IN_TRACE, "hop_count route_end"},
    {IN_UDP, "throughput_bps offered_bps sent_bps bytes sent received lost host_dropped "
             "host_dropped_at_least loss_ratio loss_bursts longest_loss_burst duplicated reordered "
             "reorder_extent too_late jitter_s delay_median_s delay_p95_s delay_p99_s delay_max_s "
             "length_bytes"},
};

/* For each row above, every metric that the probe has: those of the release, and then the rest. */
static struct order {
    const struct metric *list[METRICS];
    size_t released, count;
} orders[COUNT_OF(released)];

static void make_order(struct order *order, enum probe_set probes, const char *keys)
{
    bool listed[METRICS] = {false};
    char key[64];
    for (int length = 0; sscanf(keys, "%63s%n", key, &length) == 1; keys += length) {
        order->list[order->count] = metric_find(key);
        listed[order->list[order->count++] - metric_table] = true;
    }
    order->released = order->count;
    for (size_t i = 0; i < METRICS; i++)
        if (!listed[i] && metric_table[i].probes & probes &&
            (metric_table[i].probes == EVERY_PROBE) == (probes == EVERY_PROBE))
            order->list[order->count++] = &metric_table[i];
}

static void make_orders(void)
{
    for (size_t i = 0; i < COUNT_OF(released); i++)
        make_order(&orders[i], released[i].probes, released[i].keys);
}

bool field_next(const struct layout *layout, struct field *field)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_orders);
    const struct order *common = orders;
    static const struct order none;
    const struct order *own = &none;
    for (size_t i = 1; layout && i < COUNT_OF(released); i++)
        own = released[i].probes == layout->metrics ? &orders[i] : own;
    size_t averages = layout && !layout->is_sampled_once ? own->count : 0;
    while (field->next < common->count + own->count + averages) {
        size_t index = field->next++;
        const struct order *order = index < common->count ? common : own;
        field->is_average = index >= common->count + own->count;
        index = order == common ? index : (index - common->count) % own->count;
        field->metric = order->list[index];
        field->is_added = index >= order->released;
        snprintf(field->key, sizeof field->key, "%s%s", field->is_average ? "average." : "",
                 field->metric->key);
        if (!field->is_average || field->metric->traits & TRAIT_AVERAGED)
            return true;
    }
    return false;
}
