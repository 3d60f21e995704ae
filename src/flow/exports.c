#include "flow/exports.h"

#include "cli/child.h"
#include "cli/signals.h"
#include "flow/export_text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Cuts bytes into lines of bounded length. */
struct lines {
    struct analysis *analysis;
    struct export_text text;
    struct failure failure;
    char line[2048];
    size_t length;
    bool after_return;
};

static void end_line(struct lines *lines)
{
    lines->line[lines->length] = '\0';
    lines->length = 0;
    struct piece piece;
    struct analysis *analysis = lines->analysis;
    enum export_result result =
        export_take_line(&lines->text, lines->line, &piece, &lines->failure);
    analysis->tally.unreadable += result == EXPORT_BAD;
    if (result != EXPORT_PIECE)
        return;
    piece.is_sampled |= analysis->plan.is_sampled;
    analysis->tally.pieces++;
    connections_add_piece(&analysis->connections, &piece);
}

/* All that matters is ASCII, so dropping the rest reads UTF-16 and byte order marks too. */
static void take_bytes(struct lines *lines, const char *bytes, size_t length)
{
    for (const char *at = bytes; at != bytes + length; at++) {
        if (*at == '\0' || (unsigned char)*at >= 0x80)
            continue;
        if (*at == '\r' || (*at == '\n' && !lines->after_return))
            end_line(lines);
        else if (*at != '\n' && lines->length < sizeof lines->line - 1)
            lines->line[lines->length++] = *at;
        lines->after_return = *at == '\r';
    }
}

static bool finish(struct lines *lines, struct failure *failure)
{
    if (signals_caught())
        return true;
    if (lines->length > 0)
        end_line(lines);
    export_finish(&lines->text, &lines->failure);
    return !has_failed(&lines->failure) ||
           failure_set(failure, lines->failure.cause, "%s", lines->failure.message);
}

bool exports_read_text(struct analysis *analysis, struct input *input, struct failure *failure)
{
    struct lines lines = {analysis, .text.name = input->name};
    char bytes[8192];
    for (size_t length;
         !signals_caught() && (length = fread(bytes, 1, sizeof bytes, input->stream));)
        take_bytes(&lines, bytes, length);
    if (*input->problem) {
        lines.length = 0;
        failure_set(&lines.failure, CAUSE_INPUT, "%s cannot be read beyond line %" PRId64 ": %s",
                    input->name, lines.text.line, input->problem);
    }
    return finish(&lines, failure);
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

static void follow(struct child *child, struct lines *lines)
{
    for (bool is_running = true; is_running;) {
        is_running = child_poll(child, NEVER, signals_fd()) && !child->has_exited;
        take_bytes(lines, child->output.data, child->output.length);
        child->output.length = 0;
    }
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
    struct lines lines = {analysis, .text = {.name = "nfdump's output", .is_utc = true}};
    struct child child;
    struct failure trouble = {0};
    if (start_in_utc(&child, &plan, &trouble))
        follow(&child, &lines);
    else
        failure_set(failure, CAUSE_LOCAL, "reading %s needs nfdump (the package nfdump): %s", path,
                    trouble.message);
    child_end(&child);
    /* nfdump exits with 0 after a file that it could not read. */
    if (!has_failed(&trouble) && !signals_caught() && (child.status != 0 || *child.last_words))
        failure_set(&lines.failure, CAUSE_INPUT, "nfdump could not read all of %s: %.*s", path,
                    (int)strcspn(child.last_words, "\n"), child.last_words);
    child_free(&child);
    free(absolute);
    return !has_failed(&trouble) && finish(&lines, failure);
}
