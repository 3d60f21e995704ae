/* What a user can say about a CSV file. */
#pragma once

#include "base/option.h"
#include "input/source.h"

/* All may be NULL. */
struct csv_options {
    const char *column, *time_column, *dates, *decimal, *zone, *unit, *time_format, *blank;
    const char *encoding; /* for JSON too */
    struct option_list where;
};

bool csv_options_are_given(const struct csv_options *options);

bool is_zone(const char *text);
bool is_unit(const char *text);
bool is_condition(const char *text);

#define CSV_ROW(name, member, kind, ...)                                                           \
    {                                                                                              \
        name, .type = kind, .offset = offsetof(struct csv_options, member), __VA_ARGS__            \
    }

/* For a table whose values start with a struct csv_options. */
#define CSV_ROWS                                                                                   \
    CSV_ROW("column", column, OPTION_TEXT, .value = "NAME", .help = "CSV: the column of values"),  \
        CSV_ROW("time-column", time_column, OPTION_TEXT, .value = "NAME",                          \
                .help = "CSV: the column of times"),                                               \
        CSV_ROW("where", where, OPTION_LIST, .value = "NAME=TEXT", .accepts = is_condition,        \
                .example = "direction=forward",                                                    \
                .help = "CSV: only the rows with this text in that column"),                       \
        CSV_ROW("unit", unit, OPTION_TEXT, .value = "UNIT", .accepts = is_unit,                    \
                .example = "Mbit/s, ms or %", .help = "CSV: the unit of the values"),              \
        CSV_ROW("dates", dates, OPTION_TEXT, .value = "ORDER",                                     \
                .choices = "day-first month-first year-first", .example = "day-first",             \
                .help = "CSV: day-first, month-first or year-first"),                              \
        CSV_ROW("time-format", time_format, OPTION_TEXT, .value = "FORMAT",                        \
                .help = "CSV: the times' format for strptime, or %s for a count since 1970"),      \
        CSV_ROW("blank", blank, OPTION_TEXT, .value = "KIND", .choices = "gap lost",               \
                .example = "lost", .help = "CSV: a cell without a number is a gap, or lost"),      \
        {ENCODING_ROW, .offset = offsetof(struct csv_options, encoding)},                          \
        CSV_ROW("decimal", decimal, OPTION_TEXT, .value = "MARK", .choices = "point comma",        \
                .example = "comma", .help = "CSV: point or comma"),                                \
        CSV_ROW("zone", zone, OPTION_TEXT, .value = "ZONE", .accepts = is_zone,                    \
                .example = "Europe/Berlin",                                                        \
                .help = "CSV: the zone of times without an offset, if not UTC")
