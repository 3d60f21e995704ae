#include "base/units.h"
#include "record/layout.h"

static const struct metric metrics[] = {
    {"rtt.jitter_s", "Mean change in the round trip from one reply to the next", METRIC_OF_RECORD},
    {"rtt.mean_s", "Mean round trip of the idle path", METRIC_OF_RECORD},
    {"rtt.sent", "Requests sent", METRIC_OF_RECORD},
    {"rtt.lost", "Requests without a reply", METRIC_OF_RECORD},
    {"rtt.duplicated", "Replies that came more than once", METRIC_OF_RECORD},
    {"rtt.reordered", "Replies that came after a later one", METRIC_OF_RECORD},
    {"sent", "Packets sent, up to the last that was answered", 0},
    {"received", "Packets received", 0},
    {"lost", "Packets lost on the path", 0},
    {"loss_ratio", "Packets lost as a share of those sent", METRIC_AVERAGED},
    {"jitter_s", "Mean change in one-way delay from one packet to the next", METRIC_AVERAGED},
};

static void add_jitter_and_loss(struct text *text, const json_t *figures)
{
    if (record_get(figures, "jitter_s"))
        text_add_row(text, "jitter", "%s", time_at(figures, "jitter_s").text);
    if (record_get(figures, "lost"))
        text_add_row(text, "lost", "%.0f of %.0f (%s)", record_number(figures, "lost"),
                     record_number(figures, "sent"),
                     percent_phrase(record_number(figures, "loss_ratio")).text);
    else
        text_add_row(text, "lost", "unknown");
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *rtt = record_get(record, "rtt");
    if (!rtt)
        return;
    text_add_row(text, "round trip", "%s least, %s median, 95%% under %s, %s most",
                 time_at(rtt, "min_s").text, time_at(rtt, "median_s").text,
                 time_at(rtt, "p95_s").text, time_at(rtt, "max_s").text);
    add_jitter_and_loss(text, rtt);
    if (record_number(rtt, "duplicated") > 0)
        text_add_row(text, "duplicated", "%.0f", record_number(rtt, "duplicated"));
    if (record_number(rtt, "reordered") > 0)
        text_add_row(text, "reordered", "%.0f", record_number(rtt, "reordered"));
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    (void)record;
    add_jitter_and_loss(text, figures);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "%s lost, jitter %s", percent_phrase(record_number(figures, "loss_ratio")).text,
             time_at(figures, "jitter_s").text);
}

const struct layout layout_rtt = {
    .probe = "rtt",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_briefly = describe_briefly,
    .describe_whole = describe_whole,
};
