/* libsonde: measures a network path. See libsonde(3).
 *
 * Options are set by name and results read by key, so a new probe, option or metric adds no
 * symbol. The library never exits, prints, installs a signal handler or raises SIGPIPE, and its
 * descriptors are close-on-exec. Handles are independent; use each from one thread at a time,
 * except where a function says otherwise. */
#ifndef SONDE_SONDE_H
#define SONDE_SONDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SONDE_API __attribute__((visibility("default")))

typedef struct sonde_probe sonde_probe;
typedef struct sonde_server sonde_server;
typedef struct sonde_record sonde_record;
typedef struct sonde_option sonde_option;

/* The same numbers are the tools' exit statuses. */
typedef enum sonde_status {
    SONDE_OK = 0,
    SONDE_FAILED = 1,      /* a local failure, or unreadable input */
    SONDE_USAGE = 2,       /* a bad option or argument, or a key that the record lacks */
    SONDE_UNREACHABLE = 3, /* name, refusal, silence, blocked UDP */
    SONDE_REFUSED = 4,     /* the far end said no: key, limit, queue, version */
    SONDE_PARTIAL = 5      /* broke off, timed out or was cancelled; the record has the rest */
} sonde_status;

/* Skip kinds that you do not know. */
typedef enum sonde_event {
    SONDE_EVENT_NONE = 0,     /* nothing yet: wait for the descriptor */
    SONDE_EVENT_DONE = 1,     /* the run is over: see sonde_probe_status and sonde_probe_result */
    SONDE_EVENT_RECORD = 2,   /* a finished record: one a run, or one a sample under "every" */
    SONDE_EVENT_INTERVAL = 3, /* a row of a running test */
    SONDE_EVENT_PROGRESS = 4  /* a "message" for a person; "queue_place" while it waits */
} sonde_event;

/* The states of the Monitoring Plugins, which are also their exit statuses. */
typedef enum sonde_state {
    SONDE_STATE_OK = 0,
    SONDE_STATE_WARNING = 1,
    SONDE_STATE_CRITICAL = 2,
    SONDE_STATE_UNKNOWN = 3
} sonde_state;

SONDE_API const char *sonde_version(void);

/* Frees a string that this library returned as `char *`. */
SONDE_API void sonde_free(char *text);

/* A new random key as one line of text, or NULL. */
SONDE_API char *sonde_key_generate(void);

/* ---- Debugging ---- */

typedef enum sonde_debug_level {
    SONDE_DEBUG_OFF = 0,
    SONDE_DEBUG_DECISION = 1, /* a conclusion, with its evidence */
    SONDE_DEBUG_STEP = 2      /* each round on the way to one */
} sonde_debug_level;

/* Gets one line for a person, without a newline; the wording may change in any version. It is
 * called from any thread, from several at once, and the measurement waits for it. */
typedef void sonde_debug_function(void *context, sonde_debug_level level, const char *line);

/* Gives `debug` every line up to `level`, for the whole process; NULL turns that off. Call it only
 * while no probe or server runs. */
SONDE_API void sonde_set_debug(sonde_debug_level level, sonde_debug_function *debug, void *context);

/* ---- Listing. Each returns NULL past the last index; what it returns is never freed. ---- */

SONDE_API const char *sonde_probe_name(size_t index);
SONDE_API const char *sonde_probe_summary(const char *name);
SONDE_API const sonde_option *sonde_probe_option(const char *name, size_t index);
SONDE_API const sonde_option *sonde_server_option(size_t index);
SONDE_API const char *sonde_format_name(size_t index);

/* `field` is "name", "alias", "letter", "value" (such as "TIME"; a switch has none), "default" or
 * "help". NULL where the option has none. */
SONDE_API const char *sonde_option_field(const sonde_option *option, const char *field);

/* ---- Probes ---- */

/* NULL with errno ENOENT for an unknown name, or that of the resource that ran out. */
SONDE_API sonde_probe *sonde_probe_new(const char *name);

/* Cancels a running probe and waits for it. Accepts NULL. A name lookup cannot be cancelled: one
 * that is under way keeps its thread and descriptors until the name service returns. */
SONDE_API void sonde_probe_free(sonde_probe *probe);

/* Takes the tools' long options, without the dashes. A switch takes NULL, "true" or "false".
 * A refused value changes nothing. Not while the probe runs. */
SONDE_API sonde_status sonde_probe_set(sonde_probe *probe, const char *name, const char *value);

/* Like "key-file", from memory: `key` is the text that sonde_key_generate gave. */
SONDE_API sonde_status sonde_probe_set_key(sonde_probe *probe, const char *key);

/* Runs to the end, dropping the events. A handle may be run again. */
SONDE_API sonde_status sonde_probe_run(sonde_probe *probe);

/* Starts the run on a thread of the library and never blocks. If it fails there are no events. */
SONDE_API sonde_status sonde_probe_start(sonde_probe *probe);

/* Readable while sonde_probe_next has an event. The same for the handle's whole life; only poll
 * it. */
SONDE_API int sonde_probe_fd(const sonde_probe *probe);

/* Takes the next event without blocking. `*record`, unless `record` is NULL, describes it until
 * the next call. A caller that falls thousands of events behind loses the oldest. */
SONDE_API sonde_event sonde_probe_next(sonde_probe *probe, const sonde_record **record);

/* Ends a run early, with a partial result. Safe from any thread and from a signal handler. */
SONDE_API void sonde_probe_cancel(sonde_probe *probe);

/* For a wrapper that fails before it can run the probe: makes the result a record of that error,
 * so that it is stored like any other. `code` is one of sonde(7). Returns the code's status. */
SONDE_API sonde_status sonde_probe_fail(sonde_probe *probe, const char *code, const char *message);

/* How the last run ended; under "every", SONDE_PARTIAL if only some samples failed. */
SONDE_API sonde_status sonde_probe_status(const sonde_probe *probe);

/* The last record of the last run, also after a failure or a refused option; NULL before that and
 * during a run. The handle owns it until its next run or refused option. */
SONDE_API const sonde_record *sonde_probe_result(const sonde_probe *probe);

/* The cause of the last failure as a sentence, or "". */
SONDE_API const char *sonde_probe_error(const sonde_probe *probe);

/* ---- Records ----
 * A key is a path: "forward.available_bps", "findings.0.code", "forward.intervals.2.end_s".
 * What was not measured has no key: the getters then return SONDE_USAGE and leave `*value`. */

SONDE_API sonde_status sonde_record_number(const sonde_record *record, const char *key,
                                           double *value);

/* Exact for counts; a boolean reads as 0 or 1. */
SONDE_API sonde_status sonde_record_integer(const sonde_record *record, const char *key,
                                            int64_t *value);

/* NULL if there is no such string. It lives as long as the record. */
SONDE_API const char *sonde_record_string(const sonde_record *record, const char *key);

/* How many members the object or array at `key` has; "" is the record itself. */
SONDE_API size_t sonde_record_count(const sonde_record *record, const char *key);

/* The name of a member of the object at `key`, or NULL past the last. */
SONDE_API const char *sonde_record_key(const sonde_record *record, const char *key, size_t index);

/* The record in one of the formats of sonde_format_name, ending in a newline, for sonde_free.
 * The first line of "csv" is the header. NULL with errno EINVAL for an unknown format. */
SONDE_API char *sonde_record_format(const sonde_record *record, const char *format);

/* One Prometheus exposition of several records, of which the last of each series counts. For
 * sonde_free; NULL if memory ran out. */
SONDE_API char *sonde_records_expose(const sonde_record *const *records, size_t count);

/* Holds a record against thresholds: "METRIC=RANGE", with commas between several, or NULL. Unless
 * `report` is NULL, `*report` is the record in the format "nagios", for sonde_free. */
SONDE_API sonde_state sonde_record_check(const sonde_record *record, const char *warning,
                                         const char *critical, char **report);

/* Tells before a run whether thresholds suit the probe of that name: NULL if they do, or else the
 * cause, for sonde_free. */
SONDE_API char *sonde_thresholds_error(const char *probe, const char *thresholds);

/* Reads one record from JSON. On failure NULL and, unless `error` is NULL, the cause in `*error`,
 * for sonde_free. */
SONDE_API sonde_record *sonde_record_parse(const char *json, char **error);

SONDE_API sonde_record *sonde_record_copy(const sonde_record *record);

/* For records from sonde_record_parse and sonde_record_copy. Accepts NULL. */
SONDE_API void sonde_record_free(sonde_record *record);

/* ---- The far end ---- */

/* Called on the server's thread with one line, without a newline. No client is admitted until it
 * returns. */
typedef void sonde_log_function(void *context, const char *line);

SONDE_API sonde_server *sonde_server_new(void);

/* Stops the server and waits for it. Accepts NULL. */
SONDE_API void sonde_server_free(sonde_server *server);

/* Takes sonded's long options, except "user" and "one-shot", which concern the process. These
 * three only before sonde_server_start. */
SONDE_API sonde_status sonde_server_set(sonde_server *server, const char *name, const char *value);
SONDE_API sonde_status sonde_server_add_key(sonde_server *server, const char *key);
SONDE_API void sonde_server_set_log(sonde_server *server, sonde_log_function *log, void *context);

/* Opens the port and serves on a thread of the library. A handle is started once. */
SONDE_API sonde_status sonde_server_start(sonde_server *server);

/* The port in use once started, which matters after "port" 0. */
SONDE_API int sonde_server_port(const sonde_server *server);

/* Tells the server to end its tests, whose clients keep partial results, and to close its port.
 * Safe from any thread and from a signal handler. */
SONDE_API void sonde_server_stop(sonde_server *server);

/* Tells the server to read its "key-file"s again; the log has the outcome. If one is bad, the old
 * keys stay. Safe from any thread and from a signal handler. */
SONDE_API void sonde_server_reload_keys(sonde_server *server);

/* Blocks until a started server has stopped. */
SONDE_API void sonde_server_wait(sonde_server *server);

SONDE_API const char *sonde_server_error(const sonde_server *server);

#ifdef __cplusplus
}
#endif

#endif
