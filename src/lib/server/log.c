#include "server/log.h"

#include "base/text.h"
#include "net/clock.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *noun;
    int64_t burst;
    nanos gap;
} topics[LOG_TOPICS] = {
    [LOG_REFUSAL] = {"refusals", 200, 10 * SECOND},
    [LOG_UNAUTHENTICATED_TEST] = {"unauthenticated tests", 2000, 2 * SECOND},
};

static bool take_ration(struct log *log, enum log_topic topic)
{
    nanos now = clock_monotonic();
    nanos paid_until = MAX(log->rations[topic].paid_until, now) + topics[topic].gap;
    if (paid_until > now + topics[topic].burst * topics[topic].gap)
        return false;
    log->rations[topic].paid_until = paid_until;
    return true;
}

void log_line(struct log *log, enum log_topic topic, const union address *client,
              const char *format, ...)
{
    if (!log->write)
        return;
    if (log->rations[topic].left_out > 0 || !take_ration(log, topic)) {
        log->rations[topic].left_out++;
        return;
    }
    char line[600];
    int length = client ? snprintf(line, sizeof line, "%s: ", address_text(client).text) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    va_end(arguments);
    text_make_printable(line);
    log->write(log->context, line);
}

bool log_catch_up(struct log *log, bool is_last)
{
    bool is_behind = false;
    for (enum log_topic topic = LOG_REFUSAL; topic < LOG_TOPICS; topic++) {
        int64_t *left_out = &log->rations[topic].left_out;
        if (*left_out > 0 && (is_last || take_ration(log, topic))) {
            log_line(log, LOG_ALWAYS, NULL, "too many %s to log: %" PRId64 " left out",
                     topics[topic].noun, *left_out);
            *left_out = 0;
        }
        is_behind |= *left_out > 0;
    }
    return is_behind;
}
