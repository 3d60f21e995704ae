#include "cli/signals.h"
#include "history/commands/command.h"
#include "run/mesh.h"
#include "run/round.h"
#include "run/trial.h"

#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

struct run_options {
    bool check, test, all, verbose;
    const char *as;
};

#define SWITCH(member)                                                                             \
#member, .type = OPTION_SWITCH, .offset = offsetof(struct run_options, member)
static const struct sonde_option rows[] = {
    {SWITCH(check), .help = "only validate CONFIG, and list its work"},
    {SWITCH(test), .help = "try the disk and every host once, and store nothing"},
    {SWITCH(all), .help = "do all the work now, due or not"},
    {SWITCH(verbose), .letter = "V", .help = "print a line for each measurement"},
    {"as", .type = OPTION_TEXT, .offset = offsetof(struct run_options, as), .value = "NAME",
     .help = "in a mesh, this box is [host NAME]"},
};
static const struct option_table table = OPTION_TABLE(rows, struct run_options);

static bool enter_folder_of(const char *path, struct failure *failure)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return chdir(dirname(copy)) == 0 ||
           failure_set_errno(failure, "cannot enter the folder of %s", path);
}

static void run_round(const struct config *config, struct invocation *call)
{
    const struct run_options *options = call->options;
    struct schedule_round round = {config, .runs_all = options->all,
                                   .is_verbose = options->verbose};
    if (round_open(&round)) {
        round_measure(&round);
        round_do_maintenance(&round);
    }
    round_close(&round);
    call->failure = round.failure;
}

static void run(struct invocation *call)
{
    const struct run_options *options = call->options;
    const char *path = call->operands[0];
    struct config config;
    if (config_read(&config, path, &call->failure) &&
        mesh_join(&config, options->as, &call->failure) && enter_folder_of(path, &call->failure)) {
        signals_catch(NULL, NULL);
        if (options->check)
            config_check(&config, &call->failure);
        else if (options->test)
            config_test(&config, &call->failure);
        else
            run_round(&config, call);
    }
    config_free(&config);
}

int main(int argc, char **argv)
{
    static const struct command command = {"sonde-run",
                                           "CONFIG",
                                           "runs the measurements that are due, into an archive",
                                           1,
                                           1,
                                           &table,
                                           .run = run,
                                           .is_tool = true};
    int status = argc > 0 ? command_main(&command, argv) : SONDE_USAGE;
    signals_reraise();
    return status;
}
