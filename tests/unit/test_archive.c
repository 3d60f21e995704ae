#include "history/archive/archive.h"
#include "history/archive/skim.h"
#include "history/route.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static const char sample[] =
    "{\"schema\":1,\"probe\":\"tcp\",\"id\":\"a1\",\"time\":\"2026-01-01T00:00:00.000Z\","
    "\"labels\":{\"a\":\"Gen\xc3\xa8ve "
    "\\\"x\\\"\",\"b\":null},\"options\":{\"ab\":true,\"ac\":-1.5e-3},"
    "\"forward\":{\"bytes\":900719925474099301,\"throughput_bps\":7100000,\"rows\":[[],{},1e+10,"
    "false],"
    "\"hops\":[{\"address\":\"::1\",\"sent\":0}]}}";

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool is_part_of(json_t *part, const json_t *whole)
{
    bool is_part = whole && json_typeof(part) == json_typeof(whole);
    const char *key = NULL;
    json_t *member = NULL;
    size_t index = 0;
    json_object_foreach (part, key, member)
        is_part = is_part && is_part_of(member, json_object_get(whole, key));
    json_array_foreach (part, index, member)
        is_part = is_part && is_part_of(member, json_array_get(whole, index));
    return is_part && (json_is_object(part) || json_is_array(part) || json_equal(part, whole));
}

static bool skims_as_jansson_does(const char *text)
{
    json_t *skimmed = record_skim(text);
    json_t *whole = skimmed ? json_from_text(text, strlen(text), NULL) : NULL;
    bool agrees = !skimmed || is_part_of(skimmed, whole);
    json_decref(skimmed);
    json_decref(whole);
    return agrees;
}

START_TEST(the_skim_agrees_with_jansson_or_declines_whichever_byte_changes)
{
    json_t *skimmed = record_skim(sample);
    ck_assert_double_eq(record_number(skimmed, "options.ac"), -1.5e-3);
    ck_assert_str_eq(record_text(skimmed, "forward.hops.0.address"), "::1");
    json_decref(skimmed);
    for (size_t at = 0; at < sizeof sample - 1; at++)
        for (int byte = 0; byte < 256; byte++) {
            char text[sizeof sample];
            memcpy(text, sample, sizeof text);
            text[at] = (char)byte;
            if (!skims_as_jansson_does(text))
                ck_abort_msg("%s", text);
        }
}

START_TEST(the_skim_keeps_every_metric_that_the_archive_does)
{
    for (size_t i = 1; archive_metric(i); i++) {
        json_t *record = json_pack("{ss}", "id", "a");
        record_set(record, archive_metric(i), 2);
        char *text = json_to_text(record, false);
        json_t *skimmed = record_skim(text);
        ck_assert_msg(json_equal(skimmed, record), "%s", text);
        json_decref(skimmed);
        json_decref(record);
        free(text);
    }
}

START_TEST(routes_differ_only_in_what_both_traces_saw)
{
    static const struct {
        const char *one, *other, *merged;
    } cases[] = {
        {"a * c", "* b c", "a b c"},     {"a b c", "a ...", "a b c"}, {"a * * * ...", "a b", "a b"},
        {"a ...", "a * ...", "a * ..."}, {"a b c", "a x c", NULL},    {"a c", "a b c", NULL},
        {"a * c", "a * * c", NULL},      {"a x ...", "a b c", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(routes_differ(cases[i].one, cases[i].other) == !cases[i].merged, "case %zu",
                      i);
        char *merged = cases[i].merged ? routes_merge(cases[i].one, cases[i].other) : NULL;
        ck_assert_pstr_eq(merged, cases[i].merged);
        free(merged);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_skim_agrees_with_jansson_or_declines_whichever_byte_changes);
    tcase_add_test(tests, the_skim_keeps_every_metric_that_the_archive_does);
    tcase_add_test(tests, routes_differ_only_in_what_both_traces_saw);
}
