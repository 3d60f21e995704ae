/* Says what was decided and why, to the function that sonde_set_debug was given. While there is
 * none, a call costs one comparison and its arguments are not evaluated. */
#pragma once

#include "base/macros.h"

#include <sonde/sonde.h>

extern struct debug_sink {
    sonde_debug_level level;
    sonde_debug_function *write;
    void *context;
} debug_sink;

void debug_write(sonde_debug_level level, const char *format, ...) PRINTF_LIKE(2);

#define DEBUG_AT(at, ...) ((void)(debug_sink.level >= (at) && (debug_write(at, __VA_ARGS__), 0)))
#define DEBUG_DECISION(...) DEBUG_AT(SONDE_DEBUG_DECISION, __VA_ARGS__)
#define DEBUG_STEP(...) DEBUG_AT(SONDE_DEBUG_STEP, __VA_ARGS__)
