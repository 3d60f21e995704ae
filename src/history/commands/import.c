#include "history/commands/command.h"

#include "cli/console.h"
#include "history/import/from_json.h"
#include "history/import/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A file that cannot be read keeps no other out. False once the archive has failed. */
static bool import_file(struct importer *importer, const char *path)
{
    struct failure failure = {0};
    if (is_database(path))
        failure_set(&failure, CAUSE_INPUT,
                    "%s is a database; for an archive, pipe `export` into `import`", path);
    FILE *file = has_failed(&failure) ? NULL : input_open(path, &failure);
    bool is_good = !file || import_json(importer, file, input_name(path));
    if (file && ferror(file))
        failure_set(&failure, CAUSE_INPUT, "cannot read all of %s: %s", input_name(path),
                    strerror(errno));
    if (file)
        fclose(file);
    if (has_failed(&failure)) {
        console_message(importer->tool, "%s", failure.message);
        importer->refused++;
    }
    return is_good;
}

static void import_files(struct importer *importer, char **paths)
{
    bool is_good = *paths || import_file(importer, "-");
    for (; is_good && *paths; paths++)
        is_good = import_file(importer, *paths);
    importer_flush(importer);
    printf("%lld added, %lld there already\n", (long long)importer->added,
           (long long)importer->known);
    if (importer->refused)
        failure_set(importer->failure, CAUSE_INPUT, "%lld could not be read, and %s left out",
                    (long long)importer->refused, importer->refused == 1 ? "was" : "were");
}

static void run(struct invocation *call)
{
    struct importer *importer = calloc(1, sizeof *importer);
    if (!importer) {
        failure_set_errno(&call->failure, "cannot start");
        return;
    }
    importer->tool = call->tool;
    importer->failure = &call->failure;
    importer->archive = archive_open(call->operands[0], ARCHIVE_CREATE, &call->failure);
    if (importer->archive)
        import_files(importer, call->operands + 1);
    archive_close(importer->archive);
    free(importer);
}

const struct command command_import = {
    "import", "ARCHIVE [FILE...]", "add Sonde's records or iperf3's JSON, from files or stdin", 1,
    SIZE_MAX, .run = run};
