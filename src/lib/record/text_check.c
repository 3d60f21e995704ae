/* The metrics of sonde-check, and its one screen: the two directions side by side. */
#include "base/units.h"
#include "record/layout.h"

#include <stdio.h>
#include <string.h>

enum { COLUMN_WIDTH = 37, CELL_BYTES = 2 * 256 + 32 };

static const struct metric metrics[] = {
    {"throughput_bps", "TCP payload delivered, after slow start", METRIC_AVERAGED},
    {"limited_by", "What held the transfer back", METRIC_LABEL},
    {"loaded_rtt_s", "Median round trip under load", 0},
    {"stressed_rtt_s", "Round trip while four Reno streams fill the queue", 0},
    {"retransmits", "Segments sent again", 0},
    {"congestion", "The sender's congestion control", METRIC_LABEL},
    {"capacity_bps", "Rate of the slowest link, in IP bits", METRIC_AVERAGED},
    {"capacity_low_bps", "Lower end of the range of an uncertain capacity", 0},
    {"capacity_high_bps", "Upper end of the range of an uncertain capacity", 0},
    {"available_bps", "Rate that other traffic leaves free", METRIC_AVERAGED},
    {"available_low_bps", "Lower end of the range of the available bandwidth", 0},
    {"available_high_bps", "Upper end of the range of the available bandwidth", 0},
    {"cross_bps", "Capacity less available bandwidth", METRIC_AVERAGED},
    {"mtu_bytes", "Largest IP packet that crosses the path", 0},
    {"hop_count", "Hops to the receiver, itself included", 0},
    {"retest.throughput_bps", "TCP payload delivered with a larger window or more streams", 0},
    {"retest.gain_ratio", "The retest's throughput over the first", 0},
};

/* Empty for a figure that is not known. */
struct cell {
    char text[CELL_BYTES];
};

#define SAY(cell, ...) snprintf((cell)->text, sizeof((cell)->text), __VA_ARGS__)

static void route_cell(struct cell *cell, const json_t *figures)
{
    size_t hops = json_array_size(record_get(figures, "hops"));
    if (hops > 0)
        SAY(cell, "%zu hop%s%s", hops, hops == 1 ? "" : "s",
            record_get(figures, "hop_count") ? "" : ", then no answer");
}

static void mtu_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, "mtu_bytes"))
        SAY(cell, "%.0f bytes%s%s", record_number(figures, "mtu_bytes"),
            record_flag(figures, "mtu_round_trip") ? " there and back" : "",
            record_text_is(figures, "mtu_limited_by", "black-hole") ? ", black hole" : "");
}

static void capacity_cell(struct cell *cell, const json_t *figures)
{
    const char *qualifier = record_get(figures, "capacity_high_bps") ? "about " : "";
    if (record_get(figures, "capacity_bps"))
        SAY(cell, "%s%s", record_flag(figures, "capacity_lower_bound") ? "at least " : qualifier,
            rate_at(figures, "capacity_bps").text);
}

static void available_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, "available_high_bps"))
        SAY(cell, "%s to %s", rate_at(figures, "available_low_bps").text,
            rate_at(figures, "available_high_bps").text);
    else if (record_get(figures, "available_bps"))
        SAY(cell, "at least %s", rate_at(figures, "available_bps").text);
}

static void throughput_cell(struct cell *cell, const json_t *figures)
{
    const char *stack = record_text(figures, "congestion");
    if (record_get(figures, "throughput_bps"))
        SAY(cell, "%s%s%s%s", rate_at(figures, "throughput_bps").text, stack ? " with " : "",
            stack ? stack : "", json_is_false(record_get(figures, "settled")) ? ", unsteady" : "");
}

static void limit_cell(struct cell *cell, const json_t *figures)
{
    if (record_text(figures, "limited_by"))
        SAY(cell, "%s", record_text(figures, "limited_by"));
}

static void loaded_rtt_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, "loaded_rtt_s"))
        SAY(cell, "%s", time_phrase(record_number(figures, "loaded_rtt_s")).text);
}

static void stressed_rtt_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, "stressed_rtt_s"))
        SAY(cell, "%s", time_phrase(record_number(figures, "stressed_rtt_s")).text);
}

static void retest_cell(struct cell *cell, const json_t *figures)
{
    const json_t *retest = record_get(figures, "retest");
    if (record_get(retest, "window_bytes"))
        SAY(cell, "%s with a %s window", rate_at(retest, "throughput_bps").text,
            size_phrase(record_number(retest, "window_bytes")).text);
    else if (retest)
        SAY(cell, "%s with %.0f streams", rate_at(retest, "throughput_bps").text,
            record_number(retest, "streams"));
}

static const struct {
    const char *label;
    void (*fill)(struct cell *cell, const json_t *figures);
} rows[] = {
    {"route", route_cell},
    {"MTU", mtu_cell},
    {"capacity", capacity_cell},
    {"available", available_cell},
    {"TCP, one stream", throughput_cell},
    {"limited by", limit_cell},
    {"loaded RTT", loaded_rtt_cell},
    {"RTT under stress", stressed_rtt_cell},
    {"TCP, retest", retest_cell},
};

static void add_cells(struct text *text, const json_t *record, const char *label,
                      const struct cell cells[DIRECTIONS])
{
    const char *there = *cells[FORWARD].text ? cells[FORWARD].text : "-";
    const char *back = *cells[REVERSE].text ? cells[REVERSE].text : "-";
    if (record_get(record, "forward") && record_get(record, "reverse"))
        text_add_row(text, label, "%-*s %s", COLUMN_WIDTH, there, back);
    else
        text_add_row(text, label, "%s", record_get(record, "forward") ? there : back);
}

static void add_table(struct text *text, const json_t *record)
{
    const char *source = record_text(record, "source");
    const char *target = record_text(record, "target");
    struct cell headings[DIRECTIONS];
    SAY(&headings[FORWARD], "forward, to %s", target ? target : "?");
    SAY(&headings[REVERSE], "reverse, to %s", source ? source : "?");
    add_cells(text, record, "", headings);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct cell cells[DIRECTIONS] = {0};
        for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
            rows[i].fill(&cells[direction], record_get(record, direction_name(direction)));
        if (*cells[FORWARD].text || *cells[REVERSE].text)
            add_cells(text, record, rows[i].label, cells);
    }
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *rtt = record_get(record, "rtt");
    if (record_get(rtt, "lost"))
        text_add_row(text, "idle RTT", "%s (least %s), %.0f of %.0f lost",
                     time_phrase(record_number(rtt, "median_s")).text,
                     time_phrase(record_number(rtt, "min_s")).text, record_number(rtt, "lost"),
                     record_number(rtt, "sent"));
    else if (rtt)
        text_add_row(text, "idle RTT", "%s", time_phrase(record_number(rtt, "min_s")).text);
    if (record_get(record, "forward") || record_get(record, "reverse"))
        add_table(text, record);
    /* With so little else to show there is room for the hops, which tell where the path ends. */
    if (record_finding(record, "no-sonded", DIRECTIONS) && record_get(record, "forward.hops")) {
        text_add(text, "route\n");
        layout_find("trace")->describe(text, record, record_get(record, "forward"));
    }
}

static void add_shortfall(struct text *text, const json_t *part)
{
    const char *probe = record_text(part, "probe");
    const char *direction = record_text(part, "direction");
    const char *reason = record_text(part, "reason");
    const char *why = reason ? reason : record_text(part, "error.code");
    if (probe && why)
        text_add(text, "%s: %s%s%s (%s)\n", reason ? "skipped" : "failed", probe,
                 direction ? " " : "", direction ? direction : "", why);
}

static void conclude(struct text *text, const json_t *record)
{
    if (record_text_is(record, "status", "error"))
        return;
    if (!record_get(record, "findings.0") && record_text_is(record, "status", "ok"))
        text_add(text, "no findings\n");
    const json_t *parts = record_get(record, "parts");
    for (size_t i = 0; i < json_array_size(parts); i++)
        add_shortfall(text, json_array_get(parts, i));
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "TCP %s, %s available of %s", rate_at(figures, "throughput_bps").text,
             rate_at(figures, "available_bps").text, rate_at(figures, "capacity_bps").text);
}

const struct layout layout_check = {
    .probe = "check",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
    .conclude = conclude,
};
