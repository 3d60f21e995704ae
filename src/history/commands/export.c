#include "history/commands/command.h"

#include "format/format.h"
#include "history/exposition.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct export_options {
    const char *format;
};

static const struct sonde_option rows[] = {
    {"format", .type = OPTION_TEXT, .offset = offsetof(struct export_options, format),
     .value = "FORMAT", .fallback = "jsonl", .choices = "jsonl csv influx prometheus",
     .help = "jsonl, csv, influx, or prometheus for the latest of each series"},
};
static const struct option_table table = OPTION_TABLE(rows, struct export_options);

struct export
{
    const struct format *format;
    bool is_csv, has_header;
    struct failure *failure;
};

static bool print_as_stored(void *context, const char *text)
{
    (void)context;
    return puts(text) >= 0;
}

static bool print_formatted(void *context, const char *text)
{
    struct export *export = context;
    json_t *record = json_from_text(text, strlen(text), NULL);
    char *lines = record ? format_record(export->format, record) : NULL;
    json_decref(record);
    if (!lines)
        return failure_set(export->failure, CAUSE_INPUT, "cannot read the record %.100s", text);
    bool is_written = fputs(export->has_header ? strchr(lines, '\n') + 1 : lines, stdout) >= 0;
    export->has_header = export->is_csv;
    free(lines);
    return is_written;
}

static bool has_one_probe(struct archive *archive, struct invocation *call)
{
    struct series_list list;
    archive_list_series(archive, &call->selection, &list);
    for (size_t i = 1; i < list.count; i++)
        if (strcmp(list.items[i].probe, list.items[0].probe) != 0)
            failure_set(&call->failure, CAUSE_USAGE,
                        "each probe has its own columns in CSV: choose one, such as --probe %s or "
                        "--probe %s",
                        list.items[0].probe, list.items[i].probe);
    series_list_free(&list);
    return !has_failed(&call->failure);
}

static void print_latest(struct archive *archive, struct invocation *call)
{
    if (call->selection.span.until != ALL_TIME.until) {
        failure_set(&call->failure, CAUSE_USAGE,
                    "--format prometheus gives the latest figures, so it takes no --until");
        return;
    }
    char *text = exposition_of(archive, &call->selection, &call->failure);
    if (text)
        fputs(text, stdout);
    free(text);
}

static void run(struct invocation *call)
{
    const char *format = ((const struct export_options *)call->options)->format;
    struct export export = {format_find(format), !strcmp(format, "csv"), false, &call->failure};
    struct archive *archive = archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure);
    if (archive && !strcmp(format, "prometheus"))
        print_latest(archive, call);
    else if (archive && (!export.is_csv || has_one_probe(archive, call)))
        archive_each_record(archive, &call->selection,
                            strcmp(format, "jsonl") ? print_formatted : print_as_stored, &export);
    archive_close(archive);
}

const struct command command_export = {
    "export", "ARCHIVE", "print records, oldest first", 1, 1, &table, .selects = true, .run = run};
