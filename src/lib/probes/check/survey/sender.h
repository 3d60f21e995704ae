/* The sending end of one direction of a survey. It never blocks. */
#pragma once

#include "base/random.h"
#include "probes/check/survey/survey.h"

enum { SURVEY_MOST_PROBE_ROUNDS = 1024, SURVEY_LARGEST_PACKET = 65535 };

/* The tags of its datagrams. */
enum { SURVEY_LOAD, SURVEY_HOP_PROBE };

/* Of small probes alone, which show each router's idle round trip and whether it rations ICMP. */
#define SURVEY_IDLE_ROUNDS 12

struct survey_sender {
    struct session *session;
    const struct survey_options *options;
    double rate_bps;
    nanos start, load_start, end; /* monotonic */
    nanos load_due;
    uint64_t sent, probes;
    struct random random;
    double refused; /* by this host */
    struct {
        nanos sent_at;
        float rtt; /* seconds; 0 without an answer */
    } probe_log[SURVEY_MOST_PROBE_ROUNDS * PLACE_MOST_HOPS];
    struct hop_table table;
    uint8_t packet[SURVEY_LARGEST_PACKET];
};

/* The session's UDP links must be up. NULL if memory ran out; for free(). */
struct survey_sender *survey_sender_new(struct session *session,
                                        const struct survey_options *options, double rate_bps);

/* Sends what is due, and takes the routers' answers. Returns when to call it next, or NEVER once
 * all is sent; late answers are still taken then. */
nanos survey_sender_advance(struct survey_sender *sender);

const struct hop_table *survey_sender_table(struct survey_sender *sender);
