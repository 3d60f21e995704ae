#include "history/commands/study_input.h"

#include "history/csv/csv.h"
#include "history/import/from_json.h"
#include "history/import/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A bracket may also open a title or a time. */
static bool starts_as_json(FILE *file)
{
    int first = getc(file);
    int second = getc(file);
    ungetc(second, file);
    ungetc(first, file);
    return first == '{' || (first == '[' && second > 0 && strchr("{] \r\n", second));
}

static void read_records(struct invocation *call, FILE *file, struct study_input *input)
{
    struct importer *importer = calloc(1, sizeof *importer);
    if (!importer) {
        failure_set_errno(&call->failure, "cannot read %s", input->name);
        return;
    }
    importer->tool = call->tool;
    importer->failure = &call->failure;
    importer->archive = input->archive = archive_open_scratch(input->name, &call->failure);
    if (input->archive) {
        import_json(importer, file, input->name);
        int error = errno;
        importer_flush(importer);
        if (ferror(file))
            failure_set(&call->failure, CAUSE_INPUT, "cannot read all of %s: %s", input->name,
                        strerror(error));
    }
    if (importer->added == 0)
        failure_set(&call->failure, CAUSE_INPUT, "%s holds no records", input->name);
    free(importer);
}

static void check_options(struct invocation *call, const char *metric,
                          const struct study_input *input)
{
    const struct selection *selection = &call->selection;
    if (input->archive && csv_options_are_given(call->options))
        failure_set(&call->failure, CAUSE_USAGE,
                    "%s holds records, and options such as --column are for CSV; pick a series "
                    "with --target, --probe or --metric",
                    input->name);
    if (input->csv && (metric || selection->source || selection->target || selection->probe ||
                       selection->direction))
        failure_set(&call->failure, CAUSE_USAGE,
                    "%s is CSV, not records; pick a series with --column and --where", input->name);
}

bool study_input_open(struct invocation *call, const char *metric, struct study_input *input)
{
    const char *path = call->operands[0];
    *input = (struct study_input){.name = input_name(path)};
    FILE *file = NULL;
    if (is_database(path))
        input->archive = archive_open(path, ARCHIVE_EXISTING, &call->failure);
    else
        file = input_open(path, &call->failure);
    if (file && starts_as_json(file))
        read_records(call, file, input);
    else if (file)
        input->csv = csv_read_text(file, input->name, &call->failure);
    if (file)
        fclose(file);
    check_options(call, metric, input);
    return !has_failed(&call->failure);
}

void study_input_close(struct study_input *input)
{
    archive_close(input->archive);
    free(input->csv);
}
