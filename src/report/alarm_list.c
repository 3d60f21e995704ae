/* A path's alarms: one entry for each event, with the other figures that it touched below it. */
#include "report/pages.h"

#include "history/watch/event.h"

#include <stdlib.h>
#include <string.h>

struct listed {
    const struct view *view;
    const struct stored_alarm *alarm;
};

static bool is_lasting(struct listed one)
{
    return !one.alarm->cleared && !one.view->is_stale;
}

/* The stored message has the real names, so it is worded anew. */
static void add_message(struct text *page, const struct names *names,
                        const struct stored_alarm *alarm, bool has_context)
{
    struct text text = {0};
    text_add_trouble(&text, alarm->detail, alarm->metric, key_quantity(alarm->metric));
    if (has_context)
        text_add_context(&text, names, alarm->detail);
    page->failed |= text.failed;
    text_add_html(page, text.data);
    free(text.data);
}

static void open_entry(struct text *page, const struct names *names, struct listed one,
                       bool has_context)
{
    const struct stored_alarm *alarm = one.alarm;
    text_add(page, "<li><strong%s>%s ", is_lasting(one) ? " class=\"worse\"" : "",
             minute_phrase(alarm->raised).text);
    if (is_lasting(one))
        text_add(page, "and lasting");
    else if (alarm->cleared)
        text_add(page, "to %s", minute_phrase(alarm->cleared).text);
    else
        text_add(page, "until the series stopped");
    text_add(page, "</strong><br>");
    view_add_link(page, one.view);
    text_add(page, ": ");
    add_message(page, names, alarm, has_context);
}

static bool is_part_of(struct listed part, struct listed whole)
{
    const char *part_of = json_text_at(part.alarm->detail, "part_of");
    const char *id = part_of ? record_text(whole.alarm->detail, KEY_ID) : NULL;
    return id && strcmp(id, part_of) == 0;
}

static void add_event(struct text *page, const struct names *names, const struct listed *all,
                      size_t count, size_t index)
{
    open_entry(page, names, all[index], true);
    size_t parts = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_part_of(all[i], all[index]))
            continue;
        text_add(page, "%s", parts++ ? "" : "\n<ul>\n");
        open_entry(page, names, all[i], false);
        text_add(page, "</li>\n");
    }
    text_add(page, "%s</li>\n", parts ? "</ul>" : "");
}

static int lasting_then_newest(const void *left, const void *right)
{
    const struct listed *pair[] = {left, right};
    if (is_lasting(*pair[0]) != is_lasting(*pair[1]))
        return is_lasting(*pair[0]) ? -1 : 1;
    const struct stored_alarm *one = pair[0]->alarm;
    const struct stored_alarm *other = pair[1]->alarm;
    if (one->raised != other->raised)
        return one->raised > other->raised ? -1 : 1;
    return (one->series > other->series) - (one->series < other->series);
}

static void add_events(struct text *page, const struct names *names, const struct listed *all,
                       size_t count)
{
    text_add(page, "<h2>Alarms</h2>\n<ul>\n");
    size_t events = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_part = false;
        for (size_t j = 0; !is_part && j < count; j++)
            is_part = is_part_of(all[i], all[j]);
        if (!is_part && events++ < NEWEST_LISTED)
            add_event(page, names, all, count, i);
    }
    if (events > NEWEST_LISTED)
        text_add(page, "<li>and %zu earlier ones</li>\n", events - NEWEST_LISTED);
    text_add(page, "</ul>\n");
}

void add_alarm_list(struct text *page, const struct report *report, const struct path *path)
{
    size_t count = 0;
    for (size_t i = 0; i < path->count; i++)
        count += path->views[i].alarms.count;
    struct listed *all = calloc(count + 1, sizeof *all);
    page->failed |= !all;
    count = 0;
    for (const struct view *view = path->views; all && view != path->views + path->count; view++)
        for (size_t i = 0; i < view->alarms.count; i++)
            all[count++] = (struct listed){view, &view->alarms.items[i]};
    if (count) {
        qsort(all, count, sizeof *all, lasting_then_newest);
        add_events(page, &report->names, all, count);
    }
    free(all);
}
