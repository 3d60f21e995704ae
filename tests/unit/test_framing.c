/* Control messages and their authentication, with no socket. */
#include "base/random.h"
#include "session/control.h"
#include "session/keys.h"
#include "support/suite.h"
#include "wire/datagram.h"
#include "wire/fields.h"
#include "wire/preamble.h"

#include <sodium.h>
#include <stdio.h>

static struct framing client, server;
static struct keyring keys;

static void deliver(struct framing *from, struct framing *to)
{
    ck_assert(byte_queue_add(&to->in, from->out.bytes, from->out.length));
    from->out.length = 0;
}

static enum framing_result take(struct framing *framing)
{
    json_t *message = NULL;
    enum framing_result result = framing_take(framing, &message);
    json_decref(message);
    return result;
}

static void disconnect(void)
{
    framing_free(&client);
    framing_free(&server);
}

/* The client says the same hello every time, as a recording would. */
static void connect_with_key(void)
{
    ck_assert_int_ge(sodium_init(), 0);
    keys = (struct keyring){.keys = {{{1, 2, 3}}}, .count = 1};
    disconnect();
    client.is_client = true;
    framing_put(&client, "hello", json_pack("{s:b}", "keyed", true));
    byte_queue_drop(&client.out, PREAMBLE_BYTES);
    deliver(&client, &server);
    ck_assert_int_eq(take(&server), FRAMING_MESSAGE);
    framing_put(&server, "hello", hello_new(true));
    deliver(&server, &client);
    ck_assert_int_eq(take(&client), FRAMING_MESSAGE);
    framing_require_key(&client, &keys);
    framing_require_key(&server, &keys);
    framing_put(&client, "request", json_pack("{s:I}", "count", (json_int_t)INT64_MAX));
}

START_TEST(a_message_arrives_whole_in_any_pieces)
{
    json_t *message = NULL;
    for (size_t i = 0; i < client.out.length; i++) {
        ck_assert_int_eq(framing_take(&server, &message), FRAMING_INCOMPLETE);
        byte_queue_add(&server.in, client.out.bytes + i, 1);
    }
    ck_assert_int_eq(framing_take(&server, &message), FRAMING_MESSAGE);
    struct fields fields = {message, NULL};
    ck_assert_int_eq(field_integer(&fields, "count", 0, INT64_MAX), INT64_MAX);
    ck_assert_ptr_null(fields.bad);
    field_integer(&fields, "count", 0, 10);
    ck_assert_pstr_eq(fields.bad, "count");
    json_decref(message);
}

START_TEST(no_altered_bit_passes)
{
    size_t bits = 8 * client.out.length;
    for (size_t bit = 0; bit < bits; bit++) {
        connect_with_key();
        client.out.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        deliver(&client, &server);
        ck_assert_msg(take(&server) != FRAMING_MESSAGE, "bit %zu", bit);
    }
}

START_TEST(a_message_passes_once)
{
    byte_queue_add(&server.in, client.out.bytes, client.out.length);
    deliver(&client, &server);
    ck_assert_int_eq(take(&server), FRAMING_MESSAGE);
    ck_assert_int_eq(take(&server), FRAMING_FORGED);
}

START_TEST(a_recorded_connection_does_not_pass_again)
{
    struct byte_queue recording = client.out;
    client.out = (struct byte_queue){0};
    connect_with_key();
    byte_queue_add(&server.in, recording.bytes, recording.length);
    ck_assert_int_eq(take(&server), FRAMING_FORGED);
    free(recording.bytes);
}

START_TEST(a_message_sent_back_does_not_prove_the_server)
{
    deliver(&client, &client);
    ck_assert_int_eq(take(&client), FRAMING_FORGED);
}

START_TEST(an_overlong_message_is_refused_from_its_length)
{
    byte_queue_add(&server.in, "\0\0\x10\x01", 4);
    ck_assert_int_eq(take(&server), FRAMING_GARBLED);
}

START_TEST(headers_round_trip)
{
    struct random random = {1};
    for (int i = 0; i < 1000; i++) {
        struct datagram sent = {random_next(&random),           random_next(&random),
                                (nanos)random_next(&random),    (uint32_t)random_next(&random),
                                (uint16_t)random_next(&random), (uint8_t)random_next(&random)};
        struct datagram got;
        uint8_t bytes[DATAGRAM_HEADER_BYTES];
        datagram_encode(bytes, &sent);
        ck_assert(!datagram_decode(bytes, sizeof bytes - 1, &got));
        ck_assert(datagram_decode(bytes, sizeof bytes, &got));
        ck_assert(got.token == sent.token && got.sequence == sent.sequence &&
                  got.time == sent.time && got.tag == sent.tag && got.stream == sent.stream &&
                  got.kind == sent.kind);
    }
}

START_TEST(a_bad_key_line_is_named_but_not_quoted)
{
    char *key = key_generate();
    char text[300];
    struct failure failure = {0};
    keys.count = 0;
    snprintf(text, sizeof text, "# ours\r\n\r\n  %s # new\r\n%.63s\n", key, key);
    ck_assert(!keyring_add_text(&keys, text, &failure));
    ck_assert_str_eq(
        failure.message,
        "the key text, line 4: a key is 64 hexadecimal digits; sonde-keygen makes one");
    ck_assert_uint_eq(keys.count, 0);
    ck_assert(keyring_add_text(&keys, key, &failure));
    ck_assert_uint_eq(keys.count, 1);
    free(key);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, connect_with_key, disconnect);
    tcase_add_test(tests, a_message_arrives_whole_in_any_pieces);
    tcase_add_test(tests, no_altered_bit_passes);
    tcase_add_test(tests, a_message_passes_once);
    tcase_add_test(tests, a_recorded_connection_does_not_pass_again);
    tcase_add_test(tests, a_message_sent_back_does_not_prove_the_server);
    tcase_add_test(tests, an_overlong_message_is_refused_from_its_length);
    tcase_add_test(tests, headers_round_trip);
    tcase_add_test(tests, a_bad_key_line_is_named_but_not_quoted);
}
