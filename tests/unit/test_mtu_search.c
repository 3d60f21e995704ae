#include "base/macros.h"
#include "model/path_model.h"
#include "probes/mtu/estimate/search.h"
#include "probes/mtu/rules.h"
#include "support/suite.h"

struct trial {
    const char *path;
    size_t ceiling, limit;
    size_t reported;    /* what ICMP says of larger packets; 0 if it is filtered */
    nanos answer_every; /* the far host's limit on answers, after a burst of six */
    uint64_t seed;
};

struct simulation {
    const struct trial *trial;
    struct mtu_search search;
    struct path_model there, back;
    nanos answer_at[MTU_MOST_PROBES], report_at;
    nanos now, credit_at;
};

static bool may_answer(struct simulation *run, nanos now)
{
    nanos every = run->trial->answer_every;
    nanos credit_at = MAX(run->credit_at, now - 6 * every) + every;
    if (credit_at > now)
        return false;
    run->credit_at = credit_at;
    return true;
}

/* The narrow link comes last, so probes that are too large still fill the queues. */
static void carry(struct simulation *run, size_t size)
{
    nanos *answer_at = &run->answer_at[run->search.sent - 1];
    *answer_at = NEVER;
    struct path_delivery probe = path_model_send(&run->there, run->now, size);
    bool fits = size <= run->trial->limit;
    if (probe.count == 0 || (fits && !may_answer(run, probe.times[0])))
        return;
    struct path_delivery answer = path_model_send(&run->back, probe.times[0], 60);
    if (answer.count > 0 && fits)
        *answer_at = answer.times[0];
    else if (answer.count > 0 && run->trial->reported)
        run->report_at = MIN(run->report_at, answer.times[0]);
}

static void step(struct simulation *run)
{
    nanos next = MIN(run->search.due, run->report_at);
    for (size_t i = 0; i < run->search.sent; i++)
        next = MIN(next, run->answer_at[i]);
    run->now = next;
    if (run->report_at == next) {
        run->report_at = NEVER;
        mtu_search_report(&run->search, run->trial->reported);
    }
    for (size_t i = 0; i < run->search.sent; i++)
        if (run->answer_at[i] == next) {
            run->answer_at[i] = NEVER;
            mtu_search_answer(&run->search, i, next);
        }
    for (size_t size = 0; (size = mtu_search_next(&run->search, next));)
        carry(run, size);
}

static void simulate(struct simulation *run, const struct trial *trial)
{
    *run = (struct simulation){.trial = trial, .report_at = NEVER, .credit_at = -NEVER};
    struct path_spec spec;
    ck_assert_ptr_null(path_spec_parse(&spec, trial->path));
    spec.seed = 2 * trial->seed;
    path_model_init(&run->there, &spec, 0);
    spec.seed++;
    path_model_init(&run->back, &spec, 0);
    mtu_search_init(&run->search, trial->ceiling, 2 * spec.delay, 0);
    run->search.ration = trial->answer_every;
    while (run->search.outcome == MTU_SEARCHING)
        step(run);
}

/* Returns how long it took. */
static nanos expect_exact(const struct trial *trial)
{
    struct simulation run;
    simulate(&run, trial);
    if (run.search.outcome != MTU_FOUND || run.search.passes != trial->limit)
        ck_abort_msg("%s, seed %d: %zu for %zu, outcome %d", trial->path, (int)trial->seed,
                     run.search.passes, trial->limit, run.search.outcome);
    return run.now;
}

static const struct {
    const char *path;
    nanos answer_every, within;
    uint64_t seeds;
} families[] = {
    {"rate=100M rtt=20ms loss=5%", 0, 3 * SECOND, 3000},
    {"rate=100M rtt=20ms loss=20%", 0, 30 * SECOND, 500},
    {"rate=10M load=50% queue=10ms rtt=20ms duplicate=5% loss=1%", 0, 10 * SECOND, 200},
    {"rate=512k rtt=100ms", 0, 30 * SECOND, 200},
    {"rate=100M rtt=20ms", SECOND, 30 * SECOND, 200},
};

START_TEST(finds_a_random_silent_limit_to_the_byte)
{
    for (uint64_t seed = 1; seed <= families[_i].seeds; seed++) {
        struct random random = {seed};
        struct trial trial = {families[_i].path, .ceiling = seed % 2 ? 9000 : 1500,
                              .answer_every = families[_i].answer_every, .seed = seed};
        trial.limit = 576 + random_next(&random) % (trial.ceiling - 575);
        nanos took = expect_exact(&trial);
        if (took > families[_i].within)
            ck_abort_msg("%s, seed %d: %.1f s", trial.path, (int)seed, nanos_to_seconds(took));
    }
}

START_TEST(usual_paths_take_few_round_trips)
{
    const char *path = "rate=1G rtt=100ms";
    ck_assert_int_lt(expect_exact(&(struct trial){path, 1500, .limit = 1500}), 101 * MILLISECOND);
    ck_assert_int_lt(expect_exact(&(struct trial){path, 9000, 1433, .reported = 1433}),
                     205 * MILLISECOND);
    ck_assert_int_lt(expect_exact(&(struct trial){path, 9000, .limit = 1500}), 530 * MILLISECOND);
}

START_TEST(a_router_that_promises_too_much_is_found_out)
{
    expect_exact(&(struct trial){"rtt=20ms", 9000, 1391, .reported = 4470});
    expect_exact(&(struct trial){"rtt=20ms", 9000, 1391, .reported = 20});
    expect_exact(&(struct trial){"rtt=20ms", 9000, 1391, .reported = 70000});
}

START_TEST(a_dead_path_gives_no_figure)
{
    struct simulation run;
    simulate(&run, &(struct trial){"rtt=20ms", 1500, .limit = 0});
    ck_assert_int_eq(run.search.outcome, MTU_GAVE_UP);
    ck_assert_uint_eq(run.search.passes, 0);
    ck_assert_int_lt(run.now, 5 * SECOND);
}

START_TEST(an_answer_to_no_probe_proves_nothing)
{
    struct mtu_search search;
    mtu_search_init(&search, 1500, 0, 0);
    mtu_search_next(&search, 0);
    mtu_search_answer(&search, 1, 0);
    mtu_search_answer(&search, UINT64_MAX, 0);
    ck_assert_uint_eq(search.passes, 0);
}

static const struct {
    size_t bytes, sender, receiver, believed;
    const char *limit, *finding;
} verdicts[] = {
    {1500, 1500, 1500, 1500, "interface", NULL},
    {1400, 1500, 1500, 1400, "router", NULL},
    {1400, 1500, 1500, 1500, "black-hole", "mtu-black-hole"},
    {1500, 9000, 9000, 1500, "router", "jumbo-blocked"},
    {1500, 9000, 9000, 4470, "black-hole", "mtu-black-hole"},
    {4470, 9000, 9000, 4470, "router", NULL},
    {1500, 9000, 1500, 9000, "receiver", NULL},
};

START_TEST(tells_the_kinds_of_limit_apart)
{
    json_t *record = json_object();
    diagnose_mtu(record, FORWARD,
                 &(struct path_mtu){verdicts[_i].bytes, verdicts[_i].bytes, verdicts[_i].sender,
                                    verdicts[_i].receiver, .believed = verdicts[_i].believed});
    ck_assert_str_eq(json_text_at(record, "forward.mtu_limited_by"), verdicts[_i].limit);
    ck_assert_pstr_eq(json_text_at(record, "findings.0.code"), verdicts[_i].finding);
    ck_assert_ptr_null(json_at(record, "findings.1"));
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, finds_a_random_silent_limit_to_the_byte, 0, COUNT_OF(families));
    tcase_add_test(tests, usual_paths_take_few_round_trips);
    tcase_add_test(tests, a_router_that_promises_too_much_is_found_out);
    tcase_add_test(tests, a_dead_path_gives_no_figure);
    tcase_add_test(tests, an_answer_to_no_probe_proves_nothing);
    tcase_add_loop_test(tests, tells_the_kinds_of_limit_apart, 0, COUNT_OF(verdicts));
}
