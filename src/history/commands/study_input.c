#include "history/commands/study_input.h"

#include "history/csv/csv.h"
#include "history/import/from_json.h"
#include "input/json_stream.h"

#include <stdlib.h>

static void read_records(struct invocation *call, struct source *source, struct study_input *input)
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
        import_json(importer, source);
        importer_flush(importer);
    }
    if (importer->added == 0 && !has_failed(&source->failure))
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
    *input = (struct study_input){.name = path};
    if (is_database(path)) {
        input->archive = archive_open(path, ARCHIVE_EXISTING, &call->failure);
    } else {
        struct source source;
        source_open(&source, path, ((const struct csv_options *)call->options)->encoding);
        input->name = source.name;
        if (starts_as_json(&source))
            read_records(call, &source, input);
        else
            input->csv = csv_read_text(&source);
        source_close(&source, &call->failure);
    }
    check_options(call, metric, input);
    return !has_failed(&call->failure);
}

void study_input_close(struct study_input *input)
{
    archive_close(input->archive);
    free(input->csv);
}
