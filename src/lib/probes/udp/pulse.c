#include "probes/udp/pulse.h"

#include "net/icmp_errors.h"
#include "net/receive.h"
#include "wire/datagram.h"

enum { READS_PER_TURN = 64 };

void pulse_send(const struct session *session, int fd)
{
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    datagram_encode(bytes, &(struct datagram){.kind = DATAGRAM_PROBE, .token = session->token});
    send_despite_icmp(fd, bytes, sizeof bytes);
}

bool pulse_receive(const struct session *session, int fd)
{
    icmp_errors_discard(fd);
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    struct arrival arrival;
    struct datagram datagram;
    bool heard = false;
    for (int i = 0; i < READS_PER_TURN && receive_datagram(fd, bytes, sizeof bytes, &arrival); i++)
        heard |= datagram_decode(bytes, arrival.length, &datagram) &&
                 datagram.token == session->token && datagram.kind == DATAGRAM_PROBE;
    return heard;
}
