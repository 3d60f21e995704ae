/* Drives sonde-check's planner with seeded faults. UDP is simulated packet by packet, and TCP by
 * what each fault leaves it. */
#include "base/macros.h"
#include "base/random.h"
#include "probes/check/rules/diagnosis.h"
#include "probes/check/rules/rules.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

enum fault {
    HEALTHY,
    POLICED,
    SHAPED,
    LOSSY,
    UDP_HELD,
    TCP_HELD,
    PER_FLOW,
    BAD_MEMBER,
    MYSTERY,
    FAULTS
};
enum { SEEDS = 12, PACKET = 1500, MSS = 1448 };

static const enum finding_code named[FAULTS] = {
    FINDING_CODES,          FINDING_POLICER,        FINDING_SHAPER,
    FINDING_LOSS_LIMITED,   FINDING_PROTOCOL_LIMIT, FINDING_PROTOCOL_LIMIT,
    FINDING_PER_FLOW_LIMIT, FINDING_UNEVEN_PATHS,   FINDING_UNEXPLAINED};

static const double QUEUE = 0.03;

struct world {
    struct random random;
    enum fault fault;
    double capacity, limit, bucket, loss, rtt;
    size_t routers, hop, rationing;
    double refilling; /* seconds since the last experiment left the bucket empty */
};

static double between(struct world *world, double low, double high)
{
    return low * pow(high / low, random_uniform(&world->random));
}

static struct world draw(enum fault fault, int seed)
{
    struct world world = {.random = {(uint64_t)seed * FAULTS + fault}, .fault = fault};
    world.capacity = between(&world, 50e6, 300e6);
    world.limit = world.capacity / between(&world, 5, 12);
    world.bucket = between(&world, 100e3, 4e6);
    world.loss = between(&world, 0.015, 0.04);
    world.rtt = between(&world, 0.01, 0.08);
    world.routers = 3 + random_next(&world.random) % 8;
    world.hop = 1 + random_next(&world.random) % (world.routers + 1);
    world.rationing = 1 + random_next(&world.random) % world.routers;
    world.refilling = between(&world, 0.05, 1);
    return world;
}

static double tcp_bps(const struct world *world, int streams)
{
    double lossy = streams * sqrt(1.5 / world->loss) * 8 * MSS / world->rtt;
    const double rates[FAULTS] = {INFINITY,    world->limit, world->limit,           lossy,
                                  INFINITY,    world->limit, streams * world->limit, INFINITY,
                                  world->limit};
    return 0.96 * fmin(rates[world->fault], world->capacity);
}

static json_t *transfer(const struct world *world, int streams)
{
    enum fault fault = world->fault;
    double bps = tcp_bps(world, streams);
    bool queues = fault != POLICED && fault != LOSSY && fault != MYSTERY;
    double losses = fault == LOSSY ? world->loss * bps / 4 / MSS : fault == POLICED ? 20 : 0;
    json_t *figures = json_pack("{s:f, s:f, s:f, s:i, s:s, s:f, s:f, s:[]}", "throughput_bps", bps,
                                "bytes", bps / 4, "duration_s", 2.0, "mss_bytes", MSS, "congestion",
                                "reno", "congestion_events", losses, "rtt_mean_s",
                                world->rtt + (queues ? QUEUE : 0), "streams");
    record_set_text(figures, METRIC_LIMITED_BY, fault == MYSTERY ? NULL : "path");
    for (int i = 0; i < streams; i++)
        record_set(record_append(figures, METRIC_STREAMS), METRIC_THROUGHPUT_BPS, bps / streams);
    return figures;
}

/* The trains see a limit without a bucket as the link, and any other not at all. */
static json_t *probed(const struct world *world)
{
    double read =
        world->fault == UDP_HELD || world->fault == PER_FLOW ? world->limit : world->capacity;
    json_t *record = json_pack("{s:{s:f, s:f}, s:o, s:[]}", "rtt", "min_s", world->rtt, "median_s",
                               world->rtt, "forward", transfer(world, 1), "findings");
    json_t *figures = record_figures(record, FORWARD);
    record_set(figures, METRIC_CAPACITY_BPS, read);
    record_set(figures, METRIC_AVAILABLE_BPS, 0.98 * read);
    record_set(figures, METRIC_AVAILABLE_LOW_BPS, 0.95 * read);
    record_set(figures, METRIC_AVAILABLE_HIGH_BPS, read);
    record_set(figures, METRIC_MTU_BYTES, PACKET);
    record_set(figures, METRIC_HOP_COUNT, (double)world->routers + 1);
    return record;
}

/* Its wait behind a token bucket that is empty at `*empty_at`, or NAN if it is dropped. */
static double pass(double *empty_at, double now, double bps, double bucket, double queue)
{
    double after = fmax(*empty_at, now - 8 * bucket / bps) + 8 * PACKET / bps;
    if (after - now > queue)
        return NAN;
    *empty_at = after;
    return fmax(after - now, 0);
}

static struct arrivals send_udp(struct world *world, const struct experiment *experiment)
{
    enum fault fault = world->fault;
    double gap = 8 * PACKET / experiment->rate_bps[FORWARD];
    size_t count = (size_t)(experiment->seconds / gap);
    struct survey_packet *packets = calloc(count, sizeof *packets);
    double limiters[SURVEY_MOST_FLOWS + 1];
    for (size_t i = 0; i < COUNT_OF(limiters); i++)
        limiters[i] = -world->refilling;
    for (size_t i = 0; i < count; i++) {
        size_t flow = survey_flow(i, (size_t)experiment->streams);
        double now = (double)i * gap;
        double wait = pass(&limiters[SURVEY_MOST_FLOWS], now, world->capacity, PACKET, QUEUE);
        if (isfinite(wait) && (fault == POLICED || fault == SHAPED))
            wait += pass(limiters, now + wait, world->limit, world->bucket,
                         fault == SHAPED ? QUEUE : 0);
        else if (isfinite(wait) && (fault == UDP_HELD || fault == PER_FLOW))
            wait += pass(&limiters[fault == PER_FLOW ? flow : 0], now + wait, world->limit, PACKET,
                         QUEUE);
        bool lossy = fault == LOSSY || (fault == BAD_MEMBER && flow % 2);
        bool lost = lossy && random_uniform(&world->random) < world->loss;
        packets[i] = (struct survey_packet){(float)now, lost ? NAN : (float)wait};
    }
    struct arrivals arrivals = arrivals_summarise(
        &(struct survey_log){packets, count, (size_t)experiment->streams, PACKET, false});
    arrivals.host_dropped = 0;
    free(packets);
    return arrivals;
}

static void probe_routers(struct world *world, const struct experiment *experiment,
                          struct experiment_outcome *outcome)
{
    outcome->hops.count = experiment->routers;
    for (size_t hop = 1; hop <= experiment->routers; hop++) {
        ck_assert_double_ge(experiment->probe_gap, 0.01);
        struct hop_answers answers = {"192.0.2.1", .idle_sent = 12, .idle_answered = 12,
                                      .sent =
                                          round(experiment->probe_seconds / experiment->probe_gap)};
        double loss = hop < world->hop        ? 0
                      : world->fault == LOSSY ? world->loss
                                              : outcome->udp.late_loss;
        for (int i = 0; i < (int)answers.sent; i++)
            answers.answered += random_uniform(&world->random) >= loss;
        answers.queue = hop < world->hop ? 0 : outcome->udp.late_queue;
        if (hop == world->rationing) {
            answers.idle_answered = 6;
            answers.answered = 1;
        }
        outcome->hops.routers[hop - 1] = answers;
    }
}

/* Returns the seconds that the check took. */
static double diagnose(struct world *world, json_t *record)
{
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    diagnosis->record = record;
    diagnosis->possible = ~(1U << EXPERIMENT_FAMILY);
    diagnosis->streams = 1;
    diagnose_transfers(record, 1);
    double elapsed = 6;
    for (struct experiment experiment; diagnosis_next(diagnosis, elapsed, &experiment);) {
        struct experiment_outcome *outcome = &diagnosis->cases[FORWARD].outcomes[experiment.kind];
        if (experiment.rate_bps[FORWARD] > 0) {
            outcome->worked = true;
            outcome->udp = send_udp(world, &experiment);
            probe_routers(world, &experiment, outcome);
        } else {
            outcome->tcp = transfer(world, experiment.streams);
        }
        elapsed += experiment.seconds > 0 ? experiment.seconds : 1;
        if (experiment.kind == EXPERIMENT_SURVEY)
            diagnosis->survey_ended = elapsed;
        /* The other direction has its turns in between. */
        world->refilling = 5 * world->rtt + between(world, 0.05, 1);
        elapsed += world->refilling;
    }
    diagnosis_conclude(diagnosis);
    free(diagnosis);
    return elapsed;
}

START_TEST(only_the_true_cause_is_named_and_never_at_a_wrong_hop)
{
    struct world world = draw((enum fault)(_i % FAULTS), _i / FAULTS);
    json_t *record = probed(&world);
    ck_assert_double_lt(diagnose(&world, record), world.fault == HEALTHY ? 15 : 30);
    const json_t *findings = record_get(record, KEY_FINDINGS);
    const json_t *first = json_array_get(findings, 0);
    ck_assert_msg(json_array_size(findings) == (world.fault != HEALTHY) &&
                      (!first || finding_code(first) == named[world.fault]),
                  "fault %d: %s", world.fault, json_dumps(findings, 0));
    double hop = (double)world.hop;
    ck_assert(!(fabs(record_number(first, KEY_HOP) - hop) > 0));
    ck_assert(
        !(record_number(first, KEY_AFTER_HOP) >= hop || record_number(first, KEY_BY_HOP) < hop));
    if (world.fault == POLICED || world.fault == SHAPED) {
        bool hidden = world.rationing == world.hop || world.rationing + 1 == world.hop;
        ck_assert(record_get(first, hidden ? KEY_BY_HOP : KEY_HOP));
        ck_assert_double_eq_tol(record_number(record_figures(record, FORWARD), METRIC_CAPACITY_BPS),
                                world.limit, 0.05 * world.limit);
    }
    if (world.fault == MYSTERY)
        ck_assert_ptr_nonnull(strstr(record_text(first, KEY_MESSAGE), "a policer or shaper"));
    json_decref(record);
}

/* Under bit errors, which spare small packets and so the routers' answers. */
START_TEST(a_router_that_chance_left_in_doubt_is_probed_again)
{
    struct world world = draw(LOSSY, _i);
    world.hop = world.routers;
    world.rationing = 0;
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    *diagnosis = (struct diagnosis){probed(&world), ~(1U << EXPERIMENT_FAMILY), .streams = 1};
    int rounds = 0;
    for (struct experiment experiment; diagnosis_next(diagnosis, 6, &experiment);) {
        struct experiment_outcome *outcome = &diagnosis->cases[FORWARD].outcomes[experiment.kind];
        if (!(experiment.rate_bps[FORWARD] > 0))
            continue;
        outcome->worked = true;
        outcome->udp = send_udp(&world, &experiment);
        probe_routers(&world, &experiment, outcome);
        if (!experiment.mixed)
            continue;
        outcome->udp.sent_small = outcome->udp.sent;
        outcome->udp.sent *= 2;
        /* Of about nine losses that are expected, too many to clear it and too few to blame it. */
        struct hop_answers *last = &outcome->hops.routers[world.routers - 1];
        last->answered = last->sent - (rounds++ ? 10 : 2);
    }
    diagnosis_conclude(diagnosis);
    ck_assert_int_eq(rounds, 2);
    ck_assert_double_eq(
        record_number(record_finding(diagnosis->record, FINDING_LOSS_LIMITED, FORWARD), KEY_HOP),
        (double)world.hop);
    json_decref(diagnosis->record);
    free(diagnosis);
}

START_TEST(a_policer_that_the_trains_could_not_confirm_is_named)
{
    struct world world = draw(POLICED, _i);
    world.bucket = 100e3; /* small enough for trains to empty */
    json_t *record = probed(&world);
    json_t *figures = record_figures(record, FORWARD);
    record_set(figures, METRIC_AVAILABLE_BPS, 2 * world.limit);
    record_set(figures, METRIC_AVAILABLE_LOW_BPS, 0);
    diagnose(&world, record);
    ck_assert_ptr_nonnull(record_finding(record, FINDING_POLICER, FORWARD));
    json_decref(record);
}

START_TEST(a_bucket_too_small_to_confirm_is_not_named)
{
    struct world world = draw(HEALTHY, 0);
    json_t *record = probed(&world);
    record_add_finding(record, FINDING_SHAPER, FORWARD, "A token bucket.");
    record_set(record_figures(record, FORWARD), METRIC_BUCKET_BYTES, 2 * PACKET);
    diagnose(&world, record);
    ck_assert_uint_eq(json_array_size(record_get(record, KEY_FINDINGS)), 0);
    json_decref(record);
}

START_TEST(a_short_queue_that_small_probes_slip_through_is_not_placed_at_the_far_end)
{
    struct world world = draw(HEALTHY, 0);
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    *diagnosis = (struct diagnosis){probed(&world), 1U << EXPERIMENT_OVERLOAD, .streams = 1};
    struct experiment experiment;
    ck_assert(diagnosis_next(diagnosis, 6, &experiment));
    struct experiment_outcome *outcome = &diagnosis->cases[FORWARD].outcomes[experiment.kind];
    outcome->worked = true;
    outcome->udp = send_udp(&world, &experiment);
    outcome->udp.late_queue = 0.001;
    world.hop = world.routers + 1;
    world.rationing = 0;
    probe_routers(&world, &experiment, outcome);
    diagnosis_conclude(diagnosis);
    ck_assert_ptr_null(
        record_get(record_figures(diagnosis->record, FORWARD), METRIC_BOTTLENECK_HOP));
    json_decref(diagnosis->record);
    free(diagnosis);
}

START_TEST(the_other_family_is_tried_in_both_directions_and_the_slower_first)
{
    struct world world = draw(HEALTHY, 0);
    json_t *record = probed(&world);
    world.capacity /= 8;
    json_t *slower = probed(&world);
    json_object_set(record, "reverse", record_figures(slower, FORWARD));
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    *diagnosis = (struct diagnosis){record, 1U << EXPERIMENT_FAMILY, .streams = 1};
    struct experiment experiment;
    ck_assert(diagnosis_next(diagnosis, 6, &experiment) && experiment.directions[REVERSE]);
    ck_assert(diagnosis_next(diagnosis, 8, &experiment) && experiment.directions[FORWARD]);
    ck_assert(!diagnosis_next(diagnosis, 10, &experiment));
    free(diagnosis);
    json_decref(slower);
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests,
                   a_short_queue_that_small_probes_slip_through_is_not_placed_at_the_far_end);
    tcase_add_test(tests, the_other_family_is_tried_in_both_directions_and_the_slower_first);
    tcase_add_loop_test(tests, a_router_that_chance_left_in_doubt_is_probed_again, 0, 4);
    tcase_add_loop_test(tests, a_policer_that_the_trains_could_not_confirm_is_named, 0, 4);
    tcase_add_test(tests, a_bucket_too_small_to_confirm_is_not_named);
    tcase_add_loop_test(tests, only_the_true_cause_is_named_and_never_at_a_wrong_hop, 0,
                        SEEDS * FAULTS);
}
