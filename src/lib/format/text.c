/* The text format: the frame around each probe's own figures. */
#include "format/format.h"

#include "base/units.h"
#include "format/layout.h"

#include <string.h>

enum { LABEL_WIDTH = 20 };

void text_add_row(struct text *text, const char *label, const char *format, ...)
{
    text_add(text, "  %-*s ", LABEL_WIDTH - 1, label);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
    text_add(text, "\n");
}

static void add_time(struct text *text, const json_t *record)
{
    const char *time = record_text_or(record, KEY_TIME, "");
    if (strlen(time) >= strlen("2026-01-31T12:00:00"))
        text_add(text, "%.10s %.8s UTC", time, time + 11);
}

static void add_host(struct text *text, const char *name, const char *address)
{
    text_add(text, "%s", name);
    if (address && !strstr(name, address))
        text_add(text, " (%s)", address);
}

static void add_heading(struct text *text, const json_t *record)
{
    text_add(text, "sonde %s: ", record_text_or(record, KEY_PROBE, "?"));
    add_host(text, record_text_or(record, KEY_SOURCE, "?"),
             record_text(record, KEY_SOURCE_ADDRESS));
    if (record_text(record, KEY_TARGET)) {
        text_add(text, " to ");
        add_host(text, record_text(record, KEY_TARGET), record_text(record, KEY_TARGET_ADDRESS));
    }
    text_add(text, ", ");
    add_time(text, record);
    if (record_get(record, METRIC_ELAPSED_S))
        text_add(text, ", %s", time_at(record, METRIC_ELAPSED_S).text);
    if (record_number(record, METRIC_QUEUED_S) > 0)
        text_add(text, " after %s in the queue", time_at(record, METRIC_QUEUED_S).text);
    text_add(text, "\n");
}

static void add_idle_rtt(struct text *text, const json_t *rtt)
{
    struct phrase least = time_at(rtt, KEY_MIN_S);
    if (record_get(rtt, KEY_MEDIAN_S))
        text_add_row(text, "idle RTT", "%s (minimum %s)", time_at(rtt, KEY_MEDIAN_S).text,
                     least.text);
    else if (record_get(rtt, KEY_MIN_S))
        text_add_row(text, "idle RTT", "%s", least.text);
}

static void add_directions(struct text *text, const json_t *record, const struct layout *layout)
{
    const char *hosts[] = {record_text_or(record, KEY_SOURCE, "?"),
                           record_text_or(record, KEY_TARGET, "any host")};
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        const json_t *figures = record_figures(record, direction);
        if (!figures || (layout && !layout->describe))
            continue;
        text_add(text, "%s, %s to %s\n", direction_name(direction), hosts[direction == REVERSE],
                 hosts[direction == FORWARD]);
        if (layout)
            layout->describe(text, record, figures);
        else
            text_add(text, "  this version shows these figures only as JSON\n");
    }
}

static void add_findings(struct text *text, const json_t *findings)
{
    json_each (index, finding, findings) {
        text_add(text, "%s  %s", index == 0 ? "findings\n" : "",
                 record_text_or(finding, KEY_CODE, "?"));
        if (record_text(finding, KEY_DIRECTION))
            text_add(text, " (%s)", record_text(finding, KEY_DIRECTION));
        text_add(text, ": ");
        text_add_folded(text, 4, record_text_or(finding, KEY_MESSAGE, ""));
        if (record_text(finding, KEY_REMEDY)) {
            text_add(text, "    Remedy: ");
            text_add_folded(text, 4, record_text(finding, KEY_REMEDY));
        }
    }
}

static void add_error(struct text *text, const json_t *record, const char *before)
{
    if (record_get(record, KEY_ERROR))
        text_add(text, "%s%s: %s", before, record_text_or(record, KEY_STATUS, "error"),
                 record_text_or(record, KEY_ERROR_MESSAGE, ""));
}

static void write_sample(struct text *text, const json_t *record, const struct layout *layout)
{
    add_time(text, record);
    for (enum direction direction = FORWARD; layout && direction < DIRECTIONS; direction++) {
        const json_t *figures = record_figures(record, direction);
        if (!figures)
            continue;
        text_add(text, "  %s: ", direction_name(direction));
        layout->describe_briefly(text, figures);
    }
    if (record_get(record, METRIC_IDLE_RTT_MIN_S))
        text_add(text, "  RTT %s", time_at(record, METRIC_IDLE_RTT_MIN_S).text);
    json_each (index, finding, record_get(record, KEY_FINDINGS))
        text_add(text, "  [%s]", record_text_or(finding, KEY_CODE, "?"));
    add_error(text, record, "  ");
    text_add(text, "\n");
}

static void write_whole(struct text *text, const json_t *record, const struct layout *layout)
{
    add_heading(text, record);
    if (record_text(record, KEY_URL))
        text_add_row(text, "URL", "%s", record_text(record, KEY_URL));
    bool verdict_first = layout && layout->give_verdict;
    if (verdict_first) {
        layout->give_verdict(text, record);
        add_findings(text, record_get(record, KEY_FINDINGS));
    }
    if (layout && layout->describe_whole)
        layout->describe_whole(text, record);
    else
        add_idle_rtt(text, record_get(record, KEY_RTT));
    add_directions(text, record, layout);
    if (!verdict_first)
        add_findings(text, record_get(record, KEY_FINDINGS));
    if (layout && layout->conclude)
        layout->conclude(text, record);
    add_error(text, record, "");
    if (record_get(record, KEY_ERROR))
        text_add(text, "\n");
}

/* A parsed record can hold any text, and this goes to a terminal. */
static void make_lines_printable(struct text *text)
{
    for (char *line = text->data, *end = NULL; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        text_make_printable(line);
        *end = '\n';
    }
}

void write_text(struct text *text, const json_t *record)
{
    const struct layout *layout = layout_find(record_text(record, KEY_PROBE));
    const char *event = record_text(record, KEY_EVENT);
    if (!event && record_get(record, KEY_SAMPLE))
        write_sample(text, record, layout);
    else if (!event)
        write_whole(text, record, layout);
    else if (strcmp(event, "interval") != 0)
        text_add(text, "%s\n", record_text_or(record, KEY_MESSAGE, ""));
    else if (layout && layout->describe_interval)
        layout->describe_interval(text, record);
    make_lines_printable(text);
}
