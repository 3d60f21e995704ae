#include "sweep/measure.h"

#include "api/handles.h"
#include "cli/signals.h"
#include "net/clock.h"
#include "net/thread.h"
#include "record/record.h"

#define TICK (250 * MILLISECOND)

static bool set_options(sonde_probe *probe, const struct measurement *measurement)
{
    json_each (i, option, measurement->options)
        if (sonde_probe_set(probe, json_text_at(option, "0"), json_text_at(option, "1")) !=
            SONDE_OK)
            return false;
    return !measurement->key || sonde_probe_set_key(probe, measurement->key) == SONDE_OK;
}

static void follow(sonde_probe *probe, const struct measurement *measurement)
{
    struct pollfd fds[] = {{.fd = sonde_probe_fd(probe), .events = POLLIN},
                           {.fd = measurement->stop_fd, .events = POLLIN}};
    const sonde_record *event = NULL;
    for (sonde_event kind; (kind = sonde_probe_next(probe, &event)) != SONDE_EVENT_DONE;) {
        if (measurement->observe)
            measurement->observe(measurement->context, kind,
                                 kind == SONDE_EVENT_NONE ? NULL : record_of(event));
        if (kind == SONDE_EVENT_NONE)
            poll_until(fds, COUNT_OF(fds), clock_monotonic() + TICK);
        if (fds[1].revents || signals_caught() || clock_monotonic() >= measurement->deadline) {
            sonde_probe_cancel(probe);
            fds[1].fd = -1;
        }
    }
}

json_t *measure(const struct measurement *measurement, const struct failure *obstacle)
{
    sonde_probe *probe = sonde_probe_new(measurement->probe);
    if (!probe)
        return NULL;
    bool is_ready = set_options(probe, measurement);
    if (obstacle && has_failed(obstacle))
        sonde_probe_fail(probe, cause_code(obstacle->cause), obstacle->message);
    else if (is_ready && sonde_probe_start(probe) == SONDE_OK)
        follow(probe, measurement);
    json_t *record = json_incref(record_of(sonde_probe_result(probe)));
    sonde_probe_free(probe);
    return record;
}
