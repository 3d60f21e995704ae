/* Runs a route search towards the session's peer. */
#pragma once

#include "net/icmp_errors.h"
#include "probes/trace/estimate/search.h"
#include "session/session.h"

enum { TRACER_LONGEST_PAYLOAD = 8972, TRACER_SYNS = 256 };

struct tracer;

/* One kind of probe. Each function may fail the session. */
struct trace_method {
    /* Sets `fd`, which polls as readable or in error when there are answers. */
    bool (*open)(struct tracer *tracer, nanos deadline);
    /* Sends the search's latest probe. */
    void (*send)(struct tracer *tracer, int ttl);
    /* Gives the search what has come. Returns when to be called again at the latest. */
    nanos (*collect)(struct tracer *tracer);
};

extern const struct trace_method trace_by_udp, trace_by_icmp, trace_by_tcp;

struct tracer {
    /* Set by the caller, in a zeroed struct. */
    struct session *session;
    const struct trace_method *method;
    int tcp_port;
    size_t length; /* of the payload; 0 for the least */

    int source_port;
    int fd;
    uint64_t token;
    struct {
        int fd;
        size_t number;
    } syns[TRACER_SYNS];
    struct route_search search; /* started by the caller */
};

/* Runs until the search is done, the monotonic deadline passes or the session is over. Messages
 * stay queued. The search has an end afterwards in any case. */
void tracer_run(struct tracer *tracer, nanos deadline);

/* For the methods: */

/* The same for a target and a method in every run, so that load balancers choose the same way. */
int tracer_usual_port(const struct tracer *tracer, unsigned offset);

/* A socket that reports ICMP errors; -1 after a failure. */
int tracer_socket(struct tracer *tracer, int type); /* SOCK_RAW for echoes */

/* As bind() does, from the session's address. */
bool tracer_bind(const struct tracer *tracer, int fd, int port);

/* `time` is on the wall clock. */
void tracer_take_reply(struct tracer *tracer, uint64_t number, nanos time);
void tracer_take_error(struct tracer *tracer, uint64_t number, const struct icmp_error *error);
