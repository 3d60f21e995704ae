/* What enters a TCP record: rows without end, and figures from the peer. */
#include "base/macros.h"
#include "probes/intervals.h"
#include "probes/tcp/peer_figures.h"
#include "support/suite.h"

#include <string.h>

START_TEST(a_long_tests_rows_are_joined_without_losing_a_byte)
{
    enum { ROWS = 5 * INTERVALS_KEPT + 3 };
    struct intervals intervals = {0};
    json_t *figures = json_object();
    for (int i = 0; i < ROWS; i++)
        intervals_add(&intervals, figures,
                      json_pack("{si si si si}", "start_s", i, "end_s", i + 1, "bytes", 1000 * i,
                                "throughput_bps", 8000 * i));
    const json_t *rows = json_at(figures, "intervals");
    ck_assert_uint_le(json_array_size(rows), INTERVALS_KEPT);
    double end = 0, total = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double bytes = json_number_at(row, "bytes"), length = json_number_at(row, "end_s") - end;
        ck_assert_double_eq(json_number_at(row, "start_s"), end);
        ck_assert_double_eq_tol(json_number_at(row, "throughput_bps"), 8 * bytes / length, 8);
        ck_assert(length == 8 || i + 1 == json_array_size(rows));
        end += length;
        total += bytes;
    }
    ck_assert_double_eq(end, ROWS);
    ck_assert_double_eq(total, 1000.0 * ROWS * (ROWS - 1) / 2);
    json_decref(figures);
}

static const struct {
    const char *message, *kept, *bad;
} messages[] = {
    {"{\"bytes\":9007199254740993,\"status\":\"ok\",\"sender\":{\"data_path\":\"copy\",\"x\":1}}",
     "{\"bytes\":9007199254740993,\"sender\":{\"data_path\":\"copy\"}}", NULL},
    {"{\"bytes\":-1}", "{}", "bytes"},
    {"{\"throughput_bps\":1e300}", "{}", "throughput_bps"},
    {"{\"congestion\":7}", "{}", "congestion"},
    {"{\"settled\":\"yes\"}", "{}", "settled"},
    {"{\"streams\":[{},{}]}", "{}", "streams"},
    {"{\"streams\":[{\"bytes\":\"many\"}]}", "{\"streams\":[{}]}", "bytes"},
};

START_TEST(only_known_and_sane_figures_get_in)
{
    json_t *message = json_from_text(messages[_i].message, strlen(messages[_i].message), NULL);
    json_t *expected = json_from_text(messages[_i].kept, strlen(messages[_i].kept), NULL);
    struct fields fields = {.object = message};
    json_t *kept = peer_figures(&fields, 1);
    ck_assert(json_equal(kept, expected));
    ck_assert_pstr_eq(fields.bad, messages[_i].bad);
    json_decref(kept);
    json_decref(expected);
    json_decref(message);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_long_tests_rows_are_joined_without_losing_a_byte);
    tcase_add_loop_test(tests, only_known_and_sane_figures_get_in, 0, COUNT_OF(messages));
}
