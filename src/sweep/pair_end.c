#include "cli/signals.h"
#include "net/clock.h"
#include "net/thread.h"
#include "record/record.h"
#include "sweep/pairs.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct timing {
    nanos instant;
    double start_s;
};

static json_t *hear(void)
{
    char *line = NULL;
    size_t size = 0;
    ssize_t length = getline(&line, &size, stdin);
    json_t *message = length > 0 ? json_from_text(line, (size_t)length, NULL) : NULL;
    free(line);
    return message;
}

static bool say(const char *line)
{
    return line && printf("\n%s\n", line) > 0 && fflush(stdout) == 0;
}

/* A row is never early, so the one with the minimum delay shows best when the rows began. */
static void time_row(void *context, sonde_event kind, const json_t *event)
{
    struct timing *timing = context;
    if (kind != SONDE_EVENT_INTERVAL)
        return;
    double now_s = nanos_to_seconds(clock_monotonic() - timing->instant);
    timing->start_s = fmin(timing->start_s, now_s - record_number(event, KEY_END_S));
}

static bool run(const json_t *job, double wait_s)
{
    struct timing timing = {clock_monotonic() + nanos_from_seconds(wait_s), NAN};
    poll_until(NULL, 0, timing.instant);
    const struct measurement measurement = {
        record_text(job, KEY_PROBE), record_get(job, KEY_OPTIONS), .deadline = NEVER,
        .stop_fd = STDIN_FILENO,     .observe = time_row,          .context = &timing};
    signals_catch(NULL, NULL);
    json_t *record = measure(&measurement, NULL);
    record_set(record, KEY_START_S, timing.start_s);
    char *line = json_to_text(record, false);
    bool said = say(line);
    free(line);
    json_decref(record);
    return said;
}

int pair_end_main(void)
{
    json_t *job = say("{\"pair_end\": 1}") ? hear() : NULL;
    json_t *go = record_text(job, KEY_PROBE) && say("{\"ready\": true}") ? hear() : NULL;
    double wait_s = json_number_at(go, "wait_s");
    bool ok = wait_s >= 0 && wait_s < 600 && run(job, wait_s);
    json_decref(job);
    json_decref(go);
    return ok ? SONDE_OK : SONDE_FAILED;
}
