#include "server/shortage.h"

#include "net/clock.h"
#include "net/thread.h"
#include "server/server.h"
#include "server/test.h"
#include "wire/preamble.h"

#include <errno.h>
#include <string.h>

/* A brief shortage is harmless, and by this time the waiting clients have sent their preambles. */
#define PATIENCE (150 * MILLISECOND)

enum { TURNED_AWAY_PER_TURN = 64 };

void shortage_prepare(struct shortage *shortage)
{
    if (shortage->spare < 0)
        shortage->spare = bell_open();
}

/* Takes over `fd`. */
static void turn_away(struct port *port, int fd, const union address *peer, int error)
{
    uint8_t bytes[PREAMBLE_BYTES];
    struct preamble preamble = {0};
    if (port->dialect == &dialect_sonde &&
        recv(fd, bytes, sizeof bytes, 0) == (ssize_t)sizeof bytes &&
        preamble_is_plausible(bytes, sizeof bytes))
        preamble = preamble_decode(bytes);
    struct test *test =
        preamble.kind == CONNECTION_DATA ? test_find(port->server, preamble.token) : NULL;
    if (test)
        mailbox_fail(&test->mailbox, error);

    struct control control;
    control_init(&control, fd, false);
    if (preamble.kind == CONNECTION_CONTROL) {
        struct failure failure = {0};
        failure_set(&failure, CAUSE_BUSY, "it cannot take a connection (%s); try again later",
                    strerror(error));
        log_line(&port->server->log, LOG_REFUSAL, peer, "refused: %s", failure.message);
        control_send(&control, "refused", failure_to_message(&failure));
    }
    control_close(&control);
}

void shortage_meet(struct port *port, int listening, int error)
{
    struct shortage *shortage = &port->shortage;
    nanos now = clock_monotonic();
    shortage->since = shortage->since ? shortage->since : now;
    if ((error != EMFILE && error != ENFILE) || now - shortage->since < PATIENCE)
        return;
    close_fd(&shortage->spare);
    for (int i = 0; i < TURNED_AWAY_PER_TURN; i++) {
        union address peer;
        socklen_t length = sizeof peer;
        int fd = accept4(listening, &peer.any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            break;
        turn_away(port, fd, &peer, error);
    }
    shortage_prepare(shortage);
    shortage->since = 0;
}
