/* Sources by targets, so that one bad box shows as a row or a column. */
#include "report/pages.h"

#include <stdlib.h>
#include <string.h>

/* Beyond this, a cell has room for its sign alone. */
enum { MOST_WITH_FIGURES = 8 };

enum { ROWS, COLUMNS };

struct heads {
    const char **names;
    size_t count;
};

static int by_name(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

static struct heads heads_of(const struct summary *summaries, size_t count, size_t end)
{
    struct heads heads = {calloc(count + 1, sizeof *heads.names), 0};
    size_t listed = 0;
    for (size_t i = 0; heads.names && i < count; i++)
        if (summaries[i].ends[end])
            heads.names[listed++] = summaries[i].ends[end];
    if (listed)
        qsort(heads.names, listed, sizeof *heads.names, by_name);
    for (size_t i = 0; i < listed; i++)
        if (heads.count == 0 || strcmp(heads.names[i], heads.names[heads.count - 1]) != 0)
            heads.names[heads.count++] = heads.names[i];
    return heads;
}

static void add_cell(struct text *page, const struct summary *summary, bool has_figure)
{
    const struct condition_look *look = &condition_looks[summary->condition];
    text_add(page, "<td class=\"%s\"><a href=\"./%s.html\" title=\"", look->style, summary->file);
    text_add_html(page, summary->ends[ROWS]);
    text_add(page, " \u2192 ");
    text_add_html(page, summary->ends[COLUMNS]);
    text_add(page, ": %s%s%s\">%s", look->words, *summary->figure ? ", " : "", summary->figure,
             look->sign);
    if (has_figure)
        text_add(page, "<span> %s</span>", summary->figure);
    text_add(page, "</a></td>");
}

static void add_row(struct text *page, const char *source, struct heads targets,
                    const struct summary *summaries, size_t count)
{
    size_t *found = calloc(targets.count + 1, sizeof *found); /* 1 + the summary's index */
    page->failed |= !found;
    if (!found)
        return;
    /* Backwards, so that of two paths with the same aliases the worse one stays. */
    for (size_t i = count; i-- > 0;) {
        if (!summaries[i].ends[ROWS] || strcmp(summaries[i].ends[ROWS], source) != 0)
            continue;
        const char **head = bsearch(&summaries[i].ends[COLUMNS], targets.names, targets.count,
                                    sizeof *targets.names, by_name);
        if (head)
            found[head - targets.names] = i + 1;
    }
    text_add(page, "<tr><th scope=\"row\">");
    text_add_html(page, source);
    text_add(page, "</th>");
    for (size_t i = 0; i < targets.count; i++)
        if (found[i])
            add_cell(page, &summaries[found[i] - 1], targets.count <= MOST_WITH_FIGURES);
        else
            text_add(page, "<td></td>");
    text_add(page, "</tr>\n");
    free(found);
}

bool add_grid(struct text *page, const struct summary *summaries, size_t count)
{
    struct heads sources = heads_of(summaries, count, ROWS);
    struct heads targets = heads_of(summaries, count, COLUMNS);
    page->failed |= !sources.names || !targets.names;
    bool is_wanted = sources.names && targets.names && sources.count > 1;
    if (is_wanted) {
        text_add(page,
                 "<div class=\"wide\"><table class=\"grid%s\">\n"
                 "<tr><th class=\"note\">from \u2193 to \u2192</th>",
                 targets.count > MOST_WITH_FIGURES ? " dense" : "");
        for (size_t i = 0; i < targets.count; i++) {
            text_add(page, "<th scope=\"col\"><span>");
            text_add_html(page, targets.names[i]);
            text_add(page, "</span></th>");
        }
        text_add(page, "</tr>\n");
        for (size_t i = 0; i < sources.count; i++)
            add_row(page, sources.names[i], targets, summaries, count);
        text_add(page, "</table></div>\n<p class=\"key\">");
        for (size_t i = CONDITIONS; i-- > 0;)
            text_add(page, "<span><b class=\"%s\">%s</b> %s</span> ", condition_looks[i].style,
                     condition_looks[i].sign, condition_looks[i].words);
        text_add(page, "</p>\n");
    }
    free(sources.names);
    free(targets.names);
    return is_wanted;
}
