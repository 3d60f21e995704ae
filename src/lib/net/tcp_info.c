#include "net/tcp_info.h"

#include "net/socket.h"

#include <linux/sockios.h>
#include <linux/tcp.h> /* glibc's tcp_info lacks the later fields */
#include <netinet/in.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

bool tcp_read(int fd, struct tcp_reading *reading)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length))
        return false;
    *reading = (struct tcp_reading){
        .bytes_acked = info.tcpi_bytes_acked,
        .bytes_received = info.tcpi_bytes_received,
        .bytes_sent = info.tcpi_bytes_sent - info.tcpi_bytes_retrans,
        .peer_window = info.tcpi_snd_wnd,
        .congestion_window = (uint64_t)info.tcpi_snd_cwnd * info.tcpi_snd_mss,
        .rtt = info.tcpi_rtt * MICROSECOND,
        .min_rtt = info.tcpi_min_rtt == UINT32_MAX ? 0 : info.tcpi_min_rtt * MICROSECOND,
        .receiver_rtt = info.tcpi_rcv_rtt * MICROSECOND,
        .busy = (nanos)info.tcpi_busy_time * MICROSECOND,
        .receive_window_limited = (nanos)info.tcpi_rwnd_limited * MICROSECOND,
        .send_buffer_limited = (nanos)info.tcpi_sndbuf_limited * MICROSECOND,
        .send_mss = info.tcpi_snd_mss,
        .receive_mss = info.tcpi_rcv_mss,
        .unacked = info.tcpi_unacked,
        .sacked = info.tcpi_sacked,
        .receive_memory = info.tcpi_rcv_ooopack ? socket_memory(fd, SK_MEMINFO_RMEM_ALLOC) : 0,
        .retransmits = info.tcpi_total_retrans,
        .congestion_marks = info.tcpi_delivered_ce,
        .segments_in = info.tcpi_data_segs_in,
        .out_of_order_in = info.tcpi_rcv_ooopack,
        .recovering = info.tcpi_ca_state >= TCP_CA_CWR,
        .at_offered_rate =
            info.tcpi_max_pacing_rate && info.tcpi_pacing_rate >= info.tcpi_max_pacing_rate,
        .has_limit_times = length > offsetof(struct tcp_info, tcpi_sndbuf_limited),
        .has_peer_window = length > offsetof(struct tcp_info, tcpi_snd_wnd),
    };
    return true;
}

bool tcp_read_origin(int fd, struct tcp_reading *reading)
{
    struct tcp_reading before;
    int unacked, unread;
    /* A segment between the calls would be counted twice. A sender's window soon stops them. */
    for (int tries = 0; tries < 1000; tries++) {
        if (!tcp_read(fd, &before) || ioctl(fd, SIOCOUTQ, &unacked) ||
            ioctl(fd, SIOCINQ, &unread) || !tcp_read(fd, reading))
            return false;
        if (before.bytes_acked == reading->bytes_acked &&
            before.bytes_received == reading->bytes_received)
            break;
    }
    reading->bytes_acked += (uint64_t)unacked;
    reading->bytes_received -= (uint64_t)unread;
    return true;
}
