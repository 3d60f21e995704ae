#include "base/random.h"
#include "format/format.h"
#include "support/suite.h"

#include <string.h>

enum { LABEL_SEEDS = 2000, LABEL_BYTES = 100 };

static json_t *abw_record(void)
{
    json_t *record = record_new("abw");
    json_put_text(record, "time", "2026-01-02T03:04:05.678Z");
    json_put_text(record, "source", "near");
    json_put_text(record, "target", "far");
    json_put_number(record, "rtt.min_s", 0.00002);
    json_put_number(record, "forward.available_bps", 8e7);
    json_put_count(record, "forward.sent", 9007199254740993);
    json_put_number(record, "reverse.available_bps", 1e7);
    return record;
}

static char *formatted(const json_t *record, const char *format)
{
    char *text = format_record(format_find(format), record);
    ck_assert_ptr_nonnull(text);
    return text;
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static const struct {
    const char *format, *part;
} parts[] = {
    {"csv", "\n2026-01-02T03:04:05.678Z,abw,near,far,,ok,forward,,,2e-05,,,,,,,,,80000000,"},
    {"csv", ",9007199254740993,"},
    {"prometheus", "sonde_abw_available_bytes_per_second{probe=\"abw\",source=\"near\","
                   "target=\"far\",direction=\"reverse\"} 1250000\n"},
    {"prometheus", "# TYPE sonde_abw_available_bytes_per_second gauge\n"},
    {"prometheus", "target=\"far\"} 1767323045.678\n"},
    {"influx", "sonde_abw,source=near,target=far,direction=reverse success=1,rtt.min_s=2e-05,"
               "available_bps=10000000,status=\"ok\""},
    {"nagios", "| rtt.min_s=0.00002s;; forward.available_bps=80000000;; "},
};

START_TEST(each_format_has_the_figures_in_its_own_units)
{
    json_t *record = abw_record();
    char *text = formatted(record, parts[_i].format);
    ck_assert_msg(occurrences(text, parts[_i].part) == 1, "%s", text);
    free(text);
    json_decref(record);
}

static void random_label(struct random *random, char label[LABEL_BYTES])
{
    static const char *const pieces[] = {"a", "n", "0", " ", ",", "=", "\"",  "\\", "\\", "'", ";",
                                         "|", "{", "}", "#", "@", "-", "%5C", "%s", "é",  "東"};
    size_t length = 0;
    for (uint64_t count = 1 + random_next(random) % 12; count > 0; count--)
        length += (size_t)snprintf(label + length, LABEL_BYTES - length, "%s",
                                   pieces[random_next(random) % COUNT_OF(pieces)]);
}

/* Copies up to one of `ends`. A backslash before one of `escaped` stands for that character. */
static void unescape(const char *from, const char *ends, const char *escaped, char *to)
{
    for (; *from && !strchr(ends, *from); from++) {
        from += *from == '\\' && strchr(escaped, from[1]);
        *to++ = *from;
    }
    *to = '\0';
}

static void read_json(const char *text, const char *path, char *label)
{
    json_t *parsed = json_from_text(text, strlen(text), NULL);
    ck_assert_ptr_nonnull(json_text_at(parsed, path));
    snprintf(label, LABEL_BYTES, "%s", json_text_at(parsed, path));
    json_decref(parsed);
}

static void read_csv(const char *text, char *label)
{
    char cell[4 * LABEL_BYTES] = "";
    const char *from = strstr(text, ",\"{") + 2;
    for (char *to = cell; *from != '"' || *++from == '"';)
        *to++ = *from++;
    ck_assert_int_eq(*from, ',');
    read_json(cell, "site", label);
}

static void read_label(const char *format, const char *text, char *label)
{
    if (strcmp(format, "csv") == 0)
        read_csv(text, label);
    else if (strncmp(format, "json", 4) == 0)
        read_json(text, "labels.site", label);
    else if (strcmp(format, "prometheus") == 0 || strstr(text, ",exact_site=\""))
        unescape(strstr(text, "site=\"") + 6, "\"", "\"\\", label);
    else
        unescape(strstr(text, ",site=") + 6, ", ", ",= ", label);
}

static const char *const labelled[] = {"json", "jsonl", "csv", "prometheus", "influx"};

START_TEST(any_label_stays_intact)
{
    for (uint64_t seed = 0; seed < LABEL_SEEDS; seed++) {
        char label[LABEL_BYTES];
        char read[LABEL_BYTES];
        random_label(&(struct random){seed}, label);
        json_t *record = abw_record();
        json_put_text(record, "labels.site", label);
        char *text = formatted(record, labelled[_i]);
        /* The tag may look like the field that follows it. */
        const char *exact = strstr(text, ",exact_site=\"");
        read_label(labelled[_i], exact ? exact : text, read);
        ck_assert_msg(strcmp(read, label) == 0, "seed %d: %s", (int)seed, text);
        free(text);
        json_decref(record);
    }
}

START_TEST(no_text_adds_a_line_or_performance_data)
{
    json_t *record = abw_record();
    json_object_set_new(record, "target", json_string("a|b=1\nc"));
    json_put(record, "labels", json_pack("{ss}", "9 x\n", "1\n2"));
    char *nagios = formatted(record, "nagios");
    char *influx = formatted(record, "influx");
    ck_assert_uint_eq(occurrences(nagios, "|"), 1);
    ck_assert_uint_eq(occurrences(nagios, "\n"), 1);
    ck_assert_uint_eq(occurrences(influx, "\n"), 2);
    ck_assert_uint_eq(occurrences(influx, ",label_9_x_=1?2"), 2);
    free(nagios);
    free(influx);
    json_decref(record);
}

START_TEST(a_formula_stays_text)
{
    static const char *const formulas[] = {"=1+1", "+1", "-1", "@SUM(A1)", " =1"};
    for (size_t i = 0; i < COUNT_OF(formulas); i++) {
        json_t *record = abw_record();
        json_put_text(record, "target", formulas[i]);
        char *text = formatted(record, "csv");
        ck_assert_uint_eq(occurrences(text, ",near,'"), 2);
        free(text);
        json_decref(record);
    }
}

START_TEST(the_last_record_of_each_series_is_exposed)
{
    json_t *records = json_pack("[ooo]", abw_record(), abw_record(), abw_record());
    json_put_count(json_array_get(records, 1), "options.streams", 4);
    json_object_del(json_array_get(records, 2), "reverse");
    char *text = formatted(records, "prometheus");
    ck_assert_uint_eq(occurrences(text, "# TYPE sonde_success"), 1);
    ck_assert_uint_eq(occurrences(text, "\nsonde_success{"), 2);
    ck_assert_uint_eq(occurrences(text, "direction=\"reverse\""), 1);
    free(text);
    json_decref(records);
}

START_TEST(a_record_with_almost_nothing_can_be_written)
{
    json_t *record =
        json_pack("{sssis[i]si}", "probe", "new", "forward", 1, "findings", 2, "labels", 3);
    for (size_t i = 0; format_at(i); i++) {
        char *text = formatted(record, format_at(i)->name);
        ck_assert_int_eq(text[strlen(text) - 1], '\n');
        free(text);
    }
    json_decref(record);
}

/* The record has 80M forward and 10M in reverse. */
static const struct {
    const char *warning, *critical;
    sonde_state state;
} checks[] = {
    {NULL, NULL, SONDE_STATE_OK},
    {"available_bps=10M:", NULL, SONDE_STATE_OK},
    {"available_bps=11M:", NULL, SONDE_STATE_WARNING},
    {"forward.available_bps=11M:", NULL, SONDE_STATE_OK},
    {"available_bps=50M:", "available_bps=20000000:", SONDE_STATE_CRITICAL},
    {NULL, "available_bps=80M", SONDE_STATE_OK},
    {NULL, "available_bps=~:79M", SONDE_STATE_CRITICAL},
    {NULL, "available_bps=@20M:70M", SONDE_STATE_OK},
    {NULL, "available_bps=@10M:70M", SONDE_STATE_CRITICAL},
    {"available_bps=-1:1G,rtt.min_s=10us", NULL, SONDE_STATE_WARNING},
    {"rtt.min_s=1ms", NULL, SONDE_STATE_OK},
    {"capacity_bps=1M:", NULL, SONDE_STATE_UNKNOWN},
    {"sent=1:", NULL, SONDE_STATE_UNKNOWN},
    {"capacity_bps=1M:", "available_bps=1G:", SONDE_STATE_CRITICAL},
};

START_TEST(thresholds_follow_the_standard_ranges)
{
    json_t *record = abw_record();
    sonde_state state = SONDE_STATE_OK;
    free(format_check(record, checks[_i].warning, checks[_i].critical, &state));
    ck_assert_int_eq(state, checks[_i].state);
    json_decref(record);
}

START_TEST(a_lower_bound_raises_no_alarm_for_being_low)
{
    json_t *record = abw_record();
    json_put_flag(record, "reverse.lower_bound", true);
    sonde_state state = SONDE_STATE_OK;
    free(format_check(record, NULL, "available_bps=20M:", &state));
    ck_assert_int_eq(state, SONDE_STATE_UNKNOWN);
    free(format_check(record, NULL, "reverse.available_bps=5M", &state));
    ck_assert_int_eq(state, SONDE_STATE_CRITICAL);
    json_decref(record);
}

/* As this version writes it, as release 0.1 did, and with the transfer limited by a host too. */
static const struct {
    const char *limited_by;
    bool lower_bound;
    sonde_state state;
} limited_checks[] = {{"path", false, SONDE_STATE_CRITICAL},
                      {"path", true, SONDE_STATE_CRITICAL},
                      {"sender", true, SONDE_STATE_UNKNOWN}};

START_TEST(a_host_limited_capacity_leaves_a_slow_check_critical)
{
    json_t *record =
        json_pack("{si ss ss s{sf sf sb ss}}", "schema", 1, "probe", "check", "status", "ok",
                  "forward", "throughput_bps", 3e7, "capacity_bps", 2e8, "capacity_lower_bound", 1,
                  "limited_by", limited_checks[_i].limited_by);
    if (limited_checks[_i].lower_bound)
        json_put_flag(record, "forward.lower_bound", true);
    sonde_state state = SONDE_STATE_OK;
    free(format_check(record, NULL, "throughput_bps=50M:", &state));
    ck_assert_int_eq(state, limited_checks[_i].state);
    free(format_check(record, NULL, "capacity_bps=500M:", &state));
    ck_assert_int_eq(state, SONDE_STATE_UNKNOWN);
    json_decref(record);
}

START_TEST(bad_thresholds_are_refused)
{
    static const char *const bad[] = {
        "",       "10",         "nonesuch=1",          "sent=",        "sent=:",  "sent=2:1",
        "sent=x", "sent=1:2:3", "forward.rtt.min_s=1", "timestamps=1", "sent=1,", "sent=5%"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        char *error = sonde_thresholds_error("abw", bad[i]);
        ck_assert_msg(error, "%s", bad[i]);
        free(error);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_format_has_the_figures_in_its_own_units, 0, COUNT_OF(parts));
    tcase_add_loop_test(tests, any_label_stays_intact, 0, COUNT_OF(labelled));
    tcase_add_test(tests, no_text_adds_a_line_or_performance_data);
    tcase_add_test(tests, a_formula_stays_text);
    tcase_add_test(tests, the_last_record_of_each_series_is_exposed);
    tcase_add_test(tests, a_record_with_almost_nothing_can_be_written);
    tcase_add_loop_test(tests, thresholds_follow_the_standard_ranges, 0, COUNT_OF(checks));
    tcase_add_test(tests, a_lower_bound_raises_no_alarm_for_being_low);
    tcase_add_loop_test(tests, a_host_limited_capacity_leaves_a_slow_check_critical, 0,
                        COUNT_OF(limited_checks));
    tcase_add_test(tests, bad_thresholds_are_refused);
}
