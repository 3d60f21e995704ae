#include "history/csv/options.h"

#include "input/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The C library takes an unknown zone for UTC without a word. */
bool is_zone(const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/usr/share/zoneinfo/%s", text);
    FILE *file = fopen(path, "re");
    char magic[5] = "";
    bool is_known = file && fgets(magic, sizeof magic, file) && !strcmp(magic, "TZif");
    if (file)
        fclose(file);
    return is_known || !strcmp(text, "UTC");
}

bool is_unit(const char *text)
{
    return unit_parse(text, &(struct unit){0});
}

bool is_condition(const char *text)
{
    return strchr(text, '=') && *text != '=';
}

bool csv_options_are_given(const struct csv_options *options)
{
    return options->column || options->time_column || options->dates || options->decimal ||
           options->zone || options->unit || options->time_format || options->blank ||
           options->where.count;
}
