/* What the kernel says of one TCP stream. It is plain data, so that simulations can make it too. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>

/* One reading. What an older kernel does not report is 0. */
struct tcp_reading {
    uint64_t bytes_acked, bytes_received;
    uint64_t bytes_sent;                     /* without retransmissions */
    uint64_t peer_window, congestion_window; /* bytes */
    nanos rtt, min_rtt, receiver_rtt;
    nanos busy, receive_window_limited, send_buffer_limited;
    uint32_t send_mss, receive_mss;
    uint32_t unacked;        /* segments that have left, and are not yet acknowledged in order */
    uint32_t sacked;         /* segments that wait at the peer behind a hole */
    uint32_t receive_memory; /* taken by what is unread or waits here behind a hole */
    /* These wrap: at 100 Gbit/s, 2^32 segments take eight minutes. */
    uint32_t retransmits, congestion_marks, segments_in, out_of_order_in;
    bool recovering; /* from a loss or a congestion mark */
    bool at_offered_rate;
    bool has_limit_times, has_peer_window;
};
