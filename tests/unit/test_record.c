#include "format/average.h"
#include "support/suite.h"

#include <sodium.h>
#include <string.h>

static sonde_record *parse(const char *json)
{
    sonde_record *record = sonde_record_parse(json, NULL);
    ck_assert_ptr_nonnull(record);
    return record;
}

START_TEST(unknown_is_left_out_and_figures_are_rounded_by_unit)
{
    json_t *object = json_object();
    json_put_number(object, "a.lost_bps", NAN);
    json_put_number(object, "b.rate_bps", 96533333.33);
    json_put_number(object, "b.min_s", 0.0400000004);
    json_put_number(object, "b.loss_ratio", 1.0 / 3);
    json_put_number(object, "b.none_ratio", 0);
    char *text = json_to_text(object, false);
    ck_assert_str_eq(text, "{\"b\":{\"rate_bps\":96533333,\"min_s\":0.04,\"loss_ratio\":0.333333,"
                           "\"none_ratio\":0.0}}");
    free(text);
    json_decref(object);
}

static const struct {
    const char *measured, *status;
    enum cause cause;
    sonde_status exit_status;
} outcomes[] = {
    {"forward.bytes", "ok", CAUSE_NONE, SONDE_OK},
    {"forward.bytes", "partial", CAUSE_UDP_BLOCKED, SONDE_PARTIAL},
    {"forward.bytes", "partial", CAUSE_LIMIT, SONDE_REFUSED},
    {"rtt.min_s", "error", CAUSE_UDP_BLOCKED, SONDE_UNREACHABLE},
    {"rtt.min_s", "partial", CAUSE_SILENCE, SONDE_PARTIAL},
    {"elapsed_s", "error", CAUSE_TIMEOUT, SONDE_PARTIAL},
};

START_TEST(the_status_follows_from_the_cause_and_what_was_measured)
{
    json_t *record = json_pack("{s:s}", "status", "ok");
    json_put_number(record, outcomes[_i].measured, 1);
    json_object_at(record, "reverse");
    record_set_outcome(record, &(struct failure){outcomes[_i].cause, "why"});
    ck_assert_pstr_eq(json_text_at(record, "status"), outcomes[_i].status);
    ck_assert_int_eq(record_status(record), outcomes[_i].exit_status);
    ck_assert_ptr_null(json_at(record, "reverse"));
    json_decref(record);
}

START_TEST(a_caller_can_walk_a_record_and_counts_stay_exact)
{
    sonde_record *record =
        parse("{\"schema\": 1, \"probe\": \"new\", \"findings\": [{\"code\": "
              "\"x\"}], \"forward\": {\"bytes\": 9007199254740993, \"r\": 0.5}}");
    int64_t count = 0;
    double number = 7;
    ck_assert_int_eq(sonde_record_integer(record, "forward.bytes", &count), SONDE_OK);
    ck_assert_int_eq(count, 9007199254740993);
    ck_assert_int_eq(sonde_record_integer(record, "forward.r", &count), SONDE_USAGE);
    ck_assert_int_eq(sonde_record_number(record, "reverse.bytes", &number), SONDE_USAGE);
    ck_assert_double_eq(number, 7);
    ck_assert_uint_eq(sonde_record_count(record, ""), 4);
    ck_assert_uint_eq(sonde_record_count(record, "findings"), 1);
    ck_assert_pstr_eq(sonde_record_string(record, "findings.0.code"), "x");
    ck_assert_pstr_eq(sonde_record_string(record, "findings.1.code"), NULL);
    ck_assert_pstr_eq(sonde_record_key(record, "forward", 1), "r");
    ck_assert_pstr_eq(sonde_record_key(record, "forward", 2), NULL);

    char *line = sonde_record_format(record, "jsonl");
    ck_assert_ptr_eq(strchr(line, '\n'), line + strlen(line) - 1);
    sonde_record *again = parse(line);
    ck_assert(json_equal((json_t *)record, (json_t *)again));
    ck_assert_ptr_null(sonde_record_format(record, "xml"));
    sonde_free(line);
    sonde_record_free(again);
    sonde_record_free(record);
}

static const char *const refusals[][2] = {
    {"{\"schema\": 1,", "line 1"},
    {"[]", "not a record"},
    {"{\"schema\": 2, \"probe\": \"abw\"}", "newer"},
    {"{\"schema\": 1, \"probe\": \"abw\", \"probe\": \"tcp\"}", "duplicate"},
};

START_TEST(what_is_not_a_record_is_refused_with_the_cause)
{
    char *error = NULL;
    ck_assert_ptr_null(sonde_record_parse(refusals[_i][0], &error));
    ck_assert_msg(strstr(error, refusals[_i][1]), "%s", error);
    sonde_free(error);
}

START_TEST(text_survives_a_bare_record_of_any_probe_and_holds_no_escape_code)
{
    for (size_t i = 0; sonde_probe_name(i); i++) {
        json_t *record = json_pack("{s:s, s:s, s:{s:i}}", "probe", sonde_probe_name(i), "target",
                                   "\x1b[2Jfar", "forward", "new", 1);
        char *text = sonde_record_format((sonde_record *)record, "text");
        ck_assert_msg(strstr(text, "?[2Jfar") && !strchr(text, '\x1b') && !strstr(text, "nan"),
                      "%s", text);
        sonde_free(text);
        json_decref(record);
    }
}

START_TEST(the_average_starts_as_a_mean_and_skips_failed_samples)
{
    static const double samples[][2] = {{80, 80}, {40, 60}, {-1, NAN},
                                        {30, 50}, {50, 50}, {90, 60}};
    ck_assert_int_ge(sodium_init(), 0);
    json_t *state = json_object();
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        json_t *record = record_new("abw");
        json_put_number(record, "forward.available_bps", samples[i][0]);
        record_set_outcome(
            record, &(struct failure){.cause = samples[i][0] < 0 ? CAUSE_SILENCE : CAUSE_NONE});
        record_add_averages(record, state);
        double average = json_number_at(record, "forward.average.available_bps");
        ck_assert(average == samples[i][1] || (isnan(average) && isnan(samples[i][1])));
        json_decref(record);
    }
    json_decref(state);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, unknown_is_left_out_and_figures_are_rounded_by_unit);
    tcase_add_loop_test(tests, the_status_follows_from_the_cause_and_what_was_measured, 0,
                        COUNT_OF(outcomes));
    tcase_add_test(tests, a_caller_can_walk_a_record_and_counts_stay_exact);
    tcase_add_loop_test(tests, what_is_not_a_record_is_refused_with_the_cause, 0,
                        COUNT_OF(refusals));
    tcase_add_test(tests, text_survives_a_bare_record_of_any_probe_and_holds_no_escape_code);
    tcase_add_test(tests, the_average_starts_as_a_mean_and_skips_failed_samples);
}
