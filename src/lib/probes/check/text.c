/* sonde-check's one screen: the two directions side by side. */
#include "base/units.h"
#include "format/layout.h"
#include "record/findings.h"

#include <stdio.h>
#include <string.h>

enum { COLUMN_WIDTH = 37, CELL_BYTES = 2 * 256 + 32 };

/* Empty for a figure that is not known. */
struct cell {
    char text[CELL_BYTES];
};

#define SAY(cell, ...) snprintf((cell)->text, sizeof((cell)->text), __VA_ARGS__)

static void route_cell(struct cell *cell, const json_t *figures)
{
    size_t hops = json_array_size(record_get(figures, KEY_HOPS));
    if (hops > 0)
        SAY(cell, "%zu hop%s%s", hops, hops == 1 ? "" : "s",
            record_get(figures, METRIC_HOP_COUNT) ? "" : ", then no reply");
}

static void mtu_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, METRIC_MTU_BYTES))
        SAY(cell, "%.0f bytes%s%s", record_number(figures, METRIC_MTU_BYTES),
            record_flag(figures, KEY_MTU_ROUND_TRIP) ? " (round trip)" : "",
            record_text_is(figures, METRIC_MTU_LIMITED_BY, "black-hole") ? ", black hole" : "");
}

static void capacity_cell(struct cell *cell, const json_t *figures)
{
    const char *qualifier = record_get(figures, METRIC_CAPACITY_HIGH_BPS) ? "about " : "";
    if (record_get(figures, METRIC_CAPACITY_BPS))
        SAY(cell, "%s%s",
            metric_is_lower_bound(&metric_table[METRIC_CAPACITY_BPS], figures) ? "at least "
                                                                               : qualifier,
            rate_at(figures, METRIC_CAPACITY_BPS).text);
}

static void available_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, METRIC_AVAILABLE_HIGH_BPS))
        SAY(cell, "%s to %s", rate_at(figures, METRIC_AVAILABLE_LOW_BPS).text,
            rate_at(figures, METRIC_AVAILABLE_HIGH_BPS).text);
    else if (record_get(figures, METRIC_AVAILABLE_BPS))
        SAY(cell, "at least %s", rate_at(figures, METRIC_AVAILABLE_BPS).text);
}

static void throughput_cell(struct cell *cell, const json_t *figures)
{
    const char *cc_name = record_text(figures, METRIC_CONGESTION);
    if (record_get(figures, METRIC_THROUGHPUT_BPS))
        SAY(cell, "%s%s%s%s", rate_at(figures, METRIC_THROUGHPUT_BPS).text, cc_name ? " with " : "",
            cc_name ? cc_name : "",
            json_is_false(record_get(figures, KEY_SETTLED)) ? ", unsteady" : "");
}

static void limit_cell(struct cell *cell, const json_t *figures)
{
    if (record_text(figures, METRIC_LIMITED_BY))
        SAY(cell, "%s", record_text(figures, METRIC_LIMITED_BY));
}

static void loaded_rtt_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, METRIC_LOADED_RTT_S))
        SAY(cell, "%s", time_phrase(record_number(figures, METRIC_LOADED_RTT_S)).text);
}

static void stressed_rtt_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, METRIC_STRESSED_RTT_S))
        SAY(cell, "%s", time_phrase(record_number(figures, METRIC_STRESSED_RTT_S)).text);
}

static void retest_cell(struct cell *cell, const json_t *figures)
{
    const json_t *retest = record_get(figures, KEY_RETEST);
    if (record_get(retest, METRIC_WINDOW_BYTES))
        SAY(cell, "%s with a %s window", rate_at(retest, METRIC_THROUGHPUT_BPS).text,
            size_phrase(record_number(retest, METRIC_WINDOW_BYTES)).text);
    else if (retest)
        SAY(cell, "%s with %.0f streams", rate_at(retest, METRIC_THROUGHPUT_BPS).text,
            record_number(retest, METRIC_STREAMS));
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
    if (record_get(record, KEY_FORWARD) && record_get(record, KEY_REVERSE))
        text_add_row(text, label, "%-*s %s", COLUMN_WIDTH, there, back);
    else
        text_add_row(text, label, "%s", record_get(record, KEY_FORWARD) ? there : back);
}

static void add_table(struct text *text, const json_t *record)
{
    const char *source = record_text(record, KEY_SOURCE);
    const char *target = record_text(record, KEY_TARGET);
    struct cell headings[DIRECTIONS];
    SAY(&headings[FORWARD], "forward, to %s", target ? target : "?");
    SAY(&headings[REVERSE], "reverse, to %s", source ? source : "?");
    add_cells(text, record, "", headings);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct cell cells[DIRECTIONS] = {0};
        for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
            rows[i].fill(&cells[direction], record_figures(record, direction));
        if (*cells[FORWARD].text || *cells[REVERSE].text)
            add_cells(text, record, rows[i].label, cells);
    }
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *rtt = record_get(record, KEY_RTT);
    if (record_get(rtt, METRIC_LOST))
        text_add_row(text, "idle RTT", "%s (minimum %s), %.0f of %.0f lost",
                     time_phrase(record_number(rtt, KEY_MEDIAN_S)).text,
                     time_phrase(record_number(rtt, KEY_MIN_S)).text,
                     record_number(rtt, METRIC_LOST), record_number(rtt, METRIC_SENT));
    else if (rtt)
        text_add_row(text, "idle RTT", "%s", time_phrase(record_number(rtt, KEY_MIN_S)).text);
    if (record_get(record, KEY_FORWARD) || record_get(record, KEY_REVERSE))
        add_table(text, record);
    /* With so little else to show there is room for the hops, which tell where the path ends. */
    if (record_finding(record, FINDING_NO_SONDED, DIRECTIONS) &&
        record_get(record, KEY_FORWARD_HOPS)) {
        text_add(text, "route\n");
        layout_find("trace")->describe(text, record, record_get(record, KEY_FORWARD));
    }
}

static void add_shortfall(struct text *text, const json_t *part)
{
    const char *probe = record_text(part, KEY_PROBE);
    const char *direction = record_text(part, KEY_DIRECTION);
    const char *reason = record_text(part, KEY_REASON);
    const char *why = reason ? reason : record_text(part, KEY_ERROR_CODE);
    if (probe && why)
        text_add(text, "%s: %s%s%s (%s)\n", reason ? "skipped" : "failed", probe,
                 direction ? " " : "", direction ? direction : "", why);
}

static void conclude(struct text *text, const json_t *record)
{
    if (record_text_is(record, KEY_STATUS, "error"))
        return;
    if (!record_get(record, KEY_FINDINGS_0) && record_text_is(record, KEY_STATUS, "ok"))
        text_add(text, "no findings\n");
    const json_t *parts = record_get(record, KEY_PARTS);
    for (size_t i = 0; i < json_array_size(parts); i++)
        add_shortfall(text, json_array_get(parts, i));
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "TCP %s, %s available of %s", rate_at(figures, METRIC_THROUGHPUT_BPS).text,
             rate_at(figures, METRIC_AVAILABLE_BPS).text,
             rate_at(figures, METRIC_CAPACITY_BPS).text);
}

const struct layout layout_check = {
    .probe = "check",
    .metrics = IN_CHECK,
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
    .conclude = conclude,
};
