#include "format/layout.h"

static void add_jitter_and_loss(struct text *text, const json_t *figures)
{
    if (record_get(figures, METRIC_JITTER_S))
        text_add_row(text, "jitter", "%s", time_at(figures, METRIC_JITTER_S).text);
    if (record_get(figures, METRIC_LOST))
        text_add_row(text, "lost", "%.0f of %.0f (%s)", record_number(figures, METRIC_LOST),
                     record_number(figures, METRIC_SENT),
                     percent_at(figures, METRIC_LOSS_RATIO).text);
    else
        text_add_row(text, "lost", "unknown");
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *rtt = record_get(record, KEY_RTT);
    if (!rtt)
        return;
    const json_t *requests = record_get(rtt, KEY_REQUESTS);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const json_t *row = json_array_get(requests, i);
        text_add_row(text, "request", "%zu: %s", i + 1,
                     record_get(row, KEY_RTT_S) ? time_at(row, KEY_RTT_S).text : "lost");
    }
    text_add_row(text, "round trip", "min %s, median %s, 95%% under %s, max %s",
                 time_at(rtt, KEY_MIN_S).text, time_at(rtt, KEY_MEDIAN_S).text,
                 time_at(rtt, KEY_P95_S).text, time_at(rtt, KEY_MAX_S).text);
    add_jitter_and_loss(text, rtt);
    if (record_number(rtt, METRIC_DUPLICATED) > 0)
        text_add_row(text, "duplicated", "%.0f", record_number(rtt, METRIC_DUPLICATED));
    if (record_number(rtt, METRIC_REORDERED) > 0)
        text_add_row(text, "reordered", "%.0f", record_number(rtt, METRIC_REORDERED));
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    (void)record;
    add_jitter_and_loss(text, figures);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "%s lost, jitter %s", percent_at(figures, METRIC_LOSS_RATIO).text,
             time_at(figures, METRIC_JITTER_S).text);
}

const struct layout layout_rtt = {
    .probe = "rtt",
    .metrics = IN_RTT,
    .describe = describe,
    .describe_briefly = describe_briefly,
    .describe_whole = describe_whole,
};
