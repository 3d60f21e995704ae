#include "probes/optional_server.h"

#include "net/obstacle.h"
#include "net/thread.h"
#include "record/findings.h"
#include "session/dial.h"
#include "session/lifecycle.h"

#include <errno.h>

/* Time for a SYN to be sent three times. */
#define PATIENCE (4 * SECOND)

bool connect_to_optional_server(const struct job *job, struct session *session, json_t *record)
{
    const struct settings *settings = session->settings;
    struct settings impatient = *settings;
    impatient.silence = MIN(settings->silence, PATIENCE);
    session->settings = &impatient;
    bool connected = session_connect(session, &job->keys, record);
    session->settings = settings;
    return connected;
}

bool recover_from_absent_server(struct session *session, json_t *record, const char *consequence)
{
    enum cause cause = session->failure.cause;
    if (cause != CAUSE_CONNECTION_REFUSED && cause != CAUSE_NO_ANSWER &&
        cause != CAUSE_NOT_SONDED && cause != CAUSE_NO_ROUTE)
        return false;
    int port = address_port(&session->peer);
    json_t *finding = record_add_finding(record, FINDING_NO_SONDED, DIRECTIONS,
                                         "No sonded answers on TCP port %d of %s, so %s.", port,
                                         session->peer_name, consequence);
    finding_set_remedy(finding, "Run sonded on %s, with TCP and UDP port %d open.",
                       session->peer_name, port);
    session_disconnect(session);
    session->failure = (struct failure){0};
    return true;
}

static bool has_route(struct session *session, struct failure *reason)
{
    const union address *peer = &session->peer;
    int fd = socket_open(peer, SOCK_DGRAM, 0, &session->origin, reason);
    if (fd < 0)
        return false;
    bool routed = connect(fd, &peer->any, address_length(peer)) == 0 &&
                  socket_local_address(fd, &session->local);
    if (!routed)
        failure_set_connect(reason, errno, session->peer_name, peer);
    close_fd(&fd);
    return routed;
}

bool choose_bare_target(struct session *session, json_t *record)
{
    struct addresses addresses = {.count = 0};
    if (!session_resolve(session, DEFAULT_PORT, &addresses, record))
        return false;
    struct failure reason = {0};
    for (size_t i = 0; i < addresses.count; i++) {
        session->peer = addresses.list[i];
        if (has_route(session, &reason)) {
            record_set_addresses(record, &session->local, &session->peer);
            return true;
        }
    }
    return failure_pass(&session->failure, &reason);
}
