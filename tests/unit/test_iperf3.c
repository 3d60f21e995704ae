#include "base/macros.h"
#include "base/random.h"
#include "iperf3/codec.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static const char *read_parameters(const char *text, struct iperf3_parameters *parameters)
{
    json_t *object = json_from_loose_text(text, strlen(text));
    ck_assert_ptr_nonnull(object);
    const char *bad = iperf3_parameters_decode(object, parameters);
    json_decref(object);
    return bad;
}

static const char *read_results(const char *text, size_t count, struct iperf3_results *results)
{
    json_t *object = json_from_loose_text(text, strlen(text));
    ck_assert_ptr_nonnull(object);
    const char *bad = iperf3_results_decode(object, count, results);
    json_decref(object);
    return bad;
}

/* Through the framing, a byte at a time. */
static json_t *over_the_wire(json_t *object)
{
    struct byte_queue out = {0}, in = {0};
    ck_assert(iperf3_put_object(&out, object));
    json_t *received = NULL;
    for (size_t i = 0; i < out.length; i++) {
        ck_assert(byte_queue_add(&in, out.bytes + i, 1));
        ck_assert_int_eq(iperf3_take_object(&in, IPERF3_RESULTS_BYTES, &received),
                         i + 1 < out.length ? FRAMING_INCOMPLETE : FRAMING_MESSAGE);
    }
    ck_assert_uint_eq(in.length, 0);
    free(out.bytes);
    free(in.bytes);
    return received;
}

START_TEST(parameters_survive_the_wire)
{
    const struct iperf3_parameters sent = {.time_s = 7,
                                           .omit_s = 2,
                                           .bytes = INT64_C(1) << 40,
                                           .streams = 128,
                                           .length = 1400,
                                           .window = 1 << 20,
                                           .mss = 1000,
                                           .tos = 184,
                                           .server_cpu = 0,
                                           .rate_bps = 4e10,
                                           .congestion = "bbr",
                                           .udp = true,
                                           .bidirectional = true,
                                           .long_counters = true};
    json_t *object = over_the_wire(iperf3_parameters_encode(&sent));
    ck_assert_ptr_null(json_object_get(object, "reverse"));
    ck_assert_ptr_null(json_object_get(object, "burst"));
    ck_assert(json_is_number(json_object_get(object, "udp_counters_64bit")));
    struct iperf3_parameters got;
    ck_assert_ptr_null(iperf3_parameters_decode(object, &got));
    ck_assert_int_eq(got.bytes, sent.bytes);
    ck_assert_double_eq(got.rate_bps, sent.rate_bps);
    json_t *first = iperf3_parameters_encode(&sent), *second = iperf3_parameters_encode(&got);
    ck_assert(json_equal(first, second));
    json_decref(object);
    json_decref(first);
    json_decref(second);
}

START_TEST(parameters_mean_what_iperf3_takes_them_to)
{
    struct iperf3_parameters got;
    ck_assert_ptr_null(read_parameters("{\"reverse\":false,\"novelty\":[]}", &got));
    ck_assert(got.reverse && !got.udp);
    ck_assert_int_eq(got.time_s, 10);
    ck_assert_int_eq(got.streams, 1);
    ck_assert_ptr_null(read_parameters(
        "{\"num\":0,\"blockcount\":3,\"len\":100,\"bandwidth\":9000,\"fqrate\":8000}", &got));
    ck_assert_int_eq(got.bytes, 300);
    ck_assert_double_eq(got.rate_bps, 8000);
}

static const char *const bad_parameters[][2] = {
    {"{\"parallel\":0}", "parallel"},
    {"{\"parallel\":129}", "parallel"},
    {"{\"parallel\":1.5}", "parallel"},
    {"{\"time\":-1}", "time"},
    {"{\"time\":\"5\"}", "time"},
    {"{\"omit\":601}", "omit"},
    {"{\"len\":0,\"blockcount\":1}", "len"},
    {"{\"udp\":true}", "len"},
    {"{\"udp\":true,\"len\":15}", "len"},
    {"{\"udp\":true,\"len\":65508}", "len"},
    {"{\"blockcount\":9007199254740992}", "blockcount"},
    {"{\"bandwidth\":1e300}", "bandwidth"},
    {"{\"TOS\":256}", "TOS"},
    {"{\"congestion\":7}", "congestion"},
    {"{\"reverse\":true,\"bidirectional\":true}", "reverse"},
};

START_TEST(a_bad_parameter_is_named)
{
    struct iperf3_parameters got;
    ck_assert_pstr_eq(read_parameters(bad_parameters[_i][0], &got), bad_parameters[_i][1]);
}

START_TEST(results_number_their_streams_without_a_2)
{
    struct iperf3_results sent = {.count = 3, .sent_any = true, .congestion = "cubic"}, got;
    for (size_t i = 0; i < sent.count; i++)
        sent.streams[i] = (struct iperf3_stream_result){
            .bytes = (INT64_C(1) << 52) + (int64_t)i, .packets = 9, .lost = 2, .seconds = 1.5};
    json_t *object = over_the_wire(iperf3_results_encode(&sent));
    static const double ids[] = {1, 3, 4};
    for (size_t i = 0; i < sent.count; i++) {
        const json_t *stream = json_array_get(json_object_get(object, "streams"), i);
        ck_assert_double_eq(json_number_value(json_object_get(stream, "id")), ids[i]);
    }
    ck_assert_ptr_null(iperf3_results_decode(object, 3, &got));
    for (size_t i = 0; i < sent.count; i++)
        ck_assert_int_eq(got.streams[i].bytes, sent.streams[i].bytes);
    ck_assert_int_eq(got.streams[2].lost, 2);
    ck_assert_str_eq(got.congestion, "cubic");
    ck_assert_pstr_eq(iperf3_results_decode(object, 2, &got), "streams");
    json_decref(object);
}

#define STREAM(id, rest) "{\"id\":" #id ",\"bytes\":5,\"jitter\":0,\"packets\":4," rest "}"
#define PLAIN "\"errors\":0,\"retransmits\":3"
#define RESULTS(has, first, second)                                                                \
    "{\"sender_has_retransmits\":" #has ",\"streams\":[" first "," second "]}"

START_TEST(unknown_retransmits_are_not_a_count)
{
    struct iperf3_results got;
    ck_assert_ptr_null(
        read_results(RESULTS(1, STREAM(3, "\"errors\":0,\"retransmits\":18446744073709551615"),
                             STREAM(1, PLAIN)),
                     2, &got));
    ck_assert_int_eq(got.streams[0].retransmits, 3);
    ck_assert_int_eq(got.streams[1].retransmits, -1);
    ck_assert(isnan(got.streams[0].seconds));
    ck_assert_ptr_null(read_results(RESULTS(0, STREAM(1, PLAIN), STREAM(3, PLAIN)), 2, &got));
    ck_assert_int_eq(got.streams[0].retransmits, -1);
}

static const char *const bad_results[][2] = {
    {RESULTS(1, STREAM(1, PLAIN), STREAM(2, PLAIN)), "id"},
    {RESULTS(1, STREAM(1, PLAIN), STREAM(1, PLAIN)), "id"},
    {RESULTS(1, STREAM(1, PLAIN), STREAM(4, PLAIN)), "id"},
    {RESULTS(1, STREAM(1, PLAIN), "7"), "id"},
    {RESULTS(1, STREAM(1, PLAIN), STREAM(3, "\"errors\":5,\"retransmits\":0")), "errors"},
    {RESULTS(null, STREAM(1, PLAIN), STREAM(3, PLAIN)), "sender_has_retransmits"},
};

START_TEST(a_bad_result_is_named)
{
    struct iperf3_results got;
    ck_assert_pstr_eq(read_results(bad_results[_i][0], 2, &got), bad_results[_i][1]);
    ck_assert_uint_eq(got.count, 0);
}

START_TEST(a_bad_length_or_body_is_garbled)
{
    static const uint8_t frames[][6] = {
        {0, 0, 0, 0}, {0, 0, 0x20, 1}, {0xFF, 0xFF, 0xFF, 0xFF}, {0, 0, 0, 2, '[', ']'}};
    struct byte_queue in = {0};
    json_t *object = NULL;
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        in.length = 0;
        ck_assert(byte_queue_add(&in, frames[i], sizeof frames[i]));
        ck_assert_int_eq(iperf3_take_object(&in, IPERF3_PARAMETERS_BYTES, &object),
                         FRAMING_GARBLED);
        ck_assert_ptr_null(object);
    }
    free(in.bytes);
}

START_TEST(a_cookie_is_text_and_a_zero)
{
    struct random random = {1};
    uint8_t cookie[IPERF3_COOKIE_BYTES];
    for (size_t i = 0; i < sizeof cookie; i++)
        cookie[i] = (uint8_t)random_next(&random);
    iperf3_cookie_make(cookie);
    ck_assert_uint_eq(strlen((const char *)cookie), sizeof cookie - 1);
    ck_assert(iperf3_cookie_is_plausible(cookie, sizeof cookie));
    cookie[sizeof cookie - 1] = 'x';
    ck_assert(!iperf3_cookie_is_plausible(cookie, sizeof cookie));
    ck_assert(!iperf3_cookie_is_plausible((const uint8_t *)"SOND\1", 5));
    ck_assert(!iperf3_cookie_is_plausible((const uint8_t *)"GET /", 5));
}

START_TEST(datagrams_have_iperf3s_layout)
{
    static const uint8_t expected[] = {0, 0, 1, 0, 0, 0, 0, 7, 0, 0, 0, 1, 0, 0, 0, 2};
    struct iperf3_datagram datagram = {(UINT64_C(1) << 32) + 2, 256 * SECOND + 7999};
    uint8_t bytes[IPERF3_HEADER_BYTES];
    iperf3_datagram_encode(bytes, &datagram, true);
    ck_assert_mem_eq(bytes, expected, sizeof bytes);
    ck_assert(iperf3_datagram_decode(bytes, sizeof bytes, false, &datagram));
    ck_assert_uint_eq(datagram.sequence, 1);
    ck_assert_int_eq(datagram.time, 256 * SECOND + 7000);
    ck_assert(!iperf3_datagram_decode(iperf3_hello, sizeof iperf3_hello, false, &datagram));
    memset(bytes, 0xFF, sizeof bytes);
    ck_assert(!iperf3_datagram_decode(bytes, sizeof bytes, true, &datagram));
    ck_assert(iperf3_is_hello_answer(iperf3_hello_answer, sizeof iperf3_hello_answer));
    ck_assert(iperf3_is_hello_answer((const uint8_t[]){0xB1, 0x68, 0xDE, 0x3A}, 4));
    ck_assert(!iperf3_is_hello_answer(expected, 4));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, parameters_survive_the_wire);
    tcase_add_test(tests, parameters_mean_what_iperf3_takes_them_to);
    tcase_add_loop_test(tests, a_bad_parameter_is_named, 0, COUNT_OF(bad_parameters));
    tcase_add_test(tests, results_number_their_streams_without_a_2);
    tcase_add_test(tests, unknown_retransmits_are_not_a_count);
    tcase_add_loop_test(tests, a_bad_result_is_named, 0, COUNT_OF(bad_results));
    tcase_add_test(tests, a_bad_length_or_body_is_garbled);
    tcase_add_test(tests, a_cookie_is_text_and_a_zero);
    tcase_add_test(tests, datagrams_have_iperf3s_layout);
}
