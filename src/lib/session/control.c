#include "session/control.h"

#include "net/clock.h"
#include "net/socket.h"
#include "net/thread.h"
#include "wire/fields.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sodium.h>

#define LONGEST_BEAT SECOND

enum { READ_BYTES = 16384, BEATS_PER_SILENCE = 5 };

void control_init(struct control *control, int fd, bool is_client)
{
    nanos now = clock_monotonic();
    *control = (struct control){
        .fd = fd, .framing.is_client = is_client, .last_heard = now, .last_sent = now};
    socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

void control_reset_test(struct control *control)
{
    json_decref(control->backlog);
    json_decref(control->message);
    control->backlog = control->message = NULL;
    control->backlog_bytes = 0;
    control->test = (struct test_state){0};
    control->last_heard = clock_monotonic();
}

void control_close(struct control *control)
{
    /* Closing over unread bytes sends a reset, which throws away our last message. */
    socket_discard(control->fd, TEST_MESSAGE_BYTES);
    close_fd(&control->fd);
    control_reset_test(control);
    framing_free(&control->framing);
}

void control_free(struct control **control)
{
    if (*control)
        control_close(*control);
    free(*control);
    *control = NULL;
}

void control_flush(struct control *control)
{
    struct byte_queue *out = &control->framing.out;
    if (out->length == 0)
        return;
    ssize_t sent = send(control->fd, out->bytes, out->length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN)
        byte_queue_drop(out, sent >= 0 ? (size_t)sent : out->length);
}

bool control_send(struct control *control, const char *type, json_t *body)
{
    if (!framing_put(&control->framing, type, body))
        return false;
    control->last_sent = clock_monotonic();
    control_flush(control);
    return true;
}

bool control_has_lapsed(const struct control *control, nanos now)
{
    return now - control->last_heard > LONGEST_BEAT * 3 / 2;
}

bool control_receive(struct control *control)
{
    uint8_t bytes[READ_BYTES];
    ssize_t length = recv(control->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length <= 0)
        return length < 0 && errno == EAGAIN;
    nanos now = clock_monotonic();
    if (control_has_lapsed(control, now))
        control->revived_at = now;
    control->last_heard = now;
    return byte_queue_add(&control->framing.in, bytes, (size_t)length);
}

nanos control_keep_alive(struct control *control, nanos silence)
{
    nanos period = MIN(LONGEST_BEAT, silence / BEATS_PER_SILENCE);
    nanos now = clock_monotonic();
    if (now >= control->last_sent + period) {
        control->last_sent = now;
        if (control->framing.out.length == 0)
            control_send(control, "heartbeat", json_object());
    }
    return control->last_sent + period;
}

json_t *hello_new(bool keyed)
{
    uint8_t nonce[16];
    randombytes_buf(nonce, sizeof nonce);
    return json_pack("{s:o, s:b}", "nonce", json_from_bytes(nonce, sizeof nonce), "keyed", keyed);
}

json_t *failure_to_message(const struct failure *failure)
{
    if (!has_failed(failure))
        return json_object();
    return json_pack("{s:s, s:s}", "code", cause_code(failure->cause), "message", failure->message);
}
