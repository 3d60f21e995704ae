#include "probe/abw/abw.h"

#include "estimate/abw/train_plan.h"
#include "probe/abw/messages.h"

#include <stdlib.h>

/* The most that the options entitle the client to, in one direction. */
static size_t allowance(const struct abw_options *options, size_t packet_size)
{
    size_t packets = options->pairs ? 2 * (size_t)options->pairs : PLAN_DEFAULT_PACKETS;
    return options->budget ? (size_t)options->budget : packets * packet_size;
}

static bool play_round(struct station *station, const struct round *round, enum direction direction)
{
    struct round_times times;
    if (direction == REVERSE) {
        if (!station_send(station, round, &times))
            return false;
    } else {
        json_t *sent = station_collect(station, round, ABW_SENT, &times);
        if (!sent)
            return false;
        json_decref(sent);
    }
    return session_send(station->session, ABW_TIMES, times_to_message(&times));
}

static void serve_rounds(struct station *station, const struct abw_options *options)
{
    struct session *session = station->session;
    size_t allowed = allowance(options, abw_packet_size(options, station->overhead));
    size_t used[DIRECTIONS] = {0};
    struct round round;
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
