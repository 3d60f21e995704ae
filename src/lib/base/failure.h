/* Why something failed: a cause, which fixes the record's error code and the exit status, and a
 * sentence for a person. */
#pragma once

#include "base/macros.h"

#include <sonde/sonde.h>
#include <stdbool.h>

enum cause {
    CAUSE_NONE,
    CAUSE_LOCAL, /* a system call or a resource on this host */
    CAUSE_INPUT,
    CAUSE_USAGE,
    CAUSE_UNKNOWN_HOST,
    CAUSE_CONNECTION_REFUSED,
    CAUSE_NO_ROUTE,
    CAUSE_NO_ANSWER,
    CAUSE_NOT_SONDED,
    CAUSE_UDP_BLOCKED,
    CAUSE_SSH,
    CAUSE_KEY,
    CAUSE_NOT_ALLOWED,
    CAUSE_LIMIT,
    CAUSE_QUEUE_FULL,
    CAUSE_BUSY,
    CAUSE_VERSION,
    CAUSE_UNSUPPORTED, /* a setting that this host cannot give, such as a congestion control */
    CAUSE_DECLINED,    /* the same at the far end */
    CAUSE_SILENCE,
    CAUSE_CLOSED,
    CAUSE_PROTOCOL,
    CAUSE_FAR_END,
    CAUSE_NO_DATA, /* the test ran, but too little arrived to state a figure */
    CAUSE_COMMAND, /* another program failed */
    CAUSE_TIMEOUT,
    CAUSE_CANCELLED,
    CAUSE_CERTIFICATE,
    CAUSE_HTTP, /* a web server answered, but not with the file */
    CAUSE_COUNT
};

struct failure {
    enum cause cause;
    char message[400]; /* starts in lower case and has no full stop: it follows "tool: " */
};

/* Keeps the first cause only. Returns false, so that a caller can return it. */
bool failure_set(struct failure *failure, enum cause cause, const char *format, ...) PRINTF_LIKE(3);

/* The same for CAUSE_LOCAL, with errno's text after a colon. */
bool failure_set_errno(struct failure *failure, const char *format, ...) PRINTF_LIKE(2);

/* Takes over the cause and the sentence of `other`, if that has failed. Returns false. */
bool failure_pass(struct failure *failure, const struct failure *other);

static inline bool has_failed(const struct failure *failure)
{
    return failure->cause != CAUSE_NONE;
}

sonde_status cause_status(enum cause cause);
const char *cause_code(enum cause cause);

/* CAUSE_NONE for an unknown code, or NULL. */
enum cause cause_from_code(const char *code);

/* What a cause that the peer reported means at this end. Unknown codes are CAUSE_FAR_END. */
enum cause cause_from_peer(const char *code);
