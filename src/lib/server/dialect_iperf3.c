/* Stock iperf3 clients. Their parameters become a request for sonde-tcp or sonde-udp, which passes
 * the same parser, limits and queue as any other. See docs/protocol.md. */
#include "server/connection_internal.h"

#include "wire/datagram.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)IPERF3_COOKIE_BYTES <= (int)PREAMBLE_BYTES_MAX, "a cookie is the preamble");

enum { QUEUE_PROBES_ANSWERED = 16 };

static void set_number(json_t *options, const char *name, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    if (value > 0)
        json_put_text(options, name, text);
}

/* There are no heartbeats, and a slow stream is silent between its blocks. */
static int64_t silence_s(const struct iperf3_parameters *parameters)
{
    double burst_bits = 8 * (double)(parameters->length * MAX(parameters->burst, 1));
    double gap_s = parameters->rate_bps > 0 ? burst_bits / parameters->rate_bps : 0;
    return (int64_t)fmin(10 + 2 * gap_s, 120);
}

/* A client counts whole blocks, and none of its warm-up, so the server must not stop short. */
static int64_t bytes_to_send(const struct iperf3_parameters *parameters)
{
    int64_t round = parameters->length * parameters->streams;
    return parameters->omit_s ? 0 : (parameters->bytes + round - 1) / round * round;
}

static json_t *request_from(const struct iperf3_parameters *parameters)
{
    json_t *request = json_pack("{s:s}", "probe", parameters->udp ? "udp" : "tcp");
    json_t *options = record_object(request, KEY_OPTIONS);
    set_number(options, "time", parameters->bytes ? 0 : parameters->time_s + parameters->omit_s);
    set_number(options, "bytes", bytes_to_send(parameters));
    set_number(options, "streams", parameters->streams);
    set_number(options, "window", parameters->window);
    set_number(options, "tos", parameters->tos);
    set_number(options, "silence", silence_s(parameters));
    json_put_text(options, "rate", "0");
    set_number(options, "rate", llround(parameters->rate_bps));
    json_put_text(options, "interval", "0");
    record_set_text(options, KEY_REVERSE, parameters->reverse ? "true" : NULL);
    json_put_text(options, "bidir", parameters->bidirectional ? "true" : NULL);
    if (parameters->udp) {
        /* For the limits only: iperf3's header is shorter, and the test keeps its length. */
        set_number(options, "length", MAX(parameters->length, DATAGRAM_HEADER_BYTES));
        return request;
    }
    set_number(options, "mss", parameters->mss);
    json_put_text(options, "no-delay", parameters->no_delay ? "true" : NULL);
    record_set_text(options, METRIC_CONGESTION,
                    parameters->congestion[0] ? parameters->congestion : NULL);
    return request;
}

static struct test *admit(struct connection *connection, const json_t *object,
                          struct failure *failure)
{
    struct iperf3_parameters parameters;
    const char *bad = iperf3_parameters_decode(object, &parameters);
    if (bad)
        failure_set(failure, CAUSE_PROTOCOL, "a bad \"%s\" among the parameters", bad);
    else if (parameters.other_transport)
        failure_set(failure, CAUSE_VERSION, "only TCP and UDP are served");
    if (has_failed(failure))
        return NULL;
    json_t *request = request_from(&parameters);
    struct test *test = test_admit(connection->server, request, &connection->peer, failure);
    json_decref(request);
    if (test) {
        test->iperf3.parameters = parameters;
        memcpy(test->iperf3.cookie, connection->preamble, IPERF3_COOKIE_BYTES);
    }
    return test;
}

static void take_messages(struct connection *connection)
{
    struct byte_queue *in = &connection->control.framing.in;
    /* All that a waiting client can say is that it gives up. */
    if (connection->stage == STAGE_QUEUED && in->length > 0)
        connection->stage = STAGE_GONE;
    json_t *object = NULL;
    if (connection->stage != STAGE_IDLE ||
        iperf3_take_object(in, IPERF3_PARAMETERS_BYTES, &object) == FRAMING_INCOMPLETE)
        return;
    struct failure failure = {0};
    if (!object)
        failure_set(&failure, CAUSE_PROTOCOL, "unreadable parameters");
    struct test *test = object ? admit(connection, object, &failure) : NULL;
    json_decref(object);
    if (test)
        connection_submit(connection, test);
    else
        connection_refuse(connection, &failure);
}

static void send_state(struct connection *connection, enum iperf3_state state)
{
    iperf3_put_state(&connection->control.framing.out, state);
    control_flush(&connection->control);
}

/* Only a cookie that a running test has shown tells a stream from a new client. */
static void take_cookie(struct connection *connection)
{
    if (!connection_is_allowed(connection))
        return;
    struct test *test = NULL;
    TAILQ_FOREACH (test, &connection->server->tests, entry)
        if (test->dialect == &dialect_iperf3 &&
            sodium_memcmp(test->iperf3.cookie, connection->preamble, IPERF3_COOKIE_BYTES) == 0)
            break;
    if (!test) {
        control_init(&connection->control, connection->control.fd, false);
        connection->stage = STAGE_IDLE;
        send_state(connection, IPERF3_SEND_PARAMETERS);
    } else if (test_lacks_streams(test, LINK_TCP)) {
        test->streams_seen += connection_hand_over(connection, test, test->streams_seen);
    } else {
        connection->stage = STAGE_GONE;
    }
}

static void send_refusal(struct connection *connection, const struct failure *failure)
{
    if (failure->cause == CAUSE_QUEUE_FULL || failure->cause == CAUSE_BUSY ||
        strstr(failure->message, "--max-connections")) {
        send_state(connection, IPERF3_BUSY);
        return;
    }
    iperf3_put_error(&connection->control.framing.out, iperf3_error_for(failure));
    control_flush(&connection->control);
}

/* A hello has no cookie. It counts only from the address of a control connection, which TCP has
 * shown to be the client's own, so no test can be aimed at a third party. */
static void take_hello(struct port *port, int fd, const struct arrival *arrival)
{
    struct test *test = test_awaiting_hello(port->server, &arrival->from);
    int link = test ? port_open_link(port, arrival) : -1;
    if (link < 0)
        return;
    send_reply(fd, iperf3_hello_answer, sizeof iperf3_hello_answer, arrival, test_tos(test));
    mailbox_put(&test->mailbox, LINK_UDP, test->streams_seen++, link);
}

/* Only to a client with a UDP test running, and in as many bytes. */
static void answer_queue_probe(struct port *port, int fd, const uint8_t *bytes,
                               const struct arrival *arrival)
{
    struct test *test = NULL;
    TAILQ_FOREACH (test, &port->server->tests, entry)
        if (test->iperf3.parameters.udp && address_same_host(&test->client, &arrival->from))
            break;
    if (test && test->echoes++ < QUEUE_PROBES_ANSWERED)
        send_reply(fd, bytes, arrival->length, arrival, test_tos(test));
}

static void take_datagram(struct port *port, int fd, const uint8_t *bytes,
                          const struct arrival *arrival)
{
    if (arrival->length == IPERF3_HELLO_BYTES)
        take_hello(port, fd, arrival);
    else if (arrival->length == IPERF3_QUEUE_PROBE_BYTES)
        answer_queue_probe(port, fd, bytes, arrival);
}

static void serve(struct test *test)
{
    struct iperf3_test *iperf3 = &test->iperf3;
    iperf3->session = &test->session;
    iperf3->control = test->control;
    iperf3->mailbox = &test->mailbox;
    test->job.engine->serve_iperf3(iperf3, job_options(&test->job));
    iperf3_end(iperf3);
}

const struct dialect dialect_iperf3 = {
    .log_prefix = "iperf3 ",
    .preamble_bytes = IPERF3_COOKIE_BYTES,
    .is_plausible = iperf3_cookie_is_plausible,
    .take_preamble = take_cookie,
    .take_messages = take_messages,
    .send_refusal = send_refusal,
    .take_datagram = take_datagram,
    .serve = serve,
};
