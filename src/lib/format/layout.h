/* What the output formats need to know of each probe's records. Formats work from the record
 * alone, which may have been stored by any version: every key can be absent. */
#pragma once

#include "base/text.h"
#include "record/record.h"

struct layout {
    const char *probe;
    enum probe_set metrics;
    bool is_sampled_once; /* it is never repeated, so it has no moving averages */

    /* The figures of one direction, with text_add_row. The heading, the idle RTT, the direction's
     * own heading, the findings and the error are written for every probe alike. NULL if
     * describe_whole shows the directions too. */
    void (*describe)(struct text *text, const json_t *record, const json_t *direction);

    /* Optional: a first word. The findings then follow it, before the figures. */
    void (*give_verdict)(struct text *text, const json_t *record);

    /* Optional: what belongs to no direction, written before them in place of the idle RTT. */
    void (*describe_whole)(struct text *text, const json_t *record);

    /* One direction in a few words and without a newline, for one of many repeated samples. */
    void (*describe_briefly)(struct text *text, const json_t *direction);

    /* Optional: last words, after the findings. */
    void (*conclude)(struct text *text, const json_t *record);

    /* Optional: an interval event as a line, under column headings if its "row" is 0. */
    void (*describe_interval)(struct text *text, const json_t *event);
};

/* The table is in probes/layouts.c. NULL for a probe that this version does not know. */
const struct layout *layout_find(const char *probe);

/* One indented line of a label and its value, aligned with the other rows. */
void text_add_row(struct text *text, const char *label, const char *format, ...) PRINTF_LIKE(3);
