#include "probe/abw/messages.h"

#include "estimate/abw/train_plan.h"

#include <string.h>

json_t *round_to_message(const struct round *round, enum direction direction)
{
    json_t *trains = json_array();
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        json_array_append_new(trains,
                              json_pack("{sIsIsIsI}", "count", (json_int_t)train->count, "size",
                                        (json_int_t)train->size, "gap", (json_int_t)train->gap,
                                        "pause", (json_int_t)train->pause));
    }
    return json_pack("{sbso}", "reverse", direction == REVERSE, "trains", trains);
}

enum direction round_from_message(struct fields *fields, struct round *round)
{
    const json_t *trains = field_array(fields, "trains", ROUND_MAX_TRAINS);
    round->count = json_array_size(trains);
    for (size_t i = 0; i < round->count && !fields->bad; i++) {
        struct fields train = {json_array_get(trains, i), NULL};
        round->trains[i] = (struct train){
            .count = (size_t)field_integer(&train, "count", 1, TRAIN_MAX_PACKETS),
            .size = (size_t)field_integer(&train, "size", PLAN_SMALLEST_PACKET, ABW_LARGEST_PACKET),
            .gap = field_integer(&train, "gap", 0, PLAN_LONGEST_ROUND),
            .pause = field_integer(&train, "pause", 0, PLAN_LONGEST_ROUND),
        };
        fields->bad = train.bad;
    }
    if (!fields->bad && (round->count == 0 || round_packets(round) > ROUND_MAX_PACKETS ||
                         round_duration(round) > PLAN_LONGEST_ROUND))
        fields->bad = "trains";
    return field_flag(fields, "reverse") ? REVERSE : FORWARD;
}

json_t *times_to_message(const struct round_times *times)
{
    json_t *steps = json_array();
    json_t *missing = json_array();
    nanos previous = 0;
    for (size_t i = 0; i < times->count; i++) {
        nanos time = times->times[i];
        if (time == NO_TIME)
            json_array_append_new(missing, json_integer((json_int_t)i));
        json_array_append_new(steps, json_integer(time == NO_TIME ? 0 : time - previous));
        previous = time == NO_TIME ? previous : time;
    }
    return json_pack("{sososssI}", "steps", steps, "missing", missing, "stamps",
                     stamp_source_name(times->source), "mtu", (json_int_t)times->mtu);
}

void times_from_message(struct fields *fields, size_t count, struct round_times *times)
{
    *times = (struct round_times){.count = count};
    size_t steps = field_integers(fields, "steps", times->times, count, -2 * ABW_LONGEST_TIME,
                                  2 * ABW_LONGEST_TIME);
    if (steps != count && !fields->bad)
        fields->bad = "steps";
    for (size_t i = 1; i < steps; i++)
        times->times[i] += times->times[i - 1];

    int64_t missing[ROUND_MAX_PACKETS];
    size_t missing_count = field_integers(fields, "missing", missing, count, 0, (int64_t)count - 1);
    for (size_t i = 0; i < missing_count; i++)
        times->times[missing[i]] = NO_TIME;

    char source[16];
    field_text(fields, "stamps", source, sizeof source);
    times->source = strcmp(source, stamp_source_name(STAMP_USER)) ? STAMP_KERNEL : STAMP_USER;
    times->mtu = (size_t)field_integer_or(fields, "mtu", 0, INT32_MAX, 0);
}
