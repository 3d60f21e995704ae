#include "probes/mtu/mtu.h"

#include "probes/mtu/discover.h"
#include "probes/optional_server.h"
#include "session/echo.h"
#include "session/lifecycle.h"
#include "session/links.h"

/* Until a bare host has answered. Too low a guess only repeats a round. */
#define GUESSED_RTT (100 * MILLISECOND)

struct mtu_options {
    bool icmp;
};

static const struct sonde_option rows[] = {
    {"icmp", .type = OPTION_SWITCH, .offset = offsetof(struct mtu_options, icmp),
     .traits = OPTION_RECORDED,
     .help = "do not look for a sonded: rely on the host's ICMP answers"},
};

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    const struct mtu_options *options = values;
    return !options->icmp || !settings_measure(settings, REVERSE) ||
           failure_set(failure, CAUSE_USAGE,
                       "the reverse direction needs a sonded, so it does not go with --icmp");
}

static struct demand demand(const void *values, const struct settings *settings)
{
    (void)values, (void)settings;
    return (struct demand){.streams = 1};
}

static void report(struct session *session, enum direction direction, const struct path_mtu *mtu,
                   json_t *record)
{
    diagnose_mtu(record, direction, mtu);
    if (!mtu->bytes)
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "too few %s probes were answered to settle the MTU", direction_name(direction));
}

static void run(struct session *session, const void *options, json_t *record)
{
    (void)options;
    if (!links_open(session, LINK_UDP, 1, NULL, NULL) ||
        !session_measure_idle_rtt(session, UDP_REQUIRED, record) || !links_await(session, LINK_UDP))
        return;
    struct path_mtu found[DIRECTIONS];
    mtu_discover(session, 0, LARGEST_MTU, found);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        if (settings_measure(session->settings, direction))
            report(session, direction, &found[direction], record);
}

static void serve(struct session *session, const void *options)
{
    (void)options;
    struct path_mtu found[DIRECTIONS];
    if (links_open(session, LINK_UDP, 1, NULL, NULL) && links_await(session, LINK_UDP))
        mtu_discover(session, 0, LARGEST_MTU, found);
}

static void run_alone(struct session *session, json_t *record)
{
    if (!choose_bare_target(session, record))
        return;
    session_report_progress(session, "measuring %s", session->peer_name);
    if (!session->rtt)
        session->rtt = GUESSED_RTT;
    struct path_mtu found;
    mtu_discover_alone(session, &found);
    if (!found.at_least)
        failure_set(&session->failure, CAUSE_NO_ANSWER,
                    "%s answers no probe with ICMP; it is down or filtered, or needs a sonded",
                    session->peer_name);
    report(session, FORWARD, &found, record);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    const struct mtu_options *options = job_options(job);
    if (settings_measure(session->settings, REVERSE)) {
        job_run_with_sonded(job, session, record);
        return;
    }
    if (!options->icmp && connect_to_optional_server(job, session, record))
        job_run_test(job, session, record);
    session_disconnect(session);
    if (options->icmp ||
        recover_from_absent_server(session, record, "the MTU is based on the host's ICMP replies"))
        run_alone(session, record);
}

const struct engine engine_mtu = {
    .name = "mtu",
    .summary = "path MTU in each direction, jumbo frames and black holes",
    .options = OPTION_TABLE(rows, struct mtu_options),
    .validate = validate,
    .demand = demand,
    .run = run,
    .serve = serve,
    .conduct = conduct,
};
