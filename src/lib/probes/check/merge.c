#include "probes/check/merge.h"

#include "probes/check/rules/rules.h"
#include "record/findings.h"

#include <string.h>

static void merge_figures(json_t *record, json_t *own, enum direction direction)
{
    /* They count each probe's own packets, so in one record they would clash. */
    static const enum key tallies[] = {METRIC_SENT,  METRIC_RECEIVED,   METRIC_LOST,
                                       METRIC_BYTES, METRIC_TIMESTAMPS, METRIC_OFFLOAD};
    json_t *figures = record_figures(own, direction);
    if (!figures)
        return;
    for (size_t i = 0; !record_text_is(own, KEY_PROBE, "tcp") && i < COUNT_OF(tallies); i++)
        json_object_del(figures, key_path(tallies[i]));
    if (record_text_is(own, KEY_PROBE, "abw") && record_flag(figures, METRIC_LOWER_BOUND)) {
        record_set_flag(figures, METRIC_CAPACITY_LOWER_BOUND, true);
        json_object_del(figures, key_path(METRIC_LOWER_BOUND));
    }
    json_object_update(record_make_figures(record, direction), figures);
}

/* About the quality of a figure, and no cause of a slow transfer. */
static bool is_note(const json_t *own, const json_t *finding)
{
    return finding_kind(finding) == KIND_NOTE ||
           (finding_code(finding) == FINDING_HOST_LIMITED && record_text_is(own, KEY_PROBE, "abw"));
}

static void append_to(json_t *object, enum key key, json_t *item)
{
    if (!record_get(object, key))
        record_set_json(object, key, json_array());
    json_array_append(record_get(object, key), item);
}

void merge_part(json_t *record, json_t *own)
{
    if (!record_get(record, KEY_RTT))
        record_set_json(record, KEY_RTT, json_incref(record_get(own, KEY_RTT)));
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        if (direction == REVERSE || !record_flag(record, KEY_OPTIONS_REVERSE))
            merge_figures(record, own, direction);

    json_t *parts = record_get(record, KEY_PARTS);
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (record_get(own, KEY_FINDINGS), index, finding) {
        if (is_note(own, finding))
            append_to(json_array_get(parts, json_array_size(parts) - 1), KEY_NOTES, finding);
        else if (!record_finding(record, finding_code(finding), finding_direction(finding)))
            append_to(record, KEY_FINDINGS, finding);
    }
    json_decref(own);
}
