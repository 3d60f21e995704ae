#include "history/commands/command.h"

#include <stdio.h>

static void print_series(const struct series *series)
{
    char day[16];
    strftime(day, sizeof day, "%F", gmtime(&(time_t){series->first / SECOND}));
    printf("%s to ", day);
    strftime(day, sizeof day, "%F", gmtime(&(time_t){series->last / SECOND}));
    printf("%s  %s -> %s  %s %s%s%s%s%s:", day, series->source, series->target, series->probe,
           series->direction, *series->family ? " " : "", series->family,
           *series->options ? " " : "", series->options);
    for (size_t i = 0; archive_metric(i); i++)
        if (series_has(series, archive_metric(i)))
            printf(" %s", archive_metric(i));
    printf("%s\n", series->metrics ? "" : " no figures");
}

static void run(struct invocation *call)
{
    struct archive *archive = archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure);
    struct series_list list = {0};
    if (archive && archive_list_series(archive, &call->selection, &list))
        for (size_t i = 0; i < list.count; i++)
            print_series(&list.items[i]);
    series_list_free(&list);
    archive_close(archive);
}

const struct command command_list = {
    "list",          "ARCHIVE", "the series in an archive, and their metrics", 1, 1,
    .selects = true, .run = run};
