/* sonde-check's one screen: the two directions side by side. */
#include "base/units.h"
#include "format/layout.h"
#include "record/findings.h"
#include "record/hosts.h"

#include <stdio.h>
#include <stdlib.h>

enum { COLUMN_WIDTH = 37, CELL_BYTES = 2 * 256 + 32 };

/* Empty for a figure that is not known. */
struct cell {
    char text[CELL_BYTES];
};

#define SAY(cell, ...) snprintf((cell)->text, sizeof((cell)->text), __VA_ARGS__)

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
    size_t streams = json_array_size(record_get(figures, METRIC_STREAMS));
    char how_many[32] = "";
    if (streams > 1)
        snprintf(how_many, sizeof how_many, ", %zu streams", streams);
    if (record_get(figures, METRIC_THROUGHPUT_BPS))
        SAY(cell, "%s%s%s%s%s", rate_at(figures, METRIC_THROUGHPUT_BPS).text,
            cc_name ? " with " : "", cc_name ? cc_name : "", how_many,
            json_is_false(record_get(figures, KEY_SETTLED)) ? ", unsteady" : "");
}

static void bottleneck_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, METRIC_BOTTLENECK_HOP))
        SAY(cell, "before hop %.0f (%s)", record_number(figures, METRIC_BOTTLENECK_HOP),
            record_text_or(figures, METRIC_BOTTLENECK_ADDRESS, "?"));
}

static void survey_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, KEY_SURVEY))
        SAY(cell, "%.0f of %.0f at %s", record_number(figures, KEY_SURVEY_LOST),
            record_number(figures, KEY_SURVEY_SENT), rate_at(figures, KEY_SURVEY_SENT_BPS).text);
}

static void mss_cell(struct cell *cell, const json_t *figures)
{
    if (record_get(figures, METRIC_MSS_BYTES))
        SAY(cell, "%.0f bytes", record_number(figures, METRIC_MSS_BYTES));
}

static void retransmits_cell(struct cell *cell, const json_t *figures)
{
    double segments =
        record_number(figures, METRIC_BYTES) / record_number(figures, METRIC_MSS_BYTES);
    if (record_get(figures, METRIC_RETRANSMITS) && segments > 0)
        SAY(cell, "%.0f of %.0f segments", record_number(figures, METRIC_RETRANSMITS), segments);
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
    {"MTU", mtu_cell},
    {"capacity", capacity_cell},
    {"available", available_cell},
    {"bottleneck", bottleneck_cell},
    {"UDP loss", survey_cell},
    {"TCP", throughput_cell},
    {"MSS", mss_cell},
    {"retransmits", retransmits_cell},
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

static void explain_excess(struct text *text, const json_t *figures, enum direction direction)
{
    double tcp = record_number(figures, METRIC_THROUGHPUT_BPS);
    if (tcp > record_number(figures, METRIC_AVAILABLE_HIGH_BPS))
        text_add(text, "  TCP got more than was available (%s): %s.\n", direction_name(direction),
                 tcp > record_number(figures, METRIC_CAPACITY_BPS)
                     ? "a bucket was still full, or the rate varies"
                     : "other traffic gave way or ended");
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *rtt = record_get(record, KEY_RTT);
    if (rtt || record_get(record, KEY_FORWARD) || record_get(record, KEY_REVERSE))
        text_add(text, "figures\n");
    if (record_get(rtt, METRIC_LOST))
        text_add_row(text, "idle RTT", "%s (minimum %s), %.0f of %.0f lost",
                     time_phrase(record_number(rtt, KEY_MEDIAN_S)).text,
                     time_phrase(record_number(rtt, KEY_MIN_S)).text,
                     record_number(rtt, METRIC_LOST), record_number(rtt, METRIC_SENT));
    else if (rtt)
        text_add_row(text, "idle RTT", "%s", time_phrase(record_number(rtt, KEY_MIN_S)).text);
    if (record_get(record, KEY_FORWARD) || record_get(record, KEY_REVERSE))
        add_table(text, record);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        explain_excess(text, record_figures(record, direction), direction);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        const json_t *figures = record_figures(record, direction);
        if (!record_get(figures, KEY_HOPS))
            continue;
        text_add(text, "route, %s\n", direction_name(direction));
        layout_find("trace")->describe(text, record, figures);
    }
}

static void add_rates(struct text *words, const json_t *record)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        const json_t *figures = record_figures(record, direction);
        if (record_get(figures, METRIC_THROUGHPUT_BPS))
            text_add(words, " TCP gets %s to %s.", rate_at(figures, METRIC_THROUGHPUT_BPS).text,
                     record_receiver(record, direction));
    }
}

/* Only what was ruled out in every direction that was measured. */
static void add_ruled_out(struct text *words, const json_t *record)
{
    const json_t *first =
        record_figures(record, record_get(record, KEY_FORWARD) ? FORWARD : REVERSE);
    const json_t *last =
        record_figures(record, record_get(record, KEY_REVERSE) ? REVERSE : FORWARD);
    size_t count = 0;
    json_each (i, name, record_get(first, KEY_RULED_OUT))
        json_each (j, other, record_get(last, KEY_RULED_OUT))
            if (json_is_string(name) && json_equal(name, other))
                text_add(words, "%s%s", count++ ? ", " : " Ruled out: ", json_string_value(name));
    text_add(words, count ? "." : "");
}

static void give_verdict(struct text *text, const json_t *record)
{
    const json_t *first = record_get(record, KEY_FINDINGS_0);
    if (record_text_is(record, KEY_STATUS, "error"))
        return;
    struct text words = {0};
    bool is_note = first && finding_kind(first) == KIND_NOTE;
    if (is_note)
        text_add(&words, "no cause was found; see the notes");
    else if (!first)
        text_add(&words, record_text_is(record, KEY_STATUS, "ok")
                             ? "no findings"
                             : "no findings, but the check is incomplete");
    else
        text_add(&words, "%s", record_text_or(first, KEY_CODE, "?"));
    if (record_get(first, KEY_HOP))
        text_add(&words, " at hop %.0f (%s)", record_number(first, KEY_HOP),
                 record_text_or(first, KEY_ADDRESS, "?"));
    if (finding_direction(first) != DIRECTIONS)
        text_add(&words, ", %s", direction_name(finding_direction(first)));
    text_add(&words, ".");
    add_rates(&words, record);
    if (!first && record_get(record, KEY_TESTED_BYTES))
        text_add(
            &words,
            " The check took %s and %s; a fault that needs longer or more to show is not seen.",
            time_at(record, METRIC_ELAPSED_S).text,
            size_phrase(record_number(record, KEY_TESTED_BYTES)).text);
    if (!first)
        add_ruled_out(&words, record);
    char *verdict = text_finish(&words);
    text_add(text, "verdict: ");
    text_add_folded(text, 2, verdict ? verdict : "");
    free(verdict);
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
    .give_verdict = give_verdict,
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
    .conclude = conclude,
};
