#include "probes/abw/messages.h"

#include "probes/abw/estimate/train_plan.h"

#include <stdlib.h>
#include <string.h>

json_t *round_to_message(const struct train_round *round, enum direction direction)
{
    json_t *trains = json_array();
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        json_t *row = json_pack("{sIsIsIsI}", "count", (json_int_t)train->count, "size",
                                (json_int_t)train->size, "gap", (json_int_t)train->gap, "pause",
                                (json_int_t)train->pause);
        if (train->burst > 1)
            json_object_set_new(row, "burst", json_integer((json_int_t)train->burst));
        json_array_append_new(trains, row);
    }
    return json_pack("{sbso}", "reverse", direction == REVERSE, "trains", trains);
}

enum direction round_from_message(struct fields *fields, struct train_round *round)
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
        round->trains[i].burst = (size_t)field_integer_or(
            &train, "burst", 1, (int64_t)burst_limit(round->trains[i].size), 1);
        fields->bad = train.bad;
    }
    if (!fields->bad && (round->count == 0 || round_packets(round) > ROUND_MAX_PACKETS ||
                         round_duration(round) > PLAN_LONGEST_ROUND))
        fields->bad = "trains";
    return field_flag(fields, "reverse") ? REVERSE : FORWARD;
}

static void append_integer(json_t *array, int64_t value)
{
    json_array_append_new(array, json_integer(value));
}

json_t *times_to_message(const struct round_times *times, bool in_runs)
{
    json_t *steps = json_array();
    json_t *runs = in_runs ? json_array() : NULL;
    json_t *missing = json_array();
    nanos previous = 0;
    for (size_t i = 0, end = 1; i < times->count; i = end++) {
        nanos time = times->times[i];
        while (in_runs && end < times->count && times->times[end] == time)
            end++;
        if (time == NO_TIME)
            append_integer(missing, (int64_t)json_array_size(steps));
        append_integer(steps, time == NO_TIME ? 0 : time - previous);
        if (in_runs)
            append_integer(runs, (int64_t)(end - i));
        previous = time == NO_TIME ? previous : time;
    }
    json_t *message = json_pack("{soso*sosssIsI}", "steps", steps, "runs", runs, "missing", missing,
                                "stamps", timestamp_source_name(times->source), "mtu",
                                (json_int_t)times->mtu, "drops", (json_int_t)times->drops);
    if (times->offload != OFFLOAD_OLD_SERVER)
        json_object_set_new(message, "offload", json_boolean(times->offload == OFFLOAD_ABLE));
    return message;
}

/* Turns the first `steps` times into one for each packet. Working backwards overwrites none. */
static void expand_runs(struct fields *fields, size_t steps, struct round_times *times)
{
    const json_t *runs = field_array(fields, "runs", steps);
    size_t end = times->count;
    for (size_t i = steps; i-- > 0 && !fields->bad;) {
        json_int_t run = json_integer_value(json_array_get(runs, i));
        if (run < 1 || run > (json_int_t)(end - i) || (i == 0 && (size_t)run != end))
            fields->bad = "runs";
        for (nanos time = times->times[i]; !fields->bad && run > 0; run--)
            times->times[--end] = time;
    }
}

void times_from_message(struct fields *fields, size_t count, struct round_times *times)
{
    times->count = count;
    size_t steps = field_integers(fields, "steps", times->times, count, -2 * ABW_LONGEST_TIME,
                                  2 * ABW_LONGEST_TIME);
    bool in_runs = json_object_get(fields->object, "runs") && steps > 0;
    if (steps != count && !in_runs && !fields->bad)
        fields->bad = "steps";
    for (size_t i = 1; i < steps && !fields->bad; i++) {
        times->times[i] += times->times[i - 1];
        if (llabs(times->times[i]) > 2 * ABW_LONGEST_TIME)
            fields->bad = "steps";
    }
    const json_t *missing = field_array(fields, "missing", steps);
    json_each (i, at, missing) {
        if (json_is_integer(at) && (uint64_t)json_integer_value(at) < steps)
            times->times[json_integer_value(at)] = NO_TIME;
        else if (!fields->bad)
            fields->bad = "missing";
    }
    if (in_runs)
        expand_runs(fields, steps, times);

    char source[16];
    field_text(fields, "stamps", source, sizeof source);
    times->source =
        strcmp(source, timestamp_source_name(TIMESTAMP_USER)) ? TIMESTAMP_KERNEL : TIMESTAMP_USER;
    times->mtu = (size_t)field_integer_or(fields, "mtu", 0, INT32_MAX, 0);
    times->drops = (size_t)field_integer_or(fields, "drops", 0, UINT32_MAX, 0);
    times->offload = !json_object_get(fields->object, "offload") ? OFFLOAD_OLD_SERVER
                     : field_flag(fields, "offload")             ? OFFLOAD_ABLE
                                                                 : OFFLOAD_UNABLE;
}
