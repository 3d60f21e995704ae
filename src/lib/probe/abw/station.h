/* One end of the trains: it sends a round, or collects one. The same code in client and server. */
#pragma once

#include "diagnose/mtu.h"
#include "estimate/abw/train.h"
#include "net/receive.h"
#include "net/stamp_clock.h"
#include "session/session.h"

enum { ABW_LARGEST_PACKET = 16384 };

/* One end's times for the packets of a round: when they left, or when they arrived. */
struct round_times {
    nanos times[ROUND_MAX_PACKETS]; /* from the station's origin, or NO_TIME */
    size_t count;
    enum stamp_source source;
    size_t mtu; /* a sender's, after the round; 0 if unknown */
};

/* Too large for the stack. */
struct station {
    struct session *session;
    int fd;
    size_t overhead; /* of IP and UDP */
    struct stamp_clock clock;
    nanos origin;           /* monotonic */
    nanos collected_at;     /* the end of the latest round that came in */
    uint64_t next_sequence; /* both ends count every packet that was planned */
    bool stamps_late;       /* the kernel gives no arrival times, so each packet is read at once */
    struct path_mtu mtus[DIRECTIONS];
    uint8_t padding[ABW_LARGEST_PACKET];
};

/* Starts the UDP links, which come up during later waits. For free(); NULL after a failure. */
struct station *station_open(struct session *session);

/* Waits for them, and finds the MTU of each direction up to `largest`. */
bool station_await(struct station *station, size_t largest);

/* The offset of a monotonic time from the origin; NO_TIME if that is days. */
nanos station_time(const struct station *station, nanos monotonic);

bool station_send(struct station *station, const struct round *round, struct round_times *sent);

/* Collects until the peer's message of this type says that the round has been sent. The message is
 * returned with a reference of its own; NULL after a failure. */
json_t *station_collect(struct station *station, const struct round *round, const char *sent_type,
                        struct round_times *arrived);
