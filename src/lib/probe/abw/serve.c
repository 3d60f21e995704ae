#include "probe/abw/abw.h"

#include "probe/abw/messages.h"

#include <stdlib.h>

static bool play_round(struct station *station, const struct train_round *round,
                       enum direction direction)
{
    if (direction == REVERSE) {
        if (!station_send(station, round))
            return false;
    } else {
        station_expect(station, round);
        json_t *sent = station_collect(station, round, ABW_SENT);
        if (!sent)
            return false;
        json_decref(sent);
    }
    const struct round_times *times = direction == REVERSE ? &station->sent : &station->arrived;
    return session_send(station->session, ABW_TIMES,
                        times_to_message(times, round_has_bursts(round)));
}

static void serve_rounds(struct station *station, const struct abw_options *options)
{
    struct session *session = station->session;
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
        session_count(session, TRAFFIC_OTHER, round_bytes(&round));
        if (used[direction] > allowed || !settings_measure(session->settings, direction)) {
            failure_set(&session->failure, CAUSE_PROTOCOL,
                        "the client asked for more trains than its options allow");
            return;
        }
    } while (!has_failed(&session->failure) && play_round(station, &round, direction));
}

void abw_serve(struct session *session, const void *options)
{
    struct station *station = station_open(session);
    if (station && station_await(station, abw_packet_size(options, station->overhead)))
        serve_rounds(station, options);
    free(station);
}
