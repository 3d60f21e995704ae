/* iperf3's control messages and datagrams, versions 3.1 on. See docs/protocol.md. */
#pragma once

#include "base/nanos.h"
#include "wire/framing.h"

enum {
    IPERF3_COOKIE_BYTES = 37,
    IPERF3_STREAMS_MAX = 128, /* in each direction */
    IPERF3_TIME_MAX_S = 86400,
    IPERF3_BLOCK_BYTES = 128 << 10, /* for TCP, unless the parameters say otherwise */
    IPERF3_BLOCK_BYTES_MAX = 1 << 20,
    IPERF3_PARAMETERS_BYTES = 8192,
    IPERF3_RESULTS_BYTES = 256 << 10,
    IPERF3_NAME_BYTES = 32,
    IPERF3_HELLO_BYTES = 4,
    IPERF3_QUEUE_PROBE_BYTES = 2, /* Sonde's own; see queue_probe.h */
    IPERF3_HEADER_BYTES = 16,     /* the longer form, and the least size of a datagram */
};

/* One byte on the control connection. */
enum iperf3_state {
    IPERF3_TEST_START = 1,
    IPERF3_TEST_RUNNING = 2,
    IPERF3_TEST_END = 4,
    IPERF3_SEND_PARAMETERS = 9,
    IPERF3_OPEN_STREAMS = 10,
    IPERF3_SERVER_ABORTS = 11,
    IPERF3_CLIENT_ABORTS = 12,
    IPERF3_EXCHANGE_RESULTS = 13,
    IPERF3_SHOW_RESULTS = 14,
    IPERF3_DONE = 16,
    IPERF3_SERVER_ERROR = 0xFE, /* an error's number and an errno follow, 4 bytes each */
    IPERF3_BUSY = 0xFF,
};

enum iperf3_error {
    IPERF3_TOO_LONG = 5,
    IPERF3_TOO_MANY_STREAMS = 6,
    IPERF3_NOT_IMPLEMENTED = 13,
    IPERF3_TOO_FAST = 27,
    IPERF3_PAST_TIME_LIMIT = 37,
    IPERF3_BAD_PARAMETERS = 114,
    IPERF3_NOT_AUTHORIZED = 142,
};

/* Zero stands for none, or no limit. */
struct iperf3_parameters {
    int64_t time_s, omit_s;
    int64_t bytes;   /* of all streams together */
    int64_t streams; /* in each direction */
    int64_t length;  /* of a block or a datagram */
    int64_t burst, window, mss, tos;
    int64_t server_cpu; /* -1 for any */
    double rate_bps;    /* of each stream */
    char congestion[IPERF3_NAME_BYTES];
    bool udp, reverse, bidirectional, no_delay, long_counters;
    bool paces_segments;  /* the rate is for the kernel to keep, and not block by block */
    bool other_transport; /* SCTP or Multipath TCP */
};

struct iperf3_stream_result {
    int64_t bytes;
    int64_t retransmits; /* -1 if unknown */
    int64_t packets;     /* a sender's count, or a receiver's highest sequence number */
    int64_t lost;        /* gaps, less one for each datagram that came late or twice */
    int64_t omitted_packets, omitted_lost; /* the warm-up's share of those two */
    double jitter_s;
    double seconds; /* NAN if unknown */
};

/* What one end counted, in the order in which the streams were opened. */
struct iperf3_results {
    struct iperf3_stream_result streams[2 * IPERF3_STREAMS_MAX];
    size_t count;
    char congestion[IPERF3_NAME_BYTES];
    double cpu_ratio; /* written, never read: a stock server counts its idle wait in it */
    bool sent_any;
};

/* Turns random bytes into a cookie, in place. */
void iperf3_cookie_make(uint8_t cookie[IPERF3_COOKIE_BYTES]);

/* False as soon as the first `length` bytes cannot be a cookie: text, then a zero byte. */
bool iperf3_cookie_is_plausible(const uint8_t *bytes, size_t length);

/* They append, and are false if memory ran out. `object` is taken over. */
bool iperf3_put_state(struct byte_queue *out, enum iperf3_state state);
bool iperf3_put_object(struct byte_queue *out, json_t *object);
bool iperf3_put_error(struct byte_queue *out, enum iperf3_error error);

/* Takes a length-prefixed object of at most `most` bytes out of `in`. The caller owns it. */
enum framing_result iperf3_take_object(struct byte_queue *in, size_t most, json_t **object);

/* What a server's error number means; NULL if it is not known. */
const char *iperf3_error_text(uint64_t number);
bool iperf3_error_is_limit(uint64_t number);

/* The decoders return NULL, or the first key that is missing or out of range. */
json_t *iperf3_parameters_encode(const struct iperf3_parameters *parameters);
const char *iperf3_parameters_decode(const json_t *object, struct iperf3_parameters *parameters);

/* The object has to hold each of the test's `count` streams once. */
json_t *iperf3_results_encode(const struct iperf3_results *results);
const char *iperf3_results_decode(const json_t *object, size_t count,
                                  struct iperf3_results *results);

/* The datagrams that open a UDP stream. */
extern const uint8_t iperf3_hello[IPERF3_HELLO_BYTES], iperf3_hello_answer[IPERF3_HELLO_BYTES];
bool iperf3_is_hello_answer(const uint8_t *bytes, size_t length);

struct iperf3_datagram {
    uint64_t sequence; /* from 1 */
    nanos time;        /* on any clock of the sender's; microseconds survive */
};

/* Writes 12 bytes, or 16 with `long_counters`. */
void iperf3_datagram_encode(uint8_t *bytes, const struct iperf3_datagram *datagram,
                            bool long_counters);

/* `length` is that of the whole datagram. False if it cannot be a test's. */
bool iperf3_datagram_decode(const uint8_t *bytes, size_t length, bool long_counters,
                            struct iperf3_datagram *datagram);
