#include "base/failure.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *code;
    sonde_status status;
} causes[CAUSE_COUNT] = {
    [CAUSE_NONE] = {"", SONDE_OK},
    [CAUSE_LOCAL] = {"local", SONDE_FAILED},
    [CAUSE_INPUT] = {"input", SONDE_FAILED},
    [CAUSE_USAGE] = {"usage", SONDE_USAGE},
    [CAUSE_UNKNOWN_HOST] = {"unknown-host", SONDE_UNREACHABLE},
    [CAUSE_CONNECTION_REFUSED] = {"connection-refused", SONDE_UNREACHABLE},
    [CAUSE_NO_ROUTE] = {"no-route", SONDE_UNREACHABLE},
    [CAUSE_NO_ANSWER] = {"no-answer", SONDE_UNREACHABLE},
    [CAUSE_NOT_SONDED] = {"not-sonded", SONDE_UNREACHABLE},
    [CAUSE_UDP_BLOCKED] = {"udp-blocked", SONDE_UNREACHABLE},
    [CAUSE_SSH] = {"ssh", SONDE_UNREACHABLE},
    [CAUSE_KEY] = {"key", SONDE_REFUSED},
    [CAUSE_NOT_ALLOWED] = {"not-allowed", SONDE_REFUSED},
    [CAUSE_LIMIT] = {"limit", SONDE_REFUSED},
    [CAUSE_QUEUE_FULL] = {"queue-full", SONDE_REFUSED},
    [CAUSE_BUSY] = {"busy", SONDE_REFUSED},
    [CAUSE_VERSION] = {"version", SONDE_REFUSED},
    [CAUSE_UNSUPPORTED] = {"unsupported", SONDE_FAILED},
    [CAUSE_DECLINED] = {"declined", SONDE_REFUSED},
    [CAUSE_SILENCE] = {"silence", SONDE_PARTIAL},
    [CAUSE_CLOSED] = {"closed", SONDE_PARTIAL},
    [CAUSE_PROTOCOL] = {"protocol", SONDE_PARTIAL},
    [CAUSE_FAR_END] = {"far-end", SONDE_PARTIAL},
    [CAUSE_NO_DATA] = {"no-data", SONDE_PARTIAL},
    [CAUSE_COMMAND] = {"command", SONDE_PARTIAL},
    [CAUSE_TIMEOUT] = {"timeout", SONDE_PARTIAL},
    [CAUSE_CANCELLED] = {"cancelled", SONDE_PARTIAL},
    [CAUSE_CERTIFICATE] = {"certificate", SONDE_UNREACHABLE},
    [CAUSE_HTTP] = {"http", SONDE_REFUSED},
};

bool failure_set(struct failure *failure, enum cause cause, const char *format, ...)
{
    if (has_failed(failure))
        return false;
    failure->cause = cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    text_make_printable(failure->message);
    return false;
}

bool failure_pass(struct failure *failure, const struct failure *other)
{
    return has_failed(other) && failure_set(failure, other->cause, "%s", other->message);
}

bool failure_set_errno(struct failure *failure, const char *format, ...)
{
    int error = errno;
    char what[sizeof failure->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    return failure_set(failure, CAUSE_LOCAL, "%s: %s", what, strerror(error));
}

sonde_status cause_status(enum cause cause)
{
    return causes[cause].status;
}

const char *cause_code(enum cause cause)
{
    return causes[cause].code;
}

enum cause cause_from_code(const char *code)
{
    for (enum cause cause = CAUSE_NONE + 1; code && cause < CAUSE_COUNT; cause++)
        if (strcmp(code, causes[cause].code) == 0)
            return cause;
    return CAUSE_NONE;
}

enum cause cause_from_peer(const char *code)
{
    enum cause cause = cause_from_code(code);
    if (cause == CAUSE_USAGE || cause == CAUSE_UNSUPPORTED)
        return CAUSE_DECLINED;
    bool same_at_both_ends = cause_status(cause) == SONDE_REFUSED || cause == CAUSE_UDP_BLOCKED ||
                             cause == CAUSE_NO_DATA || cause == CAUSE_SILENCE;
    return same_at_both_ends ? cause : CAUSE_FAR_END;
}
