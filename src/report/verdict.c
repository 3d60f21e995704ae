/* What a path's latest check found, and where. */
#include "report/pages.h"

#include "record/findings.h"

#include <string.h>

static const struct view *latest_check(const struct path *path)
{
    const struct view *latest = NULL;
    for (const struct view *view = path->views; view != path->views + path->count; view++)
        if (strcmp(view->series->probe, "check") == 0 && view->samples[0].count &&
            (!latest || last_time(&view->samples[0]) > last_time(&latest->samples[0])))
            latest = view;
    return latest;
}

static void add_hop(struct text *page, const struct names *names, double hop, const char *address)
{
    text_add(page, " at hop %.0f", hop);
    if (!address)
        return;
    text_add(page, " (");
    text_add_html(page, names_show(names, NAME_OF_HOP, address));
    text_add(page, ")");
}

/* An unknown code is someone's text, which redaction must not pass on. */
static void add_headline(struct text *page, const struct names *names, const json_t *record)
{
    const json_t *finding = record_get(record, KEY_FINDINGS_0);
    if (!finding) {
        text_add(page, record_text_is(record, KEY_STATUS, "ok")        ? "no findings"
                       : record_text_is(record, KEY_STATUS, "partial") ? "did not finish"
                                                                       : "failed");
        return;
    }
    bool is_safe = !names->redacts || finding_code(finding) != FINDING_CODES;
    text_add_html(page, is_safe ? record_text(finding, KEY_CODE) : "a finding");
    if (!isnan(record_number(finding, KEY_HOP)))
        add_hop(page, names, record_number(finding, KEY_HOP), record_text(finding, KEY_ADDRESS));
    else if (!isnan(record_number(finding, KEY_BY_HOP)))
        text_add(page, " after hop %.0f and by hop %.0f",
                 fmax(record_number(finding, KEY_AFTER_HOP), 0),
                 record_number(finding, KEY_BY_HOP));
    if (finding_direction(finding) == REVERSE)
        text_add(page, ", reverse");
}

void add_verdict_line(struct text *page, const struct report *report, const struct path *path)
{
    const struct view *check = latest_check(path);
    if (!check || check->is_retired)
        return;
    text_add(page, "<small>check: ");
    add_headline(page, &report->names, check->last_record);
    text_add(page, "</small>");
}

void add_verdict(struct text *page, const struct report *report, const struct path *path)
{
    const struct view *check = latest_check(path);
    if (!check)
        return;
    const json_t *record = check->last_record;
    text_add(page, "<h2>Latest check</h2>\n<p><strong>");
    add_headline(page, &report->names, record);
    text_add(page, "</strong> <span class=\"note\">%s%s</span></p>\n",
             minute_phrase(last_time(&check->samples[0])).text, check->is_stale ? ", stale" : "");
    const json_t *finding = record_get(record, KEY_FINDINGS_0);
    const char *words[] = {record_text(finding, KEY_MESSAGE), record_text(finding, KEY_REMEDY)};
    for (size_t i = 0; !report->names.redacts && i < COUNT_OF(words); i++)
        if (words[i])
            html_element(page, "p", words[i]);
    for (enum direction way = FORWARD; way < DIRECTIONS; way++) {
        const json_t *figures = record_figures(record, way);
        if (isnan(record_number(figures, METRIC_BOTTLENECK_HOP)))
            continue;
        text_add(page, "<p>The %s bottleneck is", direction_name(way));
        add_hop(page, &report->names, record_number(figures, METRIC_BOTTLENECK_HOP),
                record_text(figures, METRIC_BOTTLENECK_ADDRESS));
        text_add(page, ".</p>\n");
    }
}
