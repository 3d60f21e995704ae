/* The hourly quota and the allowance of one test, on a clock of the test's own. */
#include "server/allowance.h"
#include "support/suite.h"

#include <string.h>

#define MINUTE (60 * SECOND)
#define MB (INT64_C(1) << 20)

static struct quota quota;
static struct options config;

static void set_up(void)
{
    ck_assert(quota_init(&quota) && options_init(&config, &server_config_table));
}

static void tear_down(void)
{
    quota_free(&quota);
    options_free(&config);
}

static union address numbered(uint32_t number)
{
    return (union address){.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = number}};
}

static int64_t charge(uint32_t client, int64_t bytes, nanos now)
{
    union address address = numbered(client);
    return quota_charge(&quota, &address, bytes, now).bytes;
}

static struct allowance unauthenticated(const char *text)
{
    union address address;
    ck_assert(address_parse(text, &address));
    return allowance_for(&config, &quota, &address, true);
}

START_TEST(an_hour_starts_with_the_first_byte)
{
    ck_assert_int_eq(charge(1, 0, 0), 0);
    ck_assert_int_eq(charge(1, 5, 30 * MINUTE), 5);
    ck_assert_int_eq(charge(2, 1, 30 * MINUTE), 1);
    ck_assert_int_eq(charge(1, 7, 89 * MINUTE), 12);
    ck_assert_int_eq(charge(1, 3, 90 * MINUTE), 3);
}

START_TEST(a_connection_limits_of_small_clients_does_not_free_a_large_one)
{
    charge(0, 100 * MB, 0);
    for (uint32_t client = 1; client < 2 * QUOTA_CLIENTS; client++)
        ck_assert_int_eq(charge(client, MB, MINUTE), MB);
    ck_assert_uint_eq(quota.count, QUOTA_CLIENTS);
    ck_assert_int_eq(charge(0, 0, MINUTE), 100 * MB);
}

START_TEST(tests_at_once_share_the_quota_until_the_time_that_was_named)
{
    struct allowance one = unauthenticated("2001:db8::1"), other = unauthenticated("2001:db8::2");
    struct allowance outside = unauthenticated("2001:db8:0:1::1");
    int64_t half = one.limits.hourly_bytes / 2;
    struct failure failure = {0};
    ck_assert(allowance_spend(&one, TRAFFIC_OTHER, half, 0, &failure));
    ck_assert(allowance_spend(&other, TRAFFIC_OTHER, half, MINUTE, &failure));
    ck_assert(allowance_spend(&outside, TRAFFIC_OTHER, half, MINUTE, &failure));
    ck_assert(!allowance_spend(&one, TRAFFIC_OTHER, 2 * MB, 18 * MINUTE + SECOND, &failure));
    ck_assert_msg(strstr(failure.message, "try again in 42 min"), "%s", failure.message);
    ck_assert(!allowance_admits(&other, &(struct demand){0}, 59 * MINUTE, &failure));
    ck_assert(allowance_admits(&other, &(struct demand){0}, 60 * MINUTE, &failure));
}

START_TEST(udp_at_the_limit_passes_and_above_it_does_not)
{
    struct allowance allowance = unauthenticated("192.0.2.1");
    int64_t per_second = (int64_t)(allowance.limits.udp_bps / 8 * (_i ? 1.2 : 1));
    struct failure failure = {0};
    for (nanos now = SECOND; now <= MINUTE; now += SECOND)
        allowance_spend(&allowance, TRAFFIC_UDP_STREAM_IN, per_second, now, &failure);
    ck_assert_int_eq(failure.cause, _i ? CAUSE_LIMIT : CAUSE_NONE);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, an_hour_starts_with_the_first_byte);
    tcase_add_test(tests, a_connection_limits_of_small_clients_does_not_free_a_large_one);
    tcase_add_test(tests, tests_at_once_share_the_quota_until_the_time_that_was_named);
    tcase_add_loop_test(tests, udp_at_the_limit_passes_and_above_it_does_not, 0, 2);
}
