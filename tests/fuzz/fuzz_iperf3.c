/* iperf3's control connection, once as a client's words to sonded and once as a server's last words
 * to Sonde. A line that starts with "{" gets its length before it; any other goes as it is. */
#include "visit.h"
#include "well_formed.h"

#include "base/bytes.h"
#include "iperf3/control.h"
#include "probes/job.h"

#include <string.h>
#include <unistd.h>

static void add_line(struct byte_queue *out, struct feed line)
{
    uint8_t length[4];
    put_big_endian(length, sizeof length, line.size);
    if (line.size > 0 && line.data[0] == '{')
        byte_queue_add(out, length, sizeof length);
    byte_queue_add(out, line.data, line.size);
}

static void visit_server(struct feed feed)
{
    struct visit visit;
    struct framing client = {.is_client = true};
    visit_begin(&visit, true);
    while (feed.size > 0) {
        add_line(&client.out, feed_line(&feed));
        visit_exchange(&visit, &client.out, &client.in);
    }
    /* At most "send the parameters", and an error with its two numbers. */
    REQUIRE(client.in.length <= 1 + 1 + 4 + 4);
    framing_free(&client);
    visit_end(&visit);
}

static void require_sane(const struct iperf3_results *results, size_t count)
{
    REQUIRE(results->count == count);
    for (const struct iperf3_stream_result *stream = results->streams; count-- > 0; stream++) {
        REQUIRE(stream->bytes >= 0 && stream->lost >= 0 && stream->lost <= stream->packets);
        REQUIRE(stream->retransmits >= -1 && stream->jitter_s >= 0 && !(stream->seconds < 0));
    }
}

static void finish_as_client(struct feed feed)
{
    struct byte_queue words = {0};
    while (feed.size > 0)
        add_line(&words, feed_line(&feed));
    int server = -1;
    struct control control;
    control_init(&control, connection_holding(&words, &server), true);
    free(words.bytes);

    struct session session;
    session_init(&session, &(struct settings){.silence = 100 * SECOND}, true, -1);
    struct iperf3_test test = {&session, .parameters.streams = 2, .control = &control,
                               .running = true};
    static struct iperf3_results ours;
    static struct iperf3_results theirs;
    bool is_done = iperf3_stop(&test) && iperf3_exchange_results(&test, &ours, &theirs);
    require_explained(is_done, &session.failure);
    if (is_done)
        require_sane(&theirs, 2);
    control_close(&control);
    close(server);
}

static void send_parameters_on(struct feed line)
{
    struct iperf3_parameters read;
    struct iperf3_parameters again;
    json_t *object = json_from_loose_text((const char *)line.data, line.size);
    if (json_is_object(object) && !iperf3_parameters_decode(object, &read)) {
        json_t *sent = iperf3_parameters_encode(&read);
        REQUIRE(!iperf3_parameters_decode(sent, &again));
        json_t *sent_again = iperf3_parameters_encode(&again);
        REQUIRE(json_equal(sent, sent_again));
        json_decref(sent);
        json_decref(sent_again);
    }
    json_decref(object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct feed feed = {data, size};
    visit_server(feed);
    finish_as_client(feed);
    while (feed.size > 0)
        send_parameters_on(feed_line(&feed));
    return 0;
}
