/* Probes many hosts at once inside the caller's libevent loop, and prints a record for each.
 *   ./event_loop HOST... */
#include <event2/event.h>
#include <sonde/sonde.h>
#include <stdio.h>

static int failures;

static void finish(sonde_probe *probe)
{
    char *line = sonde_record_format(sonde_probe_result(probe), "jsonl");
    if (line)
        fputs(line, stdout);
    sonde_free(line);
    failures += sonde_probe_status(probe) != SONDE_OK;
    sonde_probe_free(probe);
}

static struct event_base *base;

/* The descriptor stays readable while events wait, so one a call is enough. */
static void on_readable(evutil_socket_t fd, short what, void *probe)
{
    (void)what;
    if (sonde_probe_next(probe, NULL) == SONDE_EVENT_DONE)
        finish(probe);
    else
        event_base_once(base, fd, EV_READ, on_readable, probe, NULL);
}

int main(int argc, char **argv)
{
    base = event_base_new();
    for (int i = 1; base && i < argc; i++) {
        sonde_probe *probe = sonde_probe_new("abw");
        if (!probe) {
            perror("sonde_probe_new");
            failures++;
        } else if (sonde_probe_set(probe, "target", argv[i]) != SONDE_OK ||
                   sonde_probe_set(probe, "pairs", "20") != SONDE_OK ||
                   sonde_probe_start(probe) != SONDE_OK) {
            finish(probe);
        } else {
            event_base_once(base, sonde_probe_fd(probe), EV_READ, on_readable, probe, NULL);
        }
    }
    if (!base)
        return 1;
    event_base_dispatch(base);
    event_base_free(base);
    return failures > 0;
}
