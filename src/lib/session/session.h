/* One end of a test, the same code in the client and the server. One thread owns a session.
 *
 * Heartbeats, cancellation, --timeout and the silence deadline are all handled inside
 * session_wait, so that thread calls it (or a function that waits) at least every few hundred
 * milliseconds. A function that returns false or NULL has set `failure`, or found that the test is
 * over: the caller cleans up and returns. */
#pragma once

#include "net/socket.h"
#include "session/settings.h"
#include "wire/fields.h"

#include <poll.h>

enum { HOST_NAME_BYTES = 256, SESSION_WAIT_FDS = 264 };

struct control;
struct links;

/* Takes over the reference to `event`. */
typedef void session_listener(void *context, sonde_event kind, json_t *event);

/* The server's limits on one test; 0 where there is none. */
struct test_limits {
    nanos time;
    int64_t streams;
    double udp_bps;
    int64_t hourly_bytes; /* of all the client's tests together */
};

enum traffic {
    TRAFFIC_OTHER,
    TRAFFIC_UDP_STREAM_IN,
    TRAFFIC_ANNOUNCED, /* not sent yet, so it gets no slack for what is in flight */
};

/* Sets the failure once the bytes pass a limit. */
typedef void session_accountant(void *context, enum traffic traffic, int64_t bytes,
                                struct failure *failure);

struct session {
    const struct settings *settings; /* the server sees only the shared ones */
    struct failure failure;          /* an engine sets it to fail; the peer is told */
    bool is_client;
    bool holds_turn; /* a client sets it to run several tests on one turn in the queue */

    char local_name[HOST_NAME_BYTES]; /* for messages: this host's name */
    char peer_name[HOST_NAME_BYTES];  /* the target as the user named it; or the client's address */
    union address local, peer;        /* of the control connection */
    struct origin origin;
    nanos rtt;      /* the least seen so far; rough until session_measure_idle_rtt */
    uint64_t token; /* in every datagram of this test */

    struct test_limits limits; /* in the server */
    struct {
        const char *folder; /* NULL unless the server may write */
        int64_t bytes;
    } scratch;

    /* The rest belongs to the session layer. */
    struct control *control; /* NULL while there is no connection to a sonded */
    struct links *links;
    int cancel_fd;
    nanos deadline;
    session_listener *listener;
    void *listener_context;
    session_accountant *accountant;
    void *accountant_context;
    int64_t intervals_reported;
};

/* A session without a connection, which `cancel_fd` ends by becoming readable. */
void session_init(struct session *session, const struct settings *settings, bool is_client,
                  int cancel_fd);

/* Whether this end is the one that sends in `direction`. */
static inline bool session_sends(const struct session *session, enum direction direction)
{
    return session->is_client == (direction == FORWARD);
}

enum wake {
    WAKE_OVER,     /* failed, cancelled or timed out; in the server also: the client has finished */
    WAKE_MESSAGE,  /* see session_message */
    WAKE_READY,    /* see the revents */
    WAKE_DEADLINE, /* one in the past makes the call a quick check of all the others */
};

/* Waits for a message, for one of at most SESSION_WAIT_FDS descriptors, or until a monotonic
 * deadline. The revents are valid after any wake. Messages that came before a failure are
 * delivered first. */
enum wake session_wait(struct session *session, struct pollfd *fds, size_t count, nanos deadline);

/* The same, but messages stay queued: it never gives WAKE_MESSAGE. */
enum wake session_poll(struct session *session, struct pollfd *fds, size_t count, nanos deadline);

/* The latest message, until the next wait. Ignore types that you do not know. */
const json_t *session_message(const struct session *session);
bool session_message_is(const struct session *session, const char *type);

/* Waits for a message of this type, passing over others. Fails at the deadline, which may be NEVER:
 * silence and the server's limit on a test's length still hold. */
const json_t *session_expect(struct session *session, const char *type, nanos deadline);

/* Queues a message and never blocks. Takes over the object `body`. At most 256 KB as JSON, or 16 KB
 * from the client, but it travels in 536-byte segments, so more than 5 KB can cost another round
 * trip. The session's own types are hello, request, refused, queued, start, end, heartbeat and
 * udp-up. */
bool session_send(struct session *session, const char *type, json_t *body);

/* Fails the session if `fields` met a bad one. */
bool session_check(struct session *session, const struct fields *fields);

/* Data from the peer, or an acknowledgement of ours, shows as well as a heartbeat that it lives. */
void session_note_progress(struct session *session);

/* Engines report the bytes that they have sent or received since the last call, and the server
 * fails the session once they pass a limit. */
void session_count(struct session *session, enum traffic traffic, uint64_t bytes);

/* When the peer last showed that it lives, on the monotonic clock. Needs a connection. */
nanos session_last_heard(const struct session *session);

/* The peer hears from us in some other way, so the next heartbeat can wait. */
void session_postpone_heartbeat(struct session *session);

/* For the client's caller; nothing happens in the server. The interval event is a copy of `row`
 * with "probe", "event", "direction" and "row", which counts this run's events from 0. */
void session_report_interval(struct session *session, enum direction direction, const json_t *row);
void session_report_progress(struct session *session, const char *format, ...) PRINTF_LIKE(2);
