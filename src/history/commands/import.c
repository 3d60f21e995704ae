#include "history/commands/command.h"

#include "base/text.h"
#include "cli/console.h"
#include "history/import/from_csv.h"
#include "history/import/from_json.h"

#include <stdlib.h>
#include <string.h>

struct import_options {
    struct csv_options csv;
    struct csv_destination to;
};

static bool is_name(const char *text)
{
    return *text && text_is_printable(text);
}

#define TO_ROW(member)                                                                             \
#member, .type = OPTION_TEXT, .offset = offsetof(struct import_options, to.member)
static const struct sonde_option rows[] = {
    {TO_ROW(target), .value = "HOST", .accepts = is_name, .example = "far",
     .help = "the files are CSV, measured to this host"},
    {TO_ROW(source), .value = "HOST", .accepts = is_name, .example = "near",
     .help = "CSV: measured from this host"},
    {TO_ROW(probe), .value = "NAME", .accepts = is_name, .example = "speedtest",
     .help = "CSV: measured by this tool, if not to be called csv"},
    {TO_ROW(direction), .value = "WAY", .choices = "forward reverse", .example = "reverse",
     .help = "CSV: forward or reverse"},
    {TO_ROW(metric), .value = "KEY", .accepts = is_importable_metric, .example = "available_bps",
     .help = "CSV: what the values are, if their unit does not say"},
    CSV_ROWS,
};
static const struct option_table table = OPTION_TABLE(rows, struct import_options);

/* A file that cannot be read keeps no other out. False once the archive has failed. */
static bool import_file(struct importer *importer, const char *path,
                        const struct import_options *options)
{
    struct failure failure = {0};
    bool is_good = true;
    if (is_database(path)) {
        failure_set(&failure, CAUSE_INPUT,
                    "%s is a database; for an archive, pipe `export` into `import`", path);
    } else {
        struct source source;
        if (source_open(&source, path, options->csv.encoding))
            is_good = options->to.target
                          ? import_csv(importer, &source, &options->csv, &options->to)
                          : import_json(importer, &source);
        source_close(&source, &failure);
    }
    if (has_failed(&failure)) {
        console_message(importer->tool, "%s", failure.message);
        importer->refused++;
    }
    return is_good;
}

static void import_files(struct importer *importer, char **paths,
                         const struct import_options *options)
{
    bool is_good = *paths || import_file(importer, "-", options);
    for (; is_good && *paths; paths++)
        is_good = import_file(importer, *paths, options);
    importer_flush(importer);
    printf("%lld added, %lld there already\n", (long long)importer->added,
           (long long)importer->known);
    if (importer->refused)
        failure_set(importer->failure, CAUSE_INPUT, "%lld could not be read, and %s left out",
                    (long long)importer->refused, importer->refused == 1 ? "was" : "were");
}

static void run(struct invocation *call)
{
    const struct import_options *options = call->options;
    const struct csv_destination *to = &options->to;
    if (!to->target && (csv_options_are_given(&options->csv) || to->source || to->probe ||
                        to->direction || to->metric)) {
        failure_set(&call->failure, CAUSE_USAGE, "CSV needs --target, the host that was measured");
        return;
    }
    struct importer *importer = calloc(1, sizeof *importer);
    if (!importer) {
        failure_set_errno(&call->failure, "cannot start");
        return;
    }
    importer->tool = call->tool;
    importer->failure = &call->failure;
    importer->archive = archive_open(call->operands[0], ARCHIVE_CREATE, &call->failure);
    if (importer->archive)
        import_files(importer, call->operands + 1, options);
    archive_close(importer->archive);
    free(importer);
}

const struct command command_import = {
    "import",
    "ARCHIVE [FILE...]",
    "add Sonde's records, iperf3's JSON or CSV, from files or stdin",
    1,
    SIZE_MAX,
    &table,
    .run = run};
