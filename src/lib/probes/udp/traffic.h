/* Holds a UDP test's datagrams against the server's limits. */
#pragma once

#include "probes/udp/receiver.h"
#include "probes/udp/sender.h"
#include "session/session.h"

/* Either half may be NULL. */
static inline void udp_count_traffic(struct session *session, struct udp_sender *sender,
                                     struct udp_receiver *receiver)
{
    if (sender)
        session_count(session, TRAFFIC_OTHER, udp_sender_take_bytes(sender));
    if (receiver)
        session_count(session, TRAFFIC_UDP_STREAM_IN, udp_receiver_take_bytes(receiver));
}
