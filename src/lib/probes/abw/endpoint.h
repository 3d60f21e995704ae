/* One end of the trains: it sends a round, or collects one. The same code in client and server. */
#pragma once

#include "net/receive.h"
#include "net/timestamp_clock.h"
#include "probes/abw/estimate/train.h"
#include "probes/mtu/rules.h"
#include "session/session.h"

enum { ABW_LARGEST_PACKET = 16384, ENDPOINT_BUFFER_BYTES = 128 << 10 };

/* Whether an end can send and receive packets in bursts, with UDP_SEGMENT and UDP_GRO. */
enum offload { OFFLOAD_ABLE, OFFLOAD_UNABLE, OFFLOAD_OLD_SERVER };

/* One end's times for the packets of a round: when they left, or when they arrived. */
struct round_times {
    size_t count;
    enum timestamp_source source;
    enum offload offload;
    size_t mtu;                     /* a sender's, after the round; 0 if unknown */
    size_t drops;                   /* buffers that a receiver's socket had no room for */
    nanos times[ROUND_MAX_PACKETS]; /* from the endpoint's origin, or NO_TIME */
};

/* One send of a train: a packet, or a burst. */
struct departure {
    nanos before, after; /* the call, which checks the kernel's timestamp */
    nanos time;
    size_t first, count;
    bool is_timestamped;
};

/* Too large for the stack. */
struct endpoint {
    struct session *session;
    int fd;
    size_t overhead; /* of IP and UDP */
    struct timestamp_clock clock;
    nanos origin;           /* monotonic */
    nanos collected_at;     /* the end of the latest round that came in */
    nanos polled_at;        /* when a sender last looked at the session */
    uint64_t next_sequence; /* both ends count every packet that was planned */
    bool timestamps_late;   /* the kernel gives no arrival times, so each packet is read at once */
    size_t layers; /* devices that timestamp each send, as in a VLAN on a bond; 0 until known */
    enum offload offload;
    uint32_t drops; /* of the socket, up to the latest round */
    struct path_mtu mtus[DIRECTIONS];
    struct round_times sent, arrived; /* of the latest round */
    struct departure departures[TRAIN_MAX_PACKETS];
    uint8_t outgoing[ENDPOINT_BUFFER_BYTES], incoming[ENDPOINT_BUFFER_BYTES / 2];
};

/* Starts the UDP links, which come up during later waits. For free(); NULL after a failure. */
struct endpoint *endpoint_open(struct session *session);

/* Waits for them, and finds the MTU of each direction up to `largest`. */
bool endpoint_await(struct endpoint *endpoint, size_t largest);

/* The offset of a monotonic time from the origin; NO_TIME if that is days. */
nanos endpoint_time(const struct endpoint *endpoint, nanos monotonic);

/* Fills in endpoint->sent. */
bool endpoint_send(struct endpoint *endpoint, const struct train_round *round);

/* Makes the socket ready for a round, as soon as that is known. */
void endpoint_expect(struct endpoint *endpoint, const struct train_round *round);

/* Fills in endpoint->arrived, until the peer's message of this type says that the round has been
 * sent. The message is returned with a reference of its own; NULL after a failure. */
json_t *endpoint_collect(struct endpoint *endpoint, const struct train_round *round,
                         const char *sent_type);

/* Asks for a socket buffer, past the host's limit if this process may. */
void endpoint_ask_buffer(int fd, int option, int forced_option, size_t bytes);
