#include "history/commands/command.h"

#include <stdio.h>

struct prune_options {
    const char *before;
};

static const struct sonde_option rows[] = {
    {"before", .type = OPTION_TEXT, .offset = offsetof(struct prune_options, before),
     .value = "WHEN", .help = "delete what is older: a time in UTC, or an age such as 400d"},
};
static const struct option_table table = OPTION_TABLE(rows, struct prune_options);

static void run(struct invocation *call)
{
    const struct prune_options *options = call->options;
    nanos time = 0;
    if (!options->before || !parse_moment(options->before, &time)) {
        failure_set(&call->failure, CAUSE_USAGE,
                    "--before needs a date or an age with its unit, such as 2026-12-25 or 400d");
        return;
    }
    struct archive *archive = archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure);
    int64_t deleted = 0;
    if (archive && (archive_prune(archive, time, &deleted) || deleted))
        printf("%lld deleted\n", (long long)deleted);
    archive_close(archive);
}

const struct command command_prune = {
    "prune", "--before WHEN ARCHIVE", "delete old records", 1, 1, &table, .run = run};
