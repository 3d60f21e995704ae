#include "cli/console.h"
#include "history/commands/command.h"

#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &command_import, &command_export,   &command_list,    &command_prune, &command_changes,
    &command_alarms, &command_forecast, &command_compare, NULL,
};

static int list_commands(void)
{
    printf("usage: sonde-history COMMAND [options] ARCHIVE|FILE\n\n");
    for (size_t i = 0; commands[i]; i++)
        printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    printf("\n`sonde-history COMMAND --help` lists a command's options. See sonde-history(1).\n");
    return SONDE_OK;
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "--help";
    if (!strcmp(word, "--help") || !strcmp(word, "-h"))
        return list_commands();
    if (!strcmp(word, "--version") || !strcmp(word, "-v"))
        return printf("sonde-history %s\n", sonde_version()) < 0;
    for (size_t i = 0; commands[i]; i++)
        if (!strcmp(word, commands[i]->name))
            return command_main(commands[i], argv + 1);
    console_message("sonde-history", "there is no command '%s'; --help lists them", word);
    return SONDE_USAGE;
}
