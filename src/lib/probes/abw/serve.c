#include "probes/abw/abw.h"

#include "probes/abw/messages.h"

#include <stdlib.h>

static bool play_round(struct endpoint *endpoint, const struct train_round *round,
                       enum direction direction)
{
    if (direction == REVERSE) {
        if (!endpoint_send(endpoint, round))
            return false;
    } else {
        endpoint_expect(endpoint, round);
        json_t *sent = endpoint_collect(endpoint, round, ABW_SENT);
        if (!sent)
            return false;
        json_decref(sent);
    }
    const struct round_times *times = direction == REVERSE ? &endpoint->sent : &endpoint->arrived;
    return session_send(endpoint->session, ABW_TIMES,
                        times_to_message(times, round_has_bursts(round)));
}

static void serve_rounds(struct endpoint *endpoint, const struct abw_options *options)
{
    struct session *session = endpoint->session;
    size_t allowed = abw_allowance(options);
    size_t used[DIRECTIONS] = {0};
    struct train_round round;
    enum direction direction = FORWARD;
    do {
        struct fields fields = {session_expect(session, ABW_ROUND, NEVER), NULL};
        if (!fields.object)
            return;
        direction = round_from_message(&fields, &round);
        if (!session_check(session, &fields))
            return;
        used[direction] += round_bytes(&round);
        session_count(session, TRAFFIC_ANNOUNCED, round_bytes(&round));
        if (used[direction] > allowed || !settings_measure(session->settings, direction)) {
            failure_set(&session->failure, CAUSE_PROTOCOL,
                        "the client asked for more trains than its options allow");
            return;
        }
    } while (!has_failed(&session->failure) && play_round(endpoint, &round, direction));
}

void abw_serve(struct session *session, const void *options)
{
    struct endpoint *endpoint = endpoint_open(session);
    if (endpoint && endpoint_await(endpoint, abw_packet_size(options, endpoint->overhead)))
        serve_rounds(endpoint, options);
    free(endpoint);
}
