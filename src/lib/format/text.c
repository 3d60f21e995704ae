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

static const char *text_or(const json_t *object, const char *path, const char *absent)
{
    const char *text = json_text_at(object, path);
    return text ? text : absent;
}

static void add_time(struct text *text, const json_t *record)
{
    const char *time = text_or(record, "time", "");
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
    text_add(text, "sonde %s: ", text_or(record, "probe", "?"));
    add_host(text, text_or(record, "source", "?"), record_text(record, KEY_SOURCE_ADDRESS));
    if (record_text(record, KEY_TARGET)) {
        text_add(text, " to ");
        add_host(text, record_text(record, KEY_TARGET), record_text(record, KEY_TARGET_ADDRESS));
    }
    text_add(text, ", ");
    add_time(text, record);
    if (record_get(record, METRIC_ELAPSED_S))
        text_add(text, ", %s", time_phrase(record_number(record, METRIC_ELAPSED_S)).text);
    if (record_number(record, METRIC_QUEUED_S) > 0)
        text_add(text, " after %s in the queue",
                 time_phrase(record_number(record, METRIC_QUEUED_S)).text);
    text_add(text, "\n");
}

static void add_idle_rtt(struct text *text, const json_t *rtt)
{
    struct phrase least = time_phrase(record_number(rtt, KEY_MIN_S));
    if (record_get(rtt, KEY_MEDIAN_S))
        text_add_row(text, "idle RTT", "%s (minimum %s)",
                     time_phrase(record_number(rtt, KEY_MEDIAN_S)).text, least.text);
    else if (record_get(rtt, KEY_MIN_S))
        text_add_row(text, "idle RTT", "%s", least.text);
}

static void add_directions(struct text *text, const json_t *record, const struct layout *layout)
{
    const char *hosts[] = {text_or(record, "source", "?"), text_or(record, "target", "any host")};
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
    size_t index = 0;
    const json_t *finding = NULL;
    json_array_foreach (findings, index, finding) {
        text_add(text, "%s  %s", index == 0 ? "findings\n" : "", text_or(finding, "code", "?"));
        if (record_text(finding, KEY_DIRECTION))
            text_add(text, " (%s)", record_text(finding, KEY_DIRECTION));
        text_add(text, ": ");
        text_add_folded(text, 4, text_or(finding, "message", ""));
        if (record_text(finding, KEY_REMEDY)) {
            text_add(text, "    Remedy: ");
            text_add_folded(text, 4, record_text(finding, KEY_REMEDY));
        }
    }
}

static void add_error(struct text *text, const json_t *record, const char *before)
{
    if (record_get(record, KEY_ERROR))
        text_add(text, "%s%s: %s", before, text_or(record, "status", "error"),
                 text_or(record, "error.message", ""));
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
        text_add(text, "  RTT %s", time_phrase(record_number(record, METRIC_IDLE_RTT_MIN_S)).text);
    size_t index = 0;
    const json_t *finding = NULL;
    json_array_foreach (record_get(record, KEY_FINDINGS), index, finding)
        text_add(text, "  [%s]", text_or(finding, "code", "?"));
    add_error(text, record, "  ");
    text_add(text, "\n");
}

static void write_whole(struct text *text, const json_t *record, const struct layout *layout)
{
    add_heading(text, record);
    if (layout && layout->describe_whole)
        layout->describe_whole(text, record);
    else
        add_idle_rtt(text, record_get(record, KEY_RTT));
    add_directions(text, record, layout);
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
        text_add(text, "%s\n", text_or(record, "message", ""));
    else if (layout && layout->describe_interval)
        layout->describe_interval(text, record);
    make_lines_printable(text);
}
