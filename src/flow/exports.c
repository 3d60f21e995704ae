#include "flow/exports.h"

#include "cli/child.h"
#include "cli/signals.h"
#include "flow/export_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void count(struct analysis *analysis, enum export_result result, struct piece *piece)
{
    analysis->tally.unreadable += result == EXPORT_BAD;
    if (result != EXPORT_PIECE)
        return;
    piece->is_sampled |= analysis->plan.is_sampled;
    analysis->tally.pieces++;
    connections_add_piece(&analysis->connections, piece);
}

/* Returns how many objects there were. */
static size_t read_json(struct analysis *analysis, struct source *source, struct export_text *text,
                        struct failure *failure)
{
    struct json_stream stream = {source, .loose_flags = JSON_DECODE_INT_AS_REAL};
    struct piece piece;
    size_t objects = 0;
    for (struct json_piece json; !signals_caught() && json_stream_next(&stream, &json);) {
        count(analysis, export_take_json(text, &json, &piece, failure), &piece);
        objects += json.value != NULL;
        json_decref(json.value);
    }
    return objects;
}

static void read_csv(struct analysis *analysis, struct source *source, struct export_text *text,
                     const struct input *input, struct failure *failure)
{
    struct piece piece;
    for (struct line line; !signals_caught() && source_line(source, &line);)
        if (line.is_ended || !*input->problem)
            count(analysis, export_take_line(text, &line, &piece, failure), &piece);
}

bool exports_read_text(struct analysis *analysis, struct input *input, struct failure *failure)
{
    struct export_text text = {.name = input->name};
    struct failure own = {0};
    struct source source;
    source_attach(&source, input->stream, input->name, analysis->plan.encoding);
    int64_t pieces = analysis->tally.pieces;
    bool is_json = starts_as_json(&source);
    size_t objects = is_json ? read_json(analysis, &source, &text, &own) : 0;
    if (!is_json)
        read_csv(analysis, &source, &text, input, &own);
    source_close(&source, &own);
    if (*input->problem)
        failure_set(&own, CAUSE_INPUT, "%s cannot be read beyond line %zu: %s", input->name,
                    source.line - 1, input->problem);
    if (objects > 0 && analysis->tally.pieces == pieces)
        failure_set(&own, CAUSE_INPUT, "%s is JSON, but has no flow as nfdump -o json writes it",
                    input->name);
    if (!is_json && text.part == TEXT_START)
        failure_set(&own, CAUSE_INPUT,
                    "%s is text, but has no header line of nfdump's CSV; make it with nfdump -o "
                    "csv, without -q",
                    input->name);
    return signals_caught() || !has_failed(&own) || failure_pass(failure, &own);
}

/* nfdump prints local time without a zone, which is ambiguous for an hour each year. */
static bool start_in_utc(struct child *child, const struct child_plan *plan,
                         struct failure *failure)
{
    const char *zone = getenv("TZ");
    char *usual = zone ? strdup(zone) : NULL;
    setenv("TZ", "UTC0", 1);
    bool has_started = child_start(child, plan, failure);
    if (usual)
        setenv("TZ", usual, 1);
    else
        unsetenv("TZ");
    free(usual);
    return has_started;
}

static ssize_t read_output(void *cookie, char *to, size_t size)
{
    struct child *child = cookie;
    struct text *output = &child->output;
    while (output->length == 0 && !child->has_exited && child_poll(child, NEVER, signals_fd()))
        continue;
    size = MIN(size, output->length);
    if (size > 0) {
        memcpy(to, output->data, size);
        output->length -= size;
        memmove(output->data, output->data + size, output->length);
    }
    return (ssize_t)size;
}

static void follow(struct analysis *analysis, struct child *child, struct failure *failure)
{
    struct export_text text = {.name = "nfdump's output", .is_utc = true};
    FILE *file = fopencookie(child, "r", (cookie_io_functions_t){.read = read_output});
    struct source source;
    /* Its labels can be in any encoding, and none of them is used. */
    source_attach(&source, file, text.name, "ISO-8859-1");
    read_json(analysis, &source, &text, failure);
    source_close(&source, failure);
    if (file)
        fclose(file);
}

bool exports_read_nfcapd(struct analysis *analysis, const char *path, bool is_folder,
                         struct failure *failure)
{
    /* Absolute, so that no name reads as an option. */
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", path, strerror(errno));
    /* JSON, because the CSV of nfdump up to 1.7.4 has neither milliseconds nor the sampled mark. */
    char *argv[] = {"nfdump", is_folder ? "-R" : "-r", absolute, "-o", "json", NULL};
    struct child_plan plan = {argv, .output = CHILD_PIPE, .errors = CHILD_PIPE};
    struct failure own = {0};
    struct child child;
    struct failure trouble = {0};
    if (start_in_utc(&child, &plan, &trouble))
        follow(analysis, &child, &own);
    else
        failure_set(failure, CAUSE_LOCAL, "reading %s needs nfdump (the package nfdump): %s", path,
                    trouble.message);
    child_end(&child);
    /* nfdump exits with 0 after a file that it could not read. */
    if (!has_failed(&trouble) && !signals_caught() && (child.status != 0 || *child.last_words))
        failure_set(&own, CAUSE_INPUT, "nfdump could not read all of %s: %.*s", path,
                    (int)strcspn(child.last_words, "\n"), child.last_words);
    child_free(&child);
    free(absolute);
    return !has_failed(&trouble) &&
           (signals_caught() || !has_failed(&own) || failure_pass(failure, &own));
}
