#include "output.h"

#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct flag output_flags[] = {
    {"json", .letter = "J", .help = "the same as --format json"},
    {"format", .value = "FORMAT", .fallback = "text", .help = "text, json or jsonl"},
    {"output", .letter = "o", .value = "FILE", .help = "write the results to this file"},
};

void output_add_flags(struct flags *flags)
{
    flags_add(flags, output_flags, sizeof output_flags / sizeof *output_flags);
}

static void take_format(struct output *output, struct arguments *arguments)
{
    char known[100] = "";
    const char *name = NULL;
    for (size_t i = 0; (name = sonde_format_name(i)); i++) {
        if (strcmp(name, arguments->text) == 0) {
            output->format = name;
            return;
        }
        size_t length = strlen(known);
        snprintf(known + length, sizeof known - length, "%s%s", i ? ", " : "", name);
    }
    snprintf(arguments->problem, sizeof arguments->problem, "--format takes one of %s, not '%.40s'",
             known, arguments->text);
}

bool output_take_flag(struct output *output, struct arguments *arguments)
{
    const char *name = arguments->flag->name;
    if (strcmp(name, "json") == 0)
        output->format = "json";
    else if (strcmp(name, "format") == 0)
        take_format(output, arguments);
    else if (strcmp(name, "output") == 0)
        output->path = strcmp(arguments->text, "-") == 0 ? NULL : arguments->text;
    else
        return false;
    return true;
}

static bool has_format(const struct output *output, const char *format)
{
    return strcmp(output->format, format) == 0;
}

bool output_open(struct output *output)
{
    if (!output->path)
        return true;
    int fd = open(output->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) {
        output->path = NULL;
        return false;
    }
    output->fd = fd;
    return true;
}

static void put(struct output *output, const char *text, size_t length)
{
    console_clear_progress();
    while (length > 0 && !output->error) {
        ssize_t written = write(output->fd, text, length);
        if (written < 0) {
            output->error = errno;
            return;
        }
        text += written;
        length -= (size_t)written;
    }
}

static void put_formatted(struct output *output, const sonde_record *record, size_t left_off)
{
    char *text = sonde_record_format(record, output->format);
    if (text)
        put(output, text, strlen(text) - left_off);
    else
        output->error = ENOMEM;
    sonde_free(text);
}

void output_record(struct output *output, const sonde_record *record)
{
    bool is_json = has_format(output, "json");
    /* Not before now, so that a run that is killed leaves the last document. A pipe says EINVAL. */
    if (is_json && output->path && output->records == 0 && ftruncate(output->fd, 0) != 0 &&
        errno != EINVAL)
        output->error = errno;

    bool is_member = is_json && output->is_series;
    if (is_member)
        put(output, output->records ? ",\n" : "[\n", 2);
    output->records++;

    /* On a terminal the message on stderr has said all that such a record would. */
    const char *status = sonde_record_string(record, "status");
    bool is_bare_error = status && strcmp(status, "error") == 0 && !output->is_series &&
                         sonde_record_count(record, "findings") == 0;
    if (!(is_bare_error && has_format(output, "text") && !output->path))
        put_formatted(output, record, is_member ? 1 : 0);
}

void output_interval(struct output *output, const sonde_record *interval)
{
    if (has_format(output, "text") && !output->is_series)
        put_formatted(output, interval, 0);
}

bool output_close(struct output *output, const char *tool)
{
    if (has_format(output, "json") && output->is_series) {
        const char *ending = output->records ? "\n]\n" : "[]\n";
        put(output, ending, strlen(ending));
    }
    if (output->path && close(output->fd) != 0 && !output->error)
        output->error = errno;
    if (output->error)
        console_message(tool, "cannot write to %s: %s", output->path ? output->path : "stdout",
                        strerror(output->error));
    return !output->error;
}
