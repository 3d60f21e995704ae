/* A client and a server on loopback: links, access, limits and the queue. */
#include "net/thread.h"
#include "record/findings.h"
#include "session/lifecycle.h"
#include "support/rig.h"
#include "support/suite.h"

#include <string.h>

#define KEY_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define KEY_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static struct server server;

static void free_server(void)
{
    server_free(&server);
}

static void assert_serves(const char *const *options)
{
    json_t *record = rig_measure(server.port.number, options);
    assert_ok(record);
    json_decref(record);
}

static void begin_lingering(struct client *client)
{
    client_init(client, server.port.number, OPTIONS("linger", "true"));
    client_start(client);
    WAIT_UNTIL(client->measuring);
}

START_TEST(every_link_reaches_its_own_stream)
{
    rig_serve(&server, NO_OPTIONS);
    json_t *record =
        rig_measure(server.port.number, OPTIONS("streams", "128", "label", "site=a=b"));
    assert_ok(record);
    ck_assert_double_eq(json_number_at(record, "forward.tcp"), 128);
    ck_assert_double_eq(json_number_at(record, "forward.udp"), 128);
    ck_assert_double_gt(json_number_at(record, "rtt.min_s"), 0);
    ck_assert_double_eq(json_number_at(record, "queued_s"), 0);
    ck_assert_double_eq(json_number_at(record, "options.streams"), 128);
    ck_assert_pstr_eq(json_text_at(record, "labels.site"), "a=b");
    ck_assert_pstr_eq(json_text_at(record, "target_version"), SONDE_VERSION);
    ck_assert_pstr_eq(json_text_at(record, "target_address"), "127.0.0.1");
    json_decref(record);
}

static const struct {
    const char *server[5], *client[3], *code, *words;
} doors[] = {
    {{"key", KEY_A}, {"key", KEY_A}, NULL, NULL},
    {{"key", KEY_A, "key", KEY_B}, {"key", KEY_B}, NULL, NULL},
    {{"key", KEY_A}, {"key", KEY_B}, "key", "does not have this key"},
    {{"key", KEY_A}, {NULL}, "key", "--key-file"},
    {{NULL}, {"key", KEY_A}, "key", "the server has none"},
    {{"allow", "192.0.2.0/24", "allow", "127.0.0.0/8"}, {NULL}, NULL, NULL},
    {{"allow", "192.0.2.0/24"}, {NULL}, "not-allowed", "127.0.0.1 is not in"},
    {{"max-streams", "4"}, {"streams", "4"}, NULL, NULL},
    {{"max-streams", "4"}, {"streams", "5"}, "limit", "--max-streams of 4"},
    {{NULL}, {"time", "1h"}, "limit", "--max-time"},
    {{"no-limits", "true"}, {"time", "1h"}, NULL, NULL},
};

START_TEST(the_server_admits_or_names_the_obstacle)
{
    rig_serve(&server, doors[_i].server);
    json_t *record = rig_measure(server.port.number, doors[_i].client);
    assert_error(record, doors[_i].code);
    if (doors[_i].code) {
        ck_assert_int_eq(record_status(record), SONDE_REFUSED);
        const char *message = json_text_at(record, "error.message");
        ck_assert_msg(strstr(message, doors[_i].words), "%s", message);
    }
    json_decref(record);
}

START_TEST(a_far_failure_keeps_what_was_measured)
{
    rig_serve(&server, NO_OPTIONS);
    json_t *record = rig_measure(server.port.number, OPTIONS("far-fails", "true"));
    ck_assert_pstr_eq(json_text_at(record, "status"), "partial");
    ck_assert_pstr_eq(json_text_at(record, "error.message"),
                      "127.0.0.1 ended the test: out of luck");
    ck_assert_double_eq(json_number_at(record, "forward.tcp"), 2);
    json_decref(record);
    assert_serves(NO_OPTIONS);
}

START_TEST(tests_wait_their_turn_and_are_told_their_place)
{
    rig_serve(&server, OPTIONS("max-queue", "2"));
    struct client first;
    struct client waiting[2];
    begin_lingering(&first);
    for (int i = 0; i < 2; i++) {
        client_init(&waiting[i], server.port.number, NO_OPTIONS);
        client_start(&waiting[i]);
        WAIT_UNTIL(waiting[i].place == i + 1);
    }
    json_t *turned_away = rig_measure(server.port.number, NO_OPTIONS);
    assert_error(turned_away, "queue-full");
    json_decref(turned_away);

    client_cancel(&waiting[0]);
    WAIT_UNTIL(waiting[1].place == 1);
    client_cancel(&first);
    client_join(&waiting[1]);
    assert_error(first.record, "cancelled");
    assert_ok(waiting[1].record);
    ck_assert_double_gt(json_number_at(waiting[1].record, "queued_s"), 0);
    ck_assert_ptr_null(record_finding(waiting[1].record, FINDING_OVERLAPPED, DIRECTIONS));
    client_free(&first);
    client_free(&waiting[0]);
    client_free(&waiting[1]);
}

START_TEST(the_wait_ends_at_max_wait)
{
    rig_serve(&server, NO_OPTIONS);
    struct client first;
    begin_lingering(&first);
    json_t *record = rig_measure(server.port.number, OPTIONS("max-wait", "50ms"));
    assert_error(record, "busy");
    ck_assert_int_eq(record_status(record), SONDE_REFUSED);
    json_decref(record);
    client_cancel(&first);
    client_free(&first);
}

START_TEST(a_test_that_meets_a_load_says_overlapped)
{
    rig_serve(&server, OPTIONS("concurrent", _i ? "2" : "1"));
    struct client first;
    begin_lingering(&first);
    json_t *record = rig_measure(server.port.number, OPTIONS("light", _i ? "false" : "true"));
    assert_ok(record);
    ck_assert_ptr_nonnull(record_finding(record, FINDING_OVERLAPPED, DIRECTIONS));
    json_decref(record);

    server_stop(&server);
    client_join(&first);
    ck_assert_int_eq(record_finding(first.record, FINDING_OVERLAPPED, DIRECTIONS) != NULL, _i);
    ck_assert_int_eq(record_status(first.record), SONDE_PARTIAL);
    ck_assert(strstr(json_text_at(first.record, "error.message"), "shutting down"));
    client_free(&first);
}

START_TEST(one_connection_carries_several_tests_on_one_turn)
{
    rig_serve(&server, OPTIONS("key", KEY_A));
    struct client client;
    client_init(&client, server.port.number, OPTIONS("key", KEY_A));
    client.record = json_object();
    client.session.holds_turn = true;
    ck_assert(session_connect(&client.session, &client.job.keys, client.record));
    for (int i = 0; i < 3; i++) {
        json_object_clear(client.record);
        job_run_test(&client.job, &client.session, client.record);
        ck_assert_str_eq(client.session.failure.message, "");
        ck_assert_double_eq(json_number_at(client.record, "forward.udp"), 2);
        json_t *other = rig_measure(server.port.number, OPTIONS("key", KEY_A, "max-wait", "20ms"));
        assert_error(other, "busy");
        json_decref(other);
    }
    session_disconnect(&client.session);
    assert_serves(OPTIONS("key", KEY_A));
    client_free(&client);
}

static const struct {
    const char *request, *code;
} requests[] = {
    {"{\"probe\": \"rig\", \"new\": 1, \"defaults\": {\"new\": \"1\"}}", ""},
    {"{\"probe\": \"rig\", \"options\": {\"new\": \"1\"}}", "version"},
    {"{\"probe\": \"new\"}", "version"},
    {"{}", "version"},
    {"{\"probe\": \"rig\", \"options\": {\"key-file\": \"key\"}}", "version"},
    {"{\"probe\": \"rig\", \"options\": {\"streams\": \"129\"}}", "declined"},
    {"{\"probe\": \"rig\", \"options\": {\"streams\": 1}}", "declined"},
};

START_TEST(a_request_from_another_version_is_served_or_refused_by_name)
{
    rig_serve(&server, NO_OPTIONS);
    struct client client;
    client_init(&client, server.port.number, NO_OPTIONS);
    const char *text = requests[_i].request;
    ck_assert(session_connect(&client.session, &client.job.keys, NULL));
    session_begin_test(&client.session, json_from_text(text, strlen(text), NULL), NULL);
    ck_assert_str_eq(cause_code(client.session.failure.cause), requests[_i].code);
    session_end_test(&client.session, NULL);
    session_disconnect(&client.session);
    client_free(&client);
}

START_TEST(strays_are_dropped_and_hold_up_nobody)
{
    rig_serve(&server, NO_OPTIONS);
    union address address;
    address_parse("127.0.0.1", &address);
    address_set_port(&address, server.port.number);
    int silent = socket(AF_INET, SOCK_STREAM, 0);
    int browser = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(silent, &address.any, sizeof address.v4), 0);
    ck_assert_int_eq(connect(browser, &address.any, sizeof address.v4), 0);
    char bytes[] = "GET / HTTP/1.0\r\n\r\n";
    send(browser, bytes, sizeof bytes, 0);
    ck_assert_int_le(recv(browser, bytes, sizeof bytes, 0), 0);
    assert_serves(NO_OPTIONS);
    close_fd(&silent);
    close_fd(&browser);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, free_server);
    tcase_add_test(tests, every_link_reaches_its_own_stream);
    tcase_add_loop_test(tests, the_server_admits_or_names_the_obstacle, 0, COUNT_OF(doors));
    tcase_add_test(tests, a_far_failure_keeps_what_was_measured);
    tcase_add_test(tests, tests_wait_their_turn_and_are_told_their_place);
    tcase_add_test(tests, the_wait_ends_at_max_wait);
    tcase_add_loop_test(tests, a_test_that_meets_a_load_says_overlapped, 0, 2);
    tcase_add_test(tests, one_connection_carries_several_tests_on_one_turn);
    tcase_add_loop_test(tests, a_request_from_another_version_is_served_or_refused_by_name, 0,
                        COUNT_OF(requests));
    tcase_add_test(tests, strays_are_dropped_and_hold_up_nobody);
}
