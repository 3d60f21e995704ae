#include "history/commands/command.h"

#include "api/handles.h"
#include "base/units.h"
#include "base/written_time.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "net/clock.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool parse_moment(const char *text, nanos *since_epoch)
{
    struct written_time time;
    if (written_time_parse(text, DATE_ORDERS, &time) && time.is_iso && !time.has_zone_name) {
        *since_epoch = written_time_in_utc(&time);
        return *since_epoch >= 0;
    }
    /* A bare number could be meant as a year, days or an epoch time. */
    double age_s = 0;
    if (!text[strspn(text, "0123456789.")] || !parse_time(text, &age_s))
        return false;
    nanos now = clock_wall();
    *since_epoch = age_s < nanos_to_seconds(now) ? now - nanos_from_seconds(age_s) : 0;
    return true;
}

static bool is_moment(const char *text)
{
    return parse_moment(text, &(nanos){0});
}

struct selection_options {
    const char *source, *target, *probe, *direction, *since, *until;
};

#define TEXT_ROW(member)                                                                           \
#member, .type = OPTION_TEXT, .offset = offsetof(struct selection_options, member)
static const struct sonde_option selection_rows[] = {
    {TEXT_ROW(source), .value = "HOST", .help = "only what was measured from this host"},
    {TEXT_ROW(target), .value = "HOST", .help = "only what was measured to this host"},
    {TEXT_ROW(probe), .value = "NAME", .help = "only this probe"},
    {TEXT_ROW(direction), .value = "WAY", .choices = "forward reverse", .example = "forward",
     .help = "only forward, or only reverse"},
    {TEXT_ROW(since), .value = "WHEN", .accepts = is_moment, .example = "2026-12-25 or 30d",
     .help = "only from this time on, in UTC, or from this long ago"},
    {TEXT_ROW(until), .value = "WHEN", .accepts = is_moment, .example = "2026-12-25 or 30d",
     .help = "only before this time"},
};
static const struct option_table selection_table =
    OPTION_TABLE(selection_rows, struct selection_options);

static struct selection selection_from(const struct selection_options *options)
{
    struct selection selection = {options->source, options->target, options->probe,
                                  options->direction, ALL_TIME};
    if (options->since)
        parse_moment(options->since, &selection.span.since);
    if (options->until)
        parse_moment(options->until, &selection.span.until);
    return selection;
}

static bool read_arguments(const struct command *command, struct arguments *arguments,
                           struct options *sets, struct invocation *call)
{
    for (enum argument_kind kind; (kind = arguments_next(arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_OPERAND)
            call->operands[call->operand_count++] = arguments->rest[-1];
        else if (kind != ARGUMENT_FLAG)
            return failure_set(&call->failure, CAUSE_USAGE, "%s", arguments->problem);
        else if (!options_set_named(sets, 2, arguments->flag->name, arguments->text,
                                    &call->failure))
            return false;
    }
    if (call->operand_count < command->least_operands ||
        call->operand_count > command->most_operands)
        return failure_set(&call->failure, CAUSE_USAGE, "usage: %s%s [options] %s",
                           command->is_tool ? "" : "sonde-history ", command->name,
                           command->operands);
    call->options = sets[0].values;
    call->selection = selection_from(sets[1].values);
    return true;
}

static void run(const struct command *command, const struct flags *flags, char **argv,
                struct invocation *call)
{
    size_t words = 0;
    while (argv[words])
        words++;
    struct options sets[2] = {0};
    call->operands = calloc(words + 1, sizeof *call->operands);
    if (!call->operands || !options_init(&sets[1], &selection_table) ||
        !options_init(&sets[0], command->options ? command->options : &selection_table))
        failure_set_errno(&call->failure, "cannot start");
    else if (read_arguments(command, &(struct arguments){.flags = flags, .rest = argv + 1},
                            command->options ? sets : (struct options[]){sets[1], sets[1]}, call))
        command->run(call);
    options_free(&sets[0]);
    options_free(&sets[1]);
    free(call->operands);
}

const struct option_table *command_table(const struct command *command, size_t index)
{
    return index == 0 ? command->options : command->selects ? &selection_table : NULL;
}

int command_main(const struct command *command, char **argv)
{
    struct invocation call = {.tool = command->is_tool ? command->name : "sonde-history"};
    console_open();
    signal(SIGXFSZ, SIG_IGN);
    struct flags flags = {.count = 0};
    for (size_t i = 0; i < COMMAND_TABLES; i++)
        if (command_table(command, i))
            flags_add_table(&flags, command_table(command, i));
    flags_add_standard(&flags);
    char name[64];
    snprintf(name, sizeof name, "%s%s", command->is_tool ? "" : "sonde-history ", command->name);
    if (flags_answer_standard(&flags, argv,
                              &(struct usage){name, command->operands, command->summary}))
        return SONDE_OK;

    if (library_is_ready())
        run(command, &flags, argv, &call);
    else
        failure_set_errno(&call.failure, "cannot start");
    if (fflush(stdout) != 0 || ferror(stdout))
        failure_set_errno(&call.failure, "cannot write to stdout");
    if (has_failed(&call.failure))
        console_message(call.tool, "%s", call.failure.message);
    return (int)cause_status(call.failure.cause);
}
