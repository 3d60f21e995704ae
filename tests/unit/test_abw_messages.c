/* What a peer sends to sonde-abw, and what its plan makes of any times at all. */
#include "estimate/abw/train_plan.h"
#include "probe/abw/messages.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static json_t *parse(const char *text)
{
    json_t *message = json_from_text(text, strlen(text), NULL);
    ck_assert_ptr_nonnull(message);
    return message;
}

START_TEST(a_round_survives_the_wire)
{
    struct train_round round = {{{5, 1500, 0, 0}, {200, 9000, 12345, SECOND}}, 2};
    struct train_round read;
    json_t *message = round_to_message(&round, REVERSE);
    struct fields fields = {message, NULL};
    ck_assert_int_eq(round_from_message(&fields, &read), REVERSE);
    ck_assert_ptr_null(fields.bad);
    ck_assert_uint_eq(read.count, 2);
    ck_assert_mem_eq(read.trains, round.trains, 2 * sizeof *round.trains);
    json_decref(message);
}

START_TEST(times_survive_the_wire_with_their_holes)
{
    struct round_times times = {{NO_TIME, -5, NO_TIME, 7 * SECOND, 0}, 5, STAMP_USER, 1400};
    struct round_times read;
    json_t *message = times_to_message(&times);
    struct fields fields = {message, NULL};
    times_from_message(&fields, 5, &read);
    ck_assert_ptr_null(fields.bad);
    ck_assert_mem_eq(read.times, times.times, 5 * sizeof *times.times);
    ck_assert(read.source == STAMP_USER && read.mtu == 1400);
    json_decref(message);
}

#define TRAIN(count, size, gap)                                                                    \
    "{\"count\": " #count ", \"size\": " #size ", \"gap\": " #gap ", \"pause\": 0}"

static const char *const bad_rounds[] = {
    "{}",
    "{\"trains\": []}",
    "{\"trains\": [7]}",
    "{\"trains\": [" TRAIN(0, 1500, 0) "]}",
    "{\"trains\": [" TRAIN(5, 20, 0) "]}",
    "{\"trains\": [" TRAIN(5, 70000, 0) "]}",
    "{\"trains\": [" TRAIN(5, 1500, -1) "]}",
    "{\"trains\": [" TRAIN(300, 1500, 1000000000) "]}",
    "{\"trains\": [" TRAIN(300, 1500, 0) ", " TRAIN(300, 1500, 0) "]}",
};

START_TEST(a_round_out_of_range_is_refused)
{
    json_t *message = parse(bad_rounds[_i]);
    struct fields fields = {message, NULL};
    struct train_round round;
    round_from_message(&fields, &round);
    ck_assert_ptr_nonnull(fields.bad);
    json_decref(message);
}

static const char *const bad_times[] = {
    "{\"steps\": [1], \"missing\": []}",
    "{\"steps\": [1, 2, 3], \"missing\": []}",
    "{\"steps\": [1, 2], \"missing\": [2]}",
    "{\"steps\": [1, 9000000000000000000], \"missing\": []}",
};

START_TEST(times_that_do_not_fit_the_round_are_refused)
{
    json_t *message = parse(bad_times[_i]);
    struct fields fields = {message, NULL};
    struct round_times times;
    times_from_message(&fields, 2, &times);
    ck_assert_ptr_nonnull(fields.bad);
    json_decref(message);
}

static nanos next_time(struct random *random, nanos *clock, double scale)
{
    *clock += llround(scale * (random_exponential(random, 1) - 0.05));
    return random_next(random) % 16 ? *clock : NO_TIME;
}

START_TEST(whatever_the_times_the_plan_ends_and_asks_only_for_valid_rounds)
{
    static const double scales[] = {0, 1, 1e4, 1e7, 1e12};
    struct train_plan *plan = malloc(sizeof *plan);
    struct train_samples *samples = calloc(1, sizeof *samples);
    ck_assert(plan && samples);
    struct random random = {(uint64_t)_i};
    struct packet_times clocks = {0, 0};
    train_plan_init(plan,
                    &(struct plan_limits){1500, .pairs = _i < 25 ? 0 : 20, .rtt = MILLISECOND}, 1);
    while (train_plan_next(plan, samples)) {
        json_t *message = round_to_message(&plan->round, FORWARD);
        struct fields fields = {message, NULL};
        struct train_round round;
        round_from_message(&fields, &round);
        ck_assert_msg(!fields.bad, "case %d: bad %s", _i, fields.bad);
        json_decref(message);

        struct packet_times times[ROUND_MAX_PACKETS];
        for (size_t i = 0; i < round_packets(&round); i++) {
            times[i].sent = next_time(&random, &clocks.sent, scales[_i % 5]);
            times[i].arrived = next_time(&random, &clocks.arrived, scales[_i / 5 % 5]);
        }
        samples_add(samples, &round, times);
    }
    const struct bandwidth *got = &plan->analysis.bandwidth;
    ck_assert_uint_le(samples->packet_count, PLAN_DEFAULT_PACKETS + 48);
    ck_assert_msg(isnan(got->available_bps) || (got->low_bps <= got->available_bps &&
                                                got->available_bps <= got->capacity_bps),
                  "case %d", _i);
    free(samples);
    free(plan);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_round_survives_the_wire);
    tcase_add_test(tests, times_survive_the_wire_with_their_holes);
    tcase_add_loop_test(tests, a_round_out_of_range_is_refused, 0, COUNT_OF(bad_rounds));
    tcase_add_loop_test(tests, times_that_do_not_fit_the_round_are_refused, 0, COUNT_OF(bad_times));
    tcase_add_loop_test(tests, whatever_the_times_the_plan_ends_and_asks_only_for_valid_rounds, 0,
                        50);
}
