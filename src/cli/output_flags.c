#include "output.h"

#include <stdio.h>
#include <string.h>

static const struct flag output_flags[] = {
    {"json", .letter = "J", .help = "the same as --format json"},
    {"format", .value = "FORMAT", .fallback = "text",
     .help = "text, json, jsonl, csv, prometheus, influx or nagios"},
    {"output", .letter = "o", .value = "FILE", .help = "write the results to this file"},
    {"quiet", .letter = "q", .help = "print nothing unless something fails"},
    {"warning", .value = "METRIC=RANGE", .help = "for nagios: warn outside this range"},
    {"critical", .value = "METRIC=RANGE", .help = "for nagios: critical outside this range"},
};

void output_add_flags(struct flags *flags)
{
    flags_add(flags, output_flags, sizeof output_flags / sizeof *output_flags);
}

static void take_format(struct output *output, struct arguments *arguments)
{
    char known[100] = "";
    const char *name = NULL;
    for (size_t i = 0; (name = sonde_format_name(i)); i++) {
        if (strcmp(name, arguments->text) == 0) {
            output->format = name;
            return;
        }
        size_t length = strlen(known);
        snprintf(known + length, sizeof known - length, "%s%s", i ? ", " : "", name);
    }
    snprintf(arguments->problem, sizeof arguments->problem, "--format takes one of %s, not '%.40s'",
             known, arguments->text);
}

static void take_threshold(char list[THRESHOLDS_BYTES], struct arguments *arguments)
{
    size_t length = strlen(list);
    if (!*arguments->text || length + 1 + strlen(arguments->text) >= THRESHOLDS_BYTES)
        snprintf(arguments->problem, sizeof arguments->problem, "--%s is %s", arguments->flag->name,
                 *arguments->text ? "too long" : "empty; it takes METRIC=RANGE");
    else
        snprintf(list + length, THRESHOLDS_BYTES - length, "%s%s", length ? "," : "",
                 arguments->text);
}

bool output_take_flag(struct output *output, struct arguments *arguments)
{
    const char *name = arguments->flag->name;
    if (strcmp(name, "json") == 0)
        output->format = "json";
    else if (strcmp(name, "format") == 0)
        take_format(output, arguments);
    else if (strcmp(name, "output") == 0)
        output->path = strcmp(arguments->text, "-") == 0 ? NULL : arguments->text;
    else if (strcmp(name, "quiet") == 0)
        output->is_quiet = true;
    else if (strcmp(name, "warning") == 0)
        take_threshold(output->warning, arguments);
    else if (strcmp(name, "critical") == 0)
        take_threshold(output->critical, arguments);
    else
        return false;
    return true;
}
