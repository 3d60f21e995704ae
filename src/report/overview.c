/* The first page: the grid if there are several sources, and a table of the paths, worst first. */
#include "report/pages.h"

#include <stdlib.h>

const struct condition_look condition_looks[CONDITIONS] = {
    [CONDITION_FINE] = {"fine", "no alarm", "\u2713"},
    [CONDITION_STALE] = {"stale", "no recent data", "?"},
    [CONDITION_FAILING] = {"failing", "last test failed", "\u00d7"},
    [CONDITION_ALARM] = {"alarm", "alarm", "!"}};

static int worst_first(const void *left, const void *right)
{
    const struct summary *one = left;
    const struct summary *other = right;
    if (one->condition != other->condition)
        return one->condition > other->condition ? -1 : 1;
    /* Small trends are noise, and would shuffle the page at every run. */
    if (fmax(one->worsening, other->worsening) > NOTABLE_WORSENING &&
        one->worsening != other->worsening)
        return one->worsening > other->worsening ? -1 : 1;
    return one->place < other->place ? -1 : 1;
}

static void add_html(struct text *page, const struct text *html)
{
    page->failed |= html->failed;
    text_add(page, "%s", html->data ? html->data : "");
}

/* With a column for each metric that any of these paths shows. */
static void add_table(struct text *page, const struct summary *summaries, size_t count)
{
    if (count == 0)
        return;
    bool is_used[METRICS] = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t metric = 0; metric < METRICS; metric++)
            is_used[metric] |= summaries[i].cells[metric].length > 0;
    text_add(page, "<div class=\"wide\"><table class=\"paths\">\n<thead><tr><th>path</th>");
    for (size_t metric = 0; metric < METRICS; metric++)
        if (is_used[metric])
            text_add(page, "<th>%s</th>", metric_table[metric].title);
    text_add(page, "</tr></thead>\n<tbody>\n");
    for (const struct summary *summary = summaries; summary != summaries + count; summary++) {
        const struct condition_look *look = &condition_looks[summary->condition];
        text_add(page, "<tr class=\"%s\"><th><span class=\"state\">%s</span>", look->style,
                 look->words);
        add_html(page, &summary->head);
        text_add(page, "</th>");
        for (size_t metric = 0; metric < METRICS; metric++) {
            if (!is_used[metric])
                continue;
            text_add(page, "<td data-label=\"%s\">", metric_table[metric].title);
            add_html(page, &summary->cells[metric]);
            text_add(page, "</td>");
        }
        text_add(page, "</tr>\n");
    }
    text_add(page, "</tbody></table></div>\n");
}

bool write_overview(struct report *report, struct summary *summaries, size_t count)
{
    qsort(summaries, count, sizeof *summaries, worst_first);
    size_t alarmed = 0;
    size_t troubled = 0;
    for (size_t i = 0; i < count; i++) {
        alarmed += summaries[i].condition == CONDITION_ALARM;
        troubled += summaries[i].condition != CONDITION_FINE;
    }
    struct text page = {0};
    page_open(&page, report->title);
    text_add(&page, "<p>%zu path%s, %zu with an alarm.</p>\n", count, count == 1 ? "" : "s",
             alarmed);
    size_t listed = add_grid(&page, summaries, count) ? troubled : count;
    add_table(&page, summaries, listed);
    if (listed < count) {
        text_add(&page, "<details><summary>%zu path%s with no alarm</summary>\n", count - listed,
                 count - listed == 1 ? "" : "s");
        add_table(&page, summaries + listed, count - listed);
        text_add(&page, "</details>\n");
    }
    if (count)
        text_add(&page, "<p class=\"note\">Worst first. Each figure is the latest, and is marked "
                        "if it has an alarm. Its trend compares the last day with the week before, "
                        "and its line shows the last week.</p>\n");
    return page_finish(report, &page, "index.html");
}
