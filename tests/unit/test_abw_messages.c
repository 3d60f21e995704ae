/* What a peer sends to sonde-abw, and what its plan makes of any times at all. */
#include "probes/abw/abw.h"
#include "probes/abw/estimate/train_plan.h"
#include "probes/abw/messages.h"
#include "support/suite.h"
#include "wire/framing.h"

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
    struct train_round round = {{{5, 1500, .burst = 1}, {200, 9000, 12345, SECOND, .burst = 7}}, 2};
    struct train_round read;
    json_t *message = round_to_message(&round, REVERSE);
    struct fields fields = {message, NULL};
    ck_assert_int_eq(round_from_message(&fields, &read), REVERSE);
    ck_assert_ptr_null(fields.bad);
    ck_assert_uint_eq(read.count, 2);
    for (const struct train *a = round.trains, *b = read.trains; a < round.trains + 2; a++, b++)
        ck_assert(a->count == b->count && a->size == b->size && a->gap == b->gap &&
                  a->pause == b->pause && a->burst == b->burst);
    json_decref(message);
}

START_TEST(times_survive_the_wire_with_their_holes)
{
    struct round_times times = {
        .times = {NO_TIME, -5, -5, NO_TIME, NO_TIME, 7 * SECOND, 0, 0, 0},
        .count = 9,
        .source = TIMESTAMP_USER,
        .offload = (enum offload)(_i / 2),
        .mtu = 1400,
        .drops = 3,
    };
    struct round_times read;
    json_t *message = times_to_message(&times, _i % 2);
    ck_assert_uint_eq(json_array_size(json_object_get(message, "steps")), _i % 2 ? 5 : 9);
    struct fields fields = {message, NULL};
    times_from_message(&fields, times.count, &read);
    ck_assert_ptr_null(fields.bad);
    ck_assert_mem_eq(read.times, times.times, times.count * sizeof *times.times);
    ck_assert(read.source == TIMESTAMP_USER && read.mtu == 1400 && read.drops == 3);
    ck_assert_int_eq(read.offload, times.offload);
    json_decref(message);
}

START_TEST(the_times_of_the_largest_round_fit_a_message)
{
    struct round_times times = {.count = ROUND_MAX_PACKETS};
    for (size_t i = 0; i < times.count; i++)
        times.times[i] =
            _i && i % 2 ? NO_TIME : (nanos)i * (PLAN_LONGEST_ROUND / ROUND_MAX_PACKETS);
    json_t *message = times_to_message(&times, true);
    char *text = json_to_text(message, false);
    ck_assert_uint_lt(strlen(text), TEST_MESSAGE_BYTES - 1024);
    free(text);
    json_decref(message);
}

#define TRAIN(count, size, gap)                                                                    \
    "{\"count\": " #count ", \"size\": " #size ", \"gap\": " #gap ", \"pause\": 0}"
#define BURSTS(size, burst)                                                                        \
    "{\"count\": 99, \"size\": " #size ", \"gap\": 0, \"pause\": 0, \"burst\": " #burst "}"
#define LONGEST TRAIN(4096, 1500, 0) ", "

static const char *const bad_rounds[] = {
    "{}",
    "{\"trains\": []}",
    "{\"trains\": [7]}",
    "{\"trains\": [" TRAIN(0, 1500, 0) "]}",
    "{\"trains\": [" TRAIN(5, 20, 0) "]}",
    "{\"trains\": [" TRAIN(5, 70000, 0) "]}",
    "{\"trains\": [" TRAIN(5, 1500, -1) "]}",
    "{\"trains\": [" TRAIN(300, 1500, 1000000000) "]}",
    "{\"trains\": [" TRAIN(4097, 1500, 0) "]}",
    "{\"trains\": [" LONGEST LONGEST LONGEST LONGEST TRAIN(1, 1500, 0) "]}",
    "{\"trains\": [" BURSTS(1500, 0) "]}",
    "{\"trains\": [" BURSTS(1500, 44) "]}",
    "{\"trains\": [" BURSTS(256, 65) "]}",
    "{\"trains\": [" BURSTS(0, 2) "]}",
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
    "{\"steps\": [], \"runs\": [], \"missing\": []}",
    "{\"steps\": [1], \"runs\": [1], \"missing\": []}",
    "{\"steps\": [1], \"runs\": [3], \"missing\": []}",
    "{\"steps\": [1], \"runs\": [2], \"missing\": [1]}",
    "{\"steps\": [1], \"runs\": [1, 1], \"missing\": []}",
    "{\"steps\": [1, 2], \"runs\": [2], \"missing\": []}",
    "{\"steps\": [1, 2], \"runs\": [2, 0], \"missing\": []}",
    "{\"steps\": [1, 2], \"runs\": [3, -1], \"missing\": []}",
    "{\"steps\": [1], \"runs\": [9000000000000000000], \"missing\": []}",
};

START_TEST(times_that_do_not_fit_the_round_are_refused)
{
    json_t *message = parse(bad_times[_i]);
    json_object_set_new(message, "stamps", json_string("kernel"));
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
    struct abw_options options = {.pairs = _i / 50 == 1 ? 20 : 0,
                                  .budget = _i / 50 == 2 ? 300 << 10 : 0};
    struct plan_limits limits = {1500,
                                 (size_t)options.budget,
                                 .offload = _i / 25 % 2,
                                 .pairs = (size_t)options.pairs,
                                 .rtt = MILLISECOND,
                                 .most_bytes = abw_allowance(&options)};
    train_plan_init(plan, &limits, 1);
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
        samples_add(samples, &plan->round, times);
    }
    const struct bandwidth *got = &plan->analysis.bandwidth;
    ck_assert_uint_le(samples->bytes, abw_allowance(&options));
    ck_assert_msg(isnan(got->available_bps) || (got->low_bps <= got->available_bps &&
                                                got->available_bps <= got->capacity_bps),
                  "case %d", _i);
    free(samples);
    free(plan);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_round_survives_the_wire);
    tcase_add_loop_test(tests, times_survive_the_wire_with_their_holes, 0, 6);
    tcase_add_loop_test(tests, the_times_of_the_largest_round_fit_a_message, 0, 2);
    tcase_add_loop_test(tests, a_round_out_of_range_is_refused, 0, COUNT_OF(bad_rounds));
    tcase_add_loop_test(tests, times_that_do_not_fit_the_round_are_refused, 0, COUNT_OF(bad_times));
    tcase_add_loop_test(tests, whatever_the_times_the_plan_ends_and_asks_only_for_valid_rounds, 0,
                        150);
}
