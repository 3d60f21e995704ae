#include "history/commands/command.h"

#include "history/phrases.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct prune_options {
    const char *before;
    bool dry_run;
};

static const struct sonde_option rows[] = {
    {"before", .type = OPTION_TEXT, .offset = offsetof(struct prune_options, before),
     .value = "WHEN", .help = "delete what is older: a time in UTC, or an age such as 400d"},
    {"dry-run", .type = OPTION_SWITCH, .offset = offsetof(struct prune_options, dry_run),
     .help = "only say how much would be deleted"},
};
static const struct option_table table = OPTION_TABLE(rows, struct prune_options);

/* Read as minutes or milliseconds, an age that was meant as months would delete everything. */
static bool may_mean_months(const char *age)
{
    const char *unit = age + strlen(age);
    while (unit > age && isalpha((unsigned char)unit[-1]))
        unit--;
    return strcasecmp(unit, "m") == 0 || strcasecmp(unit, "ms") == 0;
}

static void count(struct invocation *call, nanos time)
{
    struct archive *archive = archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure);
    int64_t old = 0;
    int64_t all = 0;
    if (archive && archive_count_before(archive, time, &old, &all))
        printf("%lld of %lld would be deleted: those before %s UTC\n", (long long)old,
               (long long)all, minute_phrase(time).text);
    archive_close(archive);
}

static void run(struct invocation *call)
{
    const struct prune_options *options = call->options;
    nanos time = 0;
    int64_t deleted = 0;
    if (options->before && may_mean_months(options->before))
        failure_set(
            &call->failure, CAUSE_USAGE,
            "--before %s is ambiguous; give months as days, such as 180d, and minutes as min",
            options->before);
    else if (!options->before || !parse_moment(options->before, &time))
        failure_set(&call->failure, CAUSE_USAGE,
                    "--before needs a date or an age with its unit, such as 2026-12-25 or 400d");
    else if (options->dry_run)
        count(call, time);
    else if (archive_prune(call->operands[0], time, &deleted, &call->failure) || deleted)
        printf("%lld deleted\n", (long long)deleted);
}

const struct command command_prune = {
    "prune", "--before WHEN ARCHIVE", "delete old records", 1, 1, &table, .run = run};
