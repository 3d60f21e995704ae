/* Which experiment comes next, and how large it is. */
#include "base/debug.h"
#include "probes/abw/estimate/train_plan.h"
#include "probes/check/rules/causes.h"
#include "probes/check/rules/rules.h"
#include "probes/tcp/rules/path.h"

/* Seconds by which the last experiment must end, which leaves time to close the check. */
static const double HEALTHY_DEADLINE = 14.2;
static const double TROUBLED_DEADLINE = 27;
/* Each test spends these round trips on its request, its links and its results. */
static const double SETUP_RTTS = 5;

/* A stock sonded allows an unauthenticated client 1 Gbit/s of UDP. */
static const double FASTEST_UDP_BPS = 800e6;
/* Of what is available: a survey must build no queue of its own. */
static const double SURVEY_SHARE = 0.6;
/* Four losses are then expected at 1 in 10,000. Where that would not matter, enough for 16 flows to
 * show 1% each. */
static const double RARE_LOSS = 1e-4;
static const double RARE_LOSS_PACKETS = 4 / 1e-4;
static const double FLOW_LOSS_PACKETS = SURVEY_MOST_FLOWS * 8 / 0.01;
static const double SHORTEST_SURVEY = 0.8;
static const double LONGEST_SURVEY = 2.5;
static const double OVERLOAD_TIME = 0.45;
static const double LONGEST_OVERLOAD = 4;
static const double LONGER_TIME = 4;
static const double QUICK_TIME = 1;
/* Of a loss: so many probes of each router must be expected to meet it. */
static const double LOST_PROBES = 9;
static const double LONGEST_PROBING = 6;
/* Seconds between probes of one router, and their share of the path's rate at most. */
static const double PROBE_GAP = 0.01;
static const double PROBE_SHARE = 0.25;
/* About as many go before the load starts. */
static const double IDLE_PROBES = 15;

const char *experiment_name(enum experiment_kind kind)
{
    static const char *const names[EXPERIMENTS] = {
        "black-hole-hop", "survey",   "overload", "unmarked", "streams",
        "longer",         "loss-hop", "loss-hop", "queue",    "family"};
    return names[kind];
}

static double idle_rtt(const struct path_case *path)
{
    return fmax(record_number(path->record, METRIC_IDLE_RTT_MIN_S), 0);
}

static unsigned wanted_by(const struct path_case *path)
{
    unsigned wanted = 0;
    bool explained = false;
    for (size_t i = 0; cause_at(i); i++) {
        unsigned more = 0;
        bool shown = cause_at(i)->judge(path, &more) == CAUSE_SHOWN;
        wanted |= explained && cause_at(i)->sets_rate ? 0 : more;
        explained |= shown && cause_at(i)->sets_rate;
    }
    /* CUBIC can still be climbing when a quick test ends. */
    if (!explained && !case_has_cause(path) && case_is_slow(path))
        wanted |= WANT(LONGER) | WANT(STREAMS) * path->outcomes[EXPERIMENT_LONGER].tried;
    const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
    bool short_queue = overload && overload->late_loss > 0.1 &&
                       !rtt_is_bloated(path->record, idle_rtt(path) + overload->most_queue);
    if (!short_queue && queue_is_untested(path->record, path->direction))
        wanted |= WANT(QUEUE);
    for (enum experiment_kind kind = 0; kind < EXPERIMENTS; kind++)
        wanted &= path->outcomes[kind].tried ? ~(1U << kind) : ~0U;
    return wanted & path->diagnosis->possible;
}

static bool shows_trouble(const struct path_case *path)
{
    json_each (i, finding, record_get(path->record, KEY_FINDINGS))
        if (finding_direction(finding) == path->direction)
            return true;
    const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
    double capacity = case_number(path, METRIC_CAPACITY_BPS);
    return case_is_slow(path) || case_random_loss(path) > 0 ||
           isfinite(case_rate_limit(path).bps) ||
           fmax(case_throughput(path), overload ? overload->late_bps : 0) > 1.25 * capacity;
}

static void plan_survey(const struct path_case *path, struct experiment *experiment)
{
    double bps = fmin(
        SURVEY_SHARE * case_number(path, METRIC_AVAILABLE_BPS),
        fmin(case_number(path, METRIC_AVAILABLE_LOW_BPS) * 0.9, FASTEST_UDP_BPS * SURVEY_SHARE));
    bps = fmax(bps,
               SURVEY_SHARE / 2 * fmin(case_number(path, METRIC_AVAILABLE_BPS), FASTEST_UDP_BPS));
    bool matters = tcp_rate_under_loss(path->figures, RARE_LOSS, idle_rtt(path)) <
                   room_for_tcp(path->figures) / 2;
    double seconds = (matters ? RARE_LOSS_PACKETS : FLOW_LOSS_PACKETS) * 8 * experiment->size / bps;
    experiment->rate_bps[path->direction] = bps;
    experiment->seconds =
        fmax(experiment->seconds, fmin(fmax(seconds, SHORTEST_SURVEY), LONGEST_SURVEY));
    experiment->streams = SURVEY_MOST_FLOWS;
}

/* Twice the limit, unless the survey was offered about that: a limiter is known by delivering the
 * same at two rates. */
static void plan_overload(const struct path_case *path, double elapsed,
                          struct experiment *experiment)
{
    struct rate_limit limit = case_rate_limit(path);
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    double ceiling = isfinite(limit.bps) ? limit.bps : case_number(path, METRIC_CAPACITY_BPS);
    bool like_survey = survey && fabs(log(survey->sent_bps / (2 * ceiling))) < log(1.4);
    double bps = fmin((like_survey ? 4 : 2) * ceiling, FASTEST_UDP_BPS);
    bool reaches = bps > 1.2 * fmin(ceiling, case_number(path, METRIC_AVAILABLE_BPS));
    /* The survey met a bucket that a transfer had drained, and it has been filling since. */
    double filling = elapsed - path->diagnosis->survey_ended + SETUP_RTTS * idle_rtt(path) +
                     IDLE_PROBES * PROBE_GAP;
    double bits = fmax(8 * limit.bytes, limit.from_trains ? 0 : limit.bps * filling);
    double draining = fmax(bits / (bps - ceiling), 0);
    experiment->rate_bps[path->direction] = reaches ? bps : NAN;
    experiment->probe_seconds = nanos_to_seconds(SURVEY_LATE_TIME) * (limit.drops ? 2 : 1);
    experiment->seconds =
        fmin(OVERLOAD_TIME * (limit.drops ? 2 : 1) + 1.2 * draining, LONGEST_OVERLOAD);
    experiment->streams = SURVEY_MOST_FLOWS;
    /* A policer lets small packets slip through. */
    experiment->probe_size = limit.drops ? experiment->size : SURVEY_SMALL_BYTES;
}

static void plan_probes(const struct path_case *path, struct experiment *experiment)
{
    double routers = case_number(path, METRIC_HOP_COUNT) - 1;
    experiment->routers = routers <= PLACE_MOST_HOPS ? (size_t)fmax(routers, 0) : 0;
    double bits = 8 * experiment->probe_size * (double)experiment->routers;
    double bps = fmin(case_number(path, METRIC_CAPACITY_BPS), case_rate_limit(path).bps);
    experiment->probe_gap = fmin(fmax(PROBE_GAP, bits / (PROBE_SHARE * bps)), 10 * PROBE_GAP);
}

/* False if the figures that size it are missing. */
static bool plan(const struct path_case *path, double elapsed, struct experiment *experiment)
{
    double *bps = &experiment->rate_bps[path->direction];
    double mtu = case_number(path, METRIC_MTU_BYTES);
    experiment->size =
        fmin(fmin(mtu, PLAN_ETHERNET_PACKET), experiment->size > 0 ? experiment->size : INFINITY);
    switch (experiment->kind) {
    case EXPERIMENT_BLACK_HOLE_HOP:
        experiment->probe_size = mtu + 1;
        plan_probes(path, experiment);
        experiment->seconds = experiment->probe_seconds = 20 * experiment->probe_gap;
        return true;
    case EXPERIMENT_SURVEY:
        plan_survey(path, experiment);
        return isfinite(mtu + case_number(path, METRIC_AVAILABLE_BPS)) && *bps > 0;
    case EXPERIMENT_OVERLOAD:
        plan_overload(path, elapsed, experiment);
        plan_probes(path, experiment);
        return isfinite(mtu + *bps + case_number(path, METRIC_CAPACITY_BPS));
    case EXPERIMENT_LOSS_HOP:
    case EXPERIMENT_LOSS_HOP_AGAIN:
        experiment->mixed = true;
        experiment->probe_size = experiment->size;
        plan_probes(path, experiment);
        experiment->seconds = experiment->probe_seconds = fmax(
            fmin(LOST_PROBES / case_random_loss(path) * experiment->probe_gap, LONGEST_PROBING), 1);
        *bps = fmin(PROBE_SHARE * case_number(path, METRIC_AVAILABLE_BPS),
                    FLOW_LOSS_PACKETS * 4 * experiment->size / experiment->seconds);
        return true;
    case EXPERIMENT_STREAMS: {
        double gain = case_is_slow(path) ? room_for_tcp(path->figures) / case_throughput(path) : 4;
        experiment->streams = path->diagnosis->streams * (int)fmin(fmax(gain, 3), 8);
        return experiment->streams <= DIAGNOSIS_MOST_STREAMS;
    }
    case EXPERIMENT_LONGER: {
        struct rate_limit limit = case_rate_limit(path);
        double draining = 8 * limit.bytes / (case_throughput(path) - limit.bps);
        experiment->seconds =
            fmin(fmax(fmax(LONGER_TIME, 40 * idle_rtt(path)), 2 * draining), 2 * LONGER_TIME);
        return isfinite(case_throughput(path));
    }
    default:
        return isfinite(case_throughput(path));
    }
}

/* The survey is shortened to fit, and always run: it is the only look at other flows. */
static bool fits(struct experiment *experiment, double rtt, double left)
{
    left -= SETUP_RTTS * rtt + (experiment->routers ? IDLE_PROBES * experiment->probe_gap : 0);
    if (experiment->kind == EXPERIMENT_SURVEY && experiment->seconds > left) {
        experiment->seconds = fmax(left, SHORTEST_SURVEY);
        return left + TROUBLED_DEADLINE - HEALTHY_DEADLINE > SHORTEST_SURVEY;
    }
    return (experiment->seconds > 0 ? experiment->seconds : QUICK_TIME + 15 * rtt) < left;
}

static void open_cases(struct diagnosis *diagnosis)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        struct path_case *path = &diagnosis->cases[direction];
        path->diagnosis = diagnosis;
        path->record = diagnosis->record;
        path->figures = record_figures(diagnosis->record, direction);
        path->direction = direction;
        path->first_bytes = case_number(path, METRIC_BYTES);
        path->first_seconds = case_number(path, METRIC_DURATION_S) + idle_rtt(path);
    }
}

static bool try_kind(struct diagnosis *diagnosis, enum experiment_kind kind, double elapsed,
                     struct experiment *experiment)
{
    *experiment = (struct experiment){.kind = kind, .streams = 1};
    bool any = false;
    bool trouble =
        shows_trouble(&diagnosis->cases[FORWARD]) || shows_trouble(&diagnosis->cases[REVERSE]);
    for (struct path_case *path = diagnosis->cases; path < diagnosis->cases + DIRECTIONS; path++) {
        /* Only the survey leaves room for both directions at once. */
        if (!path->figures || !(wanted_by(path) & 1U << kind) || (any && kind != EXPERIMENT_SURVEY))
            continue;
        path->outcomes[kind].tried = true;
        struct experiment planned = *experiment;
        /* What only completes the picture of a healthy direction gets no extra time. */
        bool urgent = kind == EXPERIMENT_SURVEY ? trouble : shows_trouble(path);
        double deadline =
            (urgent ? TROUBLED_DEADLINE : HEALTHY_DEADLINE) + diagnosis->extra_seconds;
        if (!plan(path, elapsed, &planned) || !fits(&planned, idle_rtt(path), deadline - elapsed)) {
            DEBUG_DECISION("check: no %s %s, for want of time or of figures", experiment_name(kind),
                           direction_name(path->direction));
            continue;
        }
        *experiment = planned;
        path->outcomes[kind].small_probes = planned.probe_size < planned.size;
        any = experiment->directions[path->direction] = true;
    }
    return any;
}

bool diagnosis_next(struct diagnosis *diagnosis, double elapsed, struct experiment *experiment)
{
    open_cases(diagnosis);
    bool surveyed = diagnosis->cases[FORWARD].outcomes[EXPERIMENT_SURVEY].tried ||
                    diagnosis->cases[REVERSE].outcomes[EXPERIMENT_SURVEY].tried;
    if (surveyed && diagnosis->survey_ended == 0)
        diagnosis->survey_ended = elapsed;
    for (enum experiment_kind kind = 0; kind < EXPERIMENTS; kind++)
        if (try_kind(diagnosis, kind, elapsed, experiment))
            return true;
    return false;
}
