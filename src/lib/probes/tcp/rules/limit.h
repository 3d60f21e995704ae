/* What held a TCP transfer back. */
#pragma once

#include "probes/tcp/rules/rules.h"

enum tcp_limit {
    LIMIT_UNKNOWN,
    LIMIT_PATH_OR_BUFFER, /* it has no name either */
    LIMIT_PATH,
    LIMIT_RECEIVE_WINDOW,
    LIMIT_SEND_BUFFER,
    LIMIT_SENDER,
    LIMIT_RECEIVER,
    LIMIT_OFFERED_RATE,
    LIMIT_DISK,
};

/* `idle_rtt` is in seconds, or NAN. */
enum tcp_limit tcp_limit_find(const json_t *figures, double idle_rtt,
                              const struct tcp_context *context);

/* As "limited_by" spells it; NULL if unknown. */
const char *tcp_limit_name(enum tcp_limit limit);

/* Whether the buffer of "sender" or "receiver" is fixed, or as large as autotuning makes it. */
bool buffer_cannot_grow(const json_t *host);

/* Two ways for a host to be the limit while the test's own threads are not busy. */
bool receiver_stalled(const json_t *figures);
bool is_swamped_by_interrupts(const json_t *host);

/* The receiver scales its window and the sender does not, so it waits on a fraction of it. */
bool sender_misreads_window(const json_t *figures);
