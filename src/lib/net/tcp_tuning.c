#include "net/tcp_tuning.h"

#include "net/socket.h"
#include "net/sysctl.h"

#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <string.h>

static bool set_congestion(int fd, const char *name, const char *host, struct failure *failure)
{
    if (!setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, (socklen_t)strlen(name)))
        return true;
    bool forbidden = errno == EPERM;
    const char *setting = forbidden ? "net.ipv4.tcp_allowed_congestion_control"
                                    : "net.ipv4.tcp_available_congestion_control";
    char choices[200];
    sysctl_text(setting, choices, sizeof choices);
    return failure_set(failure, CAUSE_UNSUPPORTED, "%s %s congestion control \"%s\"; %s has: %s",
                       host, forbidden ? "allows only root the" : "has no", name, setting, choices);
}

static bool set_receive_window(int fd, int bytes)
{
    /* After accept, older kernels keep the clamp of the listener's buffer. */
    return socket_set(fd, SOL_SOCKET, SO_RCVBUF, bytes) &&
           socket_set(fd, IPPROTO_TCP, TCP_WINDOW_CLAMP, socket_get(fd, SOL_SOCKET, SO_RCVBUF));
}

/* The kernel's pacing spaces single segments, and costs this process no wake-ups. */
static bool set_rate(int fd, double bps)
{
    unsigned long bytes = (unsigned long)fmin(bps / 8, (double)(~0UL >> 1));
    return !setsockopt(fd, SOL_SOCKET, SO_MAX_PACING_RATE, &bytes, sizeof bytes);
}

static bool tune_sender(int fd, const struct tcp_tuning *tuning)
{
    return (!tuning->window || socket_set(fd, SOL_SOCKET, SO_SNDBUF, (int)tuning->window)) &&
           (!tuning->no_delay || socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1)) &&
           (tuning->rate_bps <= 0 || tuning->burst_bytes || set_rate(fd, tuning->rate_bps));
}

bool tcp_tune(int fd, const struct tcp_tuning *tuning, bool sends, const char *host,
              struct failure *failure)
{
    if (sends && tuning->congestion && !set_congestion(fd, tuning->congestion, host, failure))
        return false;
    const struct linger discard = {.l_onoff = 1, .l_linger = 0};
    bool tuned = !setsockopt(fd, SOL_SOCKET, SO_LINGER, &discard, sizeof discard) &&
                 (!tuning->mss || socket_set(fd, IPPROTO_TCP, TCP_MAXSEG, (int)tuning->mss)) &&
                 (sends ? tune_sender(fd, tuning)
                        : !tuning->window || set_receive_window(fd, (int)tuning->window));
    return tuned || failure_set_errno(failure, "cannot set up a TCP stream on %s", host);
}

void tcp_congestion_name(int fd, char name[CONGESTION_NAME_BYTES])
{
    socklen_t length = CONGESTION_NAME_BYTES - 1;
    memset(name, 0, CONGESTION_NAME_BYTES);
    if (getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &length))
        name[0] = '\0';
}

double tcp_buffer_bytes(int fd, bool sends)
{
    int bytes = socket_get(fd, SOL_SOCKET, sends ? SO_SNDBUF : SO_RCVBUF);
    return bytes > 0 ? (double)bytes : NAN;
}
