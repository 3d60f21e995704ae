#include "probe/check/merge.h"

#include "diagnose/check.h"

#include <string.h>

static bool is_from(const json_t *own, const char *probe)
{
    const char *name = record_text(own, "probe");
    return name && strcmp(name, probe) == 0;
}

static void merge_figures(json_t *record, json_t *own, enum direction direction)
{
    /* They count each probe's own packets, so in one record they would clash. */
    static const char *const tallies[] = {"sent",  "received",   "lost",
                                          "bytes", "timestamps", "offload"};
    json_t *figures = record_get(own, direction_name(direction));
    if (!figures)
        return;
    for (size_t i = 0; !is_from(own, "tcp") && i < COUNT_OF(tallies); i++)
        json_object_del(figures, tallies[i]);
    if (is_from(own, "abw") && record_flag(figures, "lower_bound"))
        record_set_flag(figures, "capacity_lower_bound", true);
    json_object_update(record_object(record, direction_name(direction)), figures);
}

/* About the quality of a figure, and no cause of a slow transfer. */
static bool is_note(const json_t *own, const json_t *finding)
{
    return finding_is(finding, "not-settled") || finding_is(finding, "batched-arrivals") ||
           finding_is(finding, "length-reduced") || finding_is(finding, "capacity-uncertain") ||
           finding_is(finding, "variable-rate") ||
           (finding_is(finding, "host-limited") && is_from(own, "abw"));
}

static void append_to(json_t *object, const char *path, json_t *item)
{
    if (!record_get(object, path))
        record_set_json(object, path, json_array());
    json_array_append(record_get(object, path), item);
}

void merge_part(json_t *record, json_t *own)
{
    if (!record_get(record, "rtt"))
        record_set_json(record, "rtt", json_incref(record_get(own, "rtt")));
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        if (direction == REVERSE || !record_flag(record, "options.reverse"))
            merge_figures(record, own, direction);

    json_t *parts = record_get(record, "parts");
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (record_get(own, "findings"), index, finding) {
        if (is_note(own, finding))
            append_to(json_array_get(parts, json_array_size(parts) - 1), "notes", finding);
        else if (!record_finding(record, record_text(finding, "code"), finding_direction(finding)))
            append_to(record, "findings", finding);
    }
    json_decref(own);
}
