#include "base/text.h"
#include "base/units.h"
#include "net/address.h"
#include "probes/job.h"
#include "server/config.h"
#include "support/suite.h"

#define BAD NAN

static const struct {
    bool (*parse)(const char *, double *);
    const char *text;
    double value;
} quantities[] = {
    {parse_size, "8M", 8388608},    {parse_size, "8m", 8388608},    {parse_size, "8MB", 8388608},
    {parse_size, "8 MiB", 8388608}, {parse_size, "1.5k", 1536},     {parse_size, "1472", 1472},
    {parse_size, "1.5", BAD},       {parse_size, "8Mbit", BAD},     {parse_size, "-1", BAD},
    {parse_size, "1,5M", BAD},      {parse_size, "M", BAD},         {parse_size, "", BAD},
    {parse_rate, "100M", 1e8},      {parse_rate, "1.5g", 1.5e9},    {parse_rate, "100Mbit/s", 1e8},
    {parse_rate, "512kbps", 512e3}, {parse_rate, "1e9", 1e9},       {parse_rate, "0", 0},
    {parse_rate, "100MB/s", BAD},   {parse_rate, "inf", BAD},       {parse_rate, "1e999", BAD},
    {parse_time, "0.5", 0.5},       {parse_time, ".5s", 0.5},       {parse_time, "500ms", 0.5},
    {parse_time, "2min", 120},      {parse_time, "1h", 3600},       {parse_time, "1.2.3", BAD},
    {parse_time, "nan", BAD},       {parse_time, "5 parsecs", BAD}, {parse_count, "0x20", 32},
    {parse_count, "010", 10},       {parse_count, "0x", BAD},       {parse_count, "2.5", BAD},
    {parse_number, "50%", 0.5},
};

START_TEST(quantities_are_read_or_refused)
{
    double value = 0;
    bool parsed = quantities[_i].parse(quantities[_i].text, &value);
    ck_assert_msg(parsed == !isnan(quantities[_i].value), "%s", quantities[_i].text);
    if (parsed)
        ck_assert_double_eq(value, quantities[_i].value);
}

START_TEST(phrases_have_three_digits)
{
    ck_assert_int_eq(strcmp(rate_phrase(96.53e6).text, "96.5 Mbit/s"), 0);
    ck_assert_int_eq(strcmp(rate_phrase(999.7e6).text, "1.00 Gbit/s"), 0);
    ck_assert_int_eq(strcmp(size_phrase(222 * 1024).text, "222 KB"), 0);
    ck_assert_int_eq(strcmp(time_phrase(0.04012).text, "40.1 ms"), 0);
    ck_assert_int_eq(strcmp(percent_phrase(1e-5).text, "0.001%"), 0);
    ck_assert_int_eq(strcmp(size_phrase(NAN).text, "-"), 0);
}

START_TEST(text_from_outside_cannot_steer_a_terminal)
{
    char text[] = "Gen\xc3\xa8ve \x1b[2J \xc2\x9b \xff \xe2\x82";
    text_make_printable(text);
    ck_assert_str_eq(text, "Gen\xc3\xa8ve ?[2J ?? ? ??");
}

static const struct {
    const char *text, *host;
    int port;
} targets[] = {
    {"far", "far", 1},       {"far:99", "far", 99},  {"2001:db8::1", "2001:db8::1", 1},
    {"[::1]:99", "::1", 99}, {"[::1]", "::1", 1},    {"far:", NULL, 0},
    {"far:0", NULL, 0},      {"far:65536", NULL, 0}, {"[::1", NULL, 0},
    {"[::1]99", NULL, 0},    {":99", NULL, 0},
};

START_TEST(targets_split_into_host_and_port)
{
    char host[64];
    int port = 1;
    bool split = split_host_port(targets[_i].text, host, sizeof host, &port);
    ck_assert_pstr_eq(split ? host : NULL, targets[_i].host);
    ck_assert_int_eq(split ? port : 0, targets[_i].port);
}

static bool contains(const char *network, const char *host)
{
    struct subnet subnet;
    union address address;
    ck_assert(subnet_parse(network, &subnet) && address_parse(host, &address));
    return subnet_contains(&subnet, &address);
}

START_TEST(subnets_hold_their_own_addresses_only)
{
    ck_assert(contains("192.0.2.128/25", "192.0.2.200"));
    ck_assert(!contains("192.0.2.128/25", "192.0.2.127"));
    ck_assert(contains("192.0.2.1", "::ffff:192.0.2.1"));
    ck_assert(contains("2001:db8::/33", "2001:db8:7fff::1"));
    ck_assert(!contains("2001:db8::/33", "2001:db8:8000::1"));
    ck_assert(!contains("0.0.0.0/0", "::1"));
    ck_assert(!contains("::/0", "192.0.2.1"));
    struct subnet subnet;
    ck_assert(!subnet_parse("192.0.2.0/33", &subnet));
    ck_assert(!subnet_parse("192.0.2.0/", &subnet));
    ck_assert(!subnet_parse("192.0/16", &subnet));
}

START_TEST(a_bad_value_names_the_option_shows_a_good_one_and_changes_nothing)
{
    struct options options;
    struct failure failure = {0};
    ck_assert(options_init(&options, &settings_table));
    ck_assert(!options_set_named(&options, 1, "silence", "soon", &failure));
    ck_assert_str_eq(failure.message,
                     "--silence takes a time from 1.00 s to 120 s, such as 10s, not 'soon'");
    ck_assert_int_eq(((struct settings *)options.values)->silence, 10 * SECOND);
    ck_assert(!options_set_named(&options, 1, "target", "10.1", &failure));
    ck_assert(!options_set_named(&options, 1, "sil", "5", &failure));
    options_free(&options);
}

static void check_table(const struct option_table *table, const struct option_table *beside)
{
    struct options options;
    ck_assert_msg(options_init(&options, table), "a default is not valid");
    for (const struct sonde_option *row = table->rows; row != table->rows + table->count; row++) {
        ck_assert_msg(row->help && option_find(table, row->name) == row, "--%s", row->name);
        bool is_numeric = row->type != OPTION_SWITCH && !isnan(options_number(&options, row));
        struct failure failure = {0};
        if (is_numeric)
            ck_assert_msg(row->max > row->min, "--%s has no range", row->name);
        if (is_numeric && row->example)
            ck_assert_msg(options_set(&options, row, row->example, &failure), "%s",
                          failure.message);
        for (size_t i = 0; beside && i < beside->count; i++) {
            const struct sonde_option *other = &beside->rows[i];
            bool same_letter = row->letter && other->letter && *row->letter == *other->letter;
            ck_assert_msg(!same_letter && strcmp(row->name, other->name) != 0, "--%s", row->name);
        }
    }
    options_free(&options);
}

START_TEST(every_table_is_sound)
{
    check_table(&settings_table, NULL);
    check_table(&server_config_table, NULL);
    for (size_t i = 0; engine_at(i); i++)
        check_table(&engine_at(i)->options, &settings_table);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, quantities_are_read_or_refused, 0, COUNT_OF(quantities));
    tcase_add_test(tests, phrases_have_three_digits);
    tcase_add_test(tests, text_from_outside_cannot_steer_a_terminal);
    tcase_add_loop_test(tests, targets_split_into_host_and_port, 0, COUNT_OF(targets));
    tcase_add_test(tests, subnets_hold_their_own_addresses_only);
    tcase_add_test(tests, a_bad_value_names_the_option_shows_a_good_one_and_changes_nothing);
    tcase_add_test(tests, every_table_is_sound);
}
