#include "net/tcp_handshake.h"

#include "net/socket.h"
#include "net/sysctl.h"

#include <linux/tcp.h>
#include <math.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum { ALWAYS = 2 }; /* of tcp_syncookies and tcp_mtu_probing */
enum { TIMESTAMP_BYTES = 12, MOST_OPTION_BYTES = 40 };

static bool is_on(const char *setting)
{
    return sysctl_number(setting, 0) > 0;
}

static bool offers_ecn(const struct tcp_info *info, bool accepted)
{
    double mode = sysctl_number("net.ipv4.tcp_ecn", 0);
    if (accepted)
        return mode > 0;
    /* Modes 2 and 5 only answer, and a repeated SYN no longer asks. */
    return (mode == 1 || mode == 3 || mode == 4) && !info->tcpi_total_retrans;
}

/* The kernel also keeps a segment within the path MTU, half of the peer's window, and the size
 * that MTU probing starts from. */
static double mss_from_peer(int fd, const struct tcp_info *info)
{
    unsigned headers = (socket_get(fd, SOL_SOCKET, SO_DOMAIN) == AF_INET ? 40U : 60U) +
                       (info->tcpi_options & TCPI_OPT_TIMESTAMPS ? TIMESTAMP_BYTES : 0U);
    bool is_own_doing = (info->tcpi_snd_mss + headers >= info->tcpi_pmtu &&
                         info->tcpi_snd_mss < info->tcpi_advmss) ||
                        2 * (info->tcpi_snd_mss + MOST_OPTION_BYTES) >= info->tcpi_snd_wnd ||
                        sysctl_number("net.ipv4.tcp_mtu_probing", 0) == ALWAYS;
    return is_own_doing ? NAN : (double)info->tcpi_snd_mss;
}

struct tcp_handshake tcp_handshake_read(int fd, bool accepted)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) ||
        isnan(sysctl_number("net.ipv4.tcp_sack", 0)))
        return (struct tcp_handshake){0};
    bool has_timestamps = info.tcpi_options & TCPI_OPT_TIMESTAMPS;
    /* A SYN cookie keeps the other options in the timestamp. */
    bool remembers =
        !accepted || has_timestamps || sysctl_number("net.ipv4.tcp_syncookies", 0) != ALWAYS;
    return (struct tcp_handshake){
        .is_known = true,
        .offered = {.window_scaling = remembers && is_on("net.ipv4.tcp_window_scaling"),
                    .sack = remembers && is_on("net.ipv4.tcp_sack"),
                    .timestamps = is_on("net.ipv4.tcp_timestamps"),
                    .ecn = remembers && offers_ecn(&info, accepted),
                    .mss_bytes = info.tcpi_advmss},
        .negotiated = {.window_scaling = info.tcpi_options & TCPI_OPT_WSCALE,
                       .sack = info.tcpi_options & TCPI_OPT_SACK,
                       .timestamps = has_timestamps,
                       .ecn = info.tcpi_options & TCPI_OPT_ECN,
                       .mss_bytes = mss_from_peer(fd, &info)},
    };
}
