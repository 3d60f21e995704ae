/* One end of a test in iperf3's protocol: its control connection and its streams. The session has
 * no connection of its own meanwhile, and still gives cancellation, deadlines and the failure.
 *
 * Either end calls iperf3_begin, iperf3_wait while the data moves, iperf3_exchange_results and
 * iperf3_end. The client alone decides when the data stops. */
#pragma once

#include "iperf3/codec.h"
#include "session/control.h"
#include "session/mailbox.h"

struct iperf3_test {
    struct session *session;
    struct iperf3_parameters parameters;
    uint8_t cookie[IPERF3_COOKIE_BYTES];
    struct control *control; /* for its socket and its queues; a server lends its own */
    struct mailbox *mailbox; /* in the server */
    int fds[LINKS_MAX];      /* with both directions, the client sends on the first half */
    size_t open;
    /* For a client that stops when it has seen enough: sets the parameters' time, once the round
     * trip is known. A server that finds it too long is asked for less. */
    nanos (*time_for_rtt)(nanos rtt);
    nanos next_keepalive;
    bool running;
    bool ended; /* the client has said that the data stops */
};

static inline size_t iperf3_stream_count(const struct iperf3_parameters *parameters)
{
    return (size_t)parameters->streams * (parameters->bidirectional ? DIRECTIONS : 1);
}

/* For a client: the parameters that the common options give, and the time, rounded up. */
struct iperf3_parameters iperf3_parameters_from(const struct settings *settings, nanos duration);

/* Returns when the data may flow. A client first connects, trying a busy server again for up to
 * --max-wait, and sets the record's addresses, "queued_s" and "rtt"; a server passes no record.
 * A UDP client's length of 0 becomes what fills a packet. */
bool iperf3_begin(struct iperf3_test *test, link_preparer *prepare, void *context, json_t *record);

/* As session_poll. In the server, the client's word that the data stops is WAKE_OVER too. */
enum wake iperf3_wait(struct iperf3_test *test, struct pollfd *fds, size_t count, nanos deadline);

/* For the client. Returns once the server has stopped. */
bool iperf3_stop(struct iperf3_test *test);

/* Early, to discard a backlog. */
void iperf3_close_streams(struct iperf3_test *test);

bool iperf3_exchange_results(struct iperf3_test *test, const struct iperf3_results *ours,
                             struct iperf3_results *theirs);

/* The nearest of iperf3's errors: its client has only a number to show. */
enum iperf3_error iperf3_error_for(const struct failure *failure);

/* For a UDP test: whether the peer's host has not been heard for `patience`, or for as long as an
 * answer takes if that is longer. */
bool iperf3_peer_is_silent(const struct iperf3_test *test, nanos patience);

/* Tells the peer of a failure, and closes what is open. */
void iperf3_end(struct iperf3_test *test);
