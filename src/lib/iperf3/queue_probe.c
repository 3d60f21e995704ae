#include "iperf3/queue_probe.h"

#include "iperf3/codec.h"
#include "net/clock.h"
#include "net/icmp_errors.h"
#include "net/receive.h"
#include "net/thread.h"

/* A full queue can drop the first. All fit in the burst of six errors that Linux allows. */
enum { PROBES = 4 };
#define PROBE_GAP MILLISECOND

int queue_probe_send(struct session *session)
{
    int fd = socket_open(&session->peer, SOCK_DGRAM, 0, &session->origin, &(struct failure){0});
    if (fd < 0 || connect(fd, &session->peer.any, address_length(&session->peer)) != 0) {
        close_fd(&fd);
        return -1;
    }
    icmp_errors_ask(fd);
    receive_ask_timestamps(fd);
    const uint8_t bytes[IPERF3_QUEUE_PROBE_BYTES] = {0};
    for (int i = 0; i < PROBES; i++) {
        send_despite_icmp(fd, bytes, sizeof bytes);
        session_poll(session, NULL, 0, clock_monotonic() + PROBE_GAP);
    }
    return fd;
}

nanos queue_probe_finish(const struct session *session, int *fd)
{
    struct icmp_error error;
    struct arrival arrival;
    nanos wall = NEVER;
    if (icmp_errors_next(*fd, NULL, 0, &error) && error.kind == ICMP_KIND_PORT_CLOSED &&
        address_same_host(&error.from, &session->peer))
        wall = error.time;
    else if (receive_datagram(*fd, NULL, 0, &arrival))
        wall = arrival.time;
    close_fd(fd);
    return wall == NEVER ? NEVER : clock_monotonic() - (clock_wall() - wall);
}
