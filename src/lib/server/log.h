/* The server's log. Lines that anybody can cause are rationed, so that no flood fills a disk. */
#pragma once

#include "base/macros.h"
#include "base/nanos.h"
#include "net/address.h"

#include <sonde/sonde.h>

enum log_topic { LOG_ALWAYS, LOG_REFUSAL, LOG_UNAUTHENTICATED_TEST, LOG_TOPICS };

/* Starts zeroed. */
struct log {
    sonde_log_function *write;
    void *context;
    struct {
        nanos paid_until; /* each line moves it on, and it may run a burst ahead of the clock */
        int64_t left_out;
    } rations[LOG_TOPICS];
};

/* `client` may be NULL. The line is made printable. */
void log_line(struct log *log, enum log_topic topic, const union address *client,
              const char *format, ...) PRINTF_LIKE(4);

/* Says how many lines were left out, if the ration allows it by now or `is_last`. Returns whether
 * any remain unreported. */
bool log_catch_up(struct log *log, bool is_last);
