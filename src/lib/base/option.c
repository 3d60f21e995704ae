#include "base/option.h"

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_switch(const char *text, double *value)
{
    *value = strcmp(text, "true") == 0;
    return *value != 0 || strcmp(text, "false") == 0;
}

static struct phrase plain_phrase(double value)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.15g", value);
    return phrase;
}

/* Limits are quoted exactly, because a rounded one could itself be refused. */
static struct phrase exact_size_phrase(double bytes)
{
    return bytes > 0 && fmod(bytes, 1 << 20) == 0 ? size_phrase(bytes) : plain_phrase(bytes);
}

static const struct {
    const char *value_name, *noun, *example;
    bool (*parse)(const char *text, double *value);
    struct phrase (*phrase)(double value);
} types[] = {
    [OPTION_SWITCH] = {NULL, "true or false", "true", parse_switch, NULL},
    [OPTION_COUNT] = {"N", "a whole number", "1", parse_count, plain_phrase},
    [OPTION_SIZE] = {"SIZE", "a size in bytes", "8M", parse_size, exact_size_phrase},
    [OPTION_RATE] = {"RATE", "a rate in bit/s", "100M", parse_rate, rate_phrase},
    [OPTION_NUMBER] = {"NUMBER", "a number", "0.5", parse_number, plain_phrase},
    [OPTION_TIME] = {"TIME", "a time", "2s", parse_time, time_phrase},
    [OPTION_TEXT] = {"TEXT", NULL, NULL, NULL, NULL},
    [OPTION_LIST] = {"TEXT", NULL, NULL, NULL, NULL},
};

static void *member(const struct options *options, const struct sonde_option *row)
{
    return (char *)options->values + row->offset;
}

static char **given(const struct options *options, const struct sonde_option *row)
{
    return &options->given[row - options->table->rows];
}

const char *option_value_name(const struct sonde_option *row)
{
    return row->value ? row->value : types[row->type].value_name;
}

static bool refuse(const struct sonde_option *row, const char *text, struct failure *failure)
{
    char wanted[120];
    const char *noun = types[row->type].noun ? types[row->type].noun : option_value_name(row);
    struct phrase (*phrase)(double) = types[row->type].phrase;
    if (phrase)
        snprintf(wanted, sizeof wanted, "%s from %s to %s", noun, phrase(row->min).text,
                 phrase(row->max).text);
    else
        snprintf(wanted, sizeof wanted, "%s", noun);

    const char *example = row->example ? row->example : row->fallback;
    example = example ? example : types[row->type].example;
    return failure_set(failure, CAUSE_USAGE, "--%s takes %s%s%s%s%s, not '%.100s'", row->name,
                       wanted, example ? ", such as " : "", example ? example : "",
                       row->words ? ", or a name such as " : "", row->words ? row->words->word : "",
                       text);
}

static bool is_valid(const struct sonde_option *row, const char *text, double *value)
{
    if (!types[row->type].parse)
        return *text && (!row->choices || has_word(row->choices, text)) &&
               (!row->accepts || row->accepts(text));
    return types[row->type].parse(text, value) &&
           (row->type == OPTION_SWITCH || (*value >= row->min && *value <= row->max));
}

static bool append(struct option_list *list, const char *text)
{
    char *copy = strdup(text);
    char **item = copy ? ARRAY_APPEND(list->items, list->count) : NULL;
    if (item)
        *item = copy;
    else
        free(copy);
    return item;
}

/* `text` has to outlive the value. */
static bool store(struct options *options, const struct sonde_option *row, const char *text,
                  double value)
{
    void *to = member(options, row);
    switch (row->type) {
    case OPTION_SWITCH:
        *(bool *)to = value != 0;
        break;
    case OPTION_COUNT:
    case OPTION_SIZE:
        *(int64_t *)to = (int64_t)value;
        break;
    case OPTION_RATE:
    case OPTION_NUMBER:
        *(double *)to = value;
        break;
    case OPTION_TIME:
        *(nanos *)to = nanos_from_seconds(value);
        break;
    case OPTION_TEXT:
        *(const char **)to = text;
        break;
    case OPTION_LIST:
        return append(to, text);
    }
    return true;
}

bool options_init(struct options *options, const struct option_table *table)
{
    *options = (struct options){.table = table,
                                .values = calloc(1, table->values_size + 1),
                                .given = calloc(table->count + 1, sizeof(char *))};
    if (!options->values || !options->given)
        return false;
    for (const struct sonde_option *row = table->rows; row != table->rows + table->count; row++) {
        double value = 0;
        if (row->fallback &&
            !(is_valid(row, row->fallback, &value) && store(options, row, row->fallback, value)))
            return false;
    }
    return true;
}

void options_free(struct options *options)
{
    for (size_t i = 0; options->values && options->given && i < options->table->count; i++) {
        const struct sonde_option *row = &options->table->rows[i];
        free(options->given[i]);
        if (row->type != OPTION_LIST)
            continue;
        struct option_list *list = member(options, row);
        for (size_t item = 0; item < list->count; item++)
            free(list->items[item]);
        free(list->items);
    }
    free(options->values);
    free(options->given);
    *options = (struct options){0};
}

const struct sonde_option *option_find(const struct option_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct sonde_option *row = &table->rows[i];
        if (strcmp(name, row->name) == 0 || (row->alias && strcmp(name, row->alias) == 0))
            return row;
    }
    return NULL;
}

bool options_set(struct options *options, const struct sonde_option *row, const char *text,
                 struct failure *failure)
{
    if (!text)
        text = row->type == OPTION_SWITCH ? "true" : "";
    for (const struct option_word *each = row->words; each && each->word; each++)
        if (strcasecmp(text, each->word) == 0)
            text = each->text;
    double value = 0;
    if (!is_valid(row, text, &value))
        return refuse(row, text, failure);
    char *copy = strdup(text);
    if (!copy || !store(options, row, copy, value)) {
        free(copy);
        return failure_set_errno(failure, "cannot set --%s", row->name);
    }
    free(*given(options, row));
    *given(options, row) = copy;
    return true;
}

bool options_set_named(struct options *sets, size_t count, const char *name, const char *text,
                       struct failure *failure)
{
    for (size_t i = 0; i < count; i++) {
        const struct sonde_option *row = option_find(sets[i].table, name);
        if (row)
            return options_set(&sets[i], row, text, failure);
    }
    return failure_set(failure, CAUSE_USAGE, "there is no option --%.100s", name);
}

const char *options_text(const struct options *options, const struct sonde_option *row)
{
    return *given(options, row) ? *given(options, row) : row->fallback;
}

double options_number(const struct options *options, const struct sonde_option *row)
{
    const void *from = member(options, row);
    switch (row->type) {
    case OPTION_SWITCH:
        return *(const bool *)from;
    case OPTION_COUNT:
    case OPTION_SIZE:
        return (double)*(const int64_t *)from;
    case OPTION_RATE:
    case OPTION_NUMBER:
        return *(const double *)from;
    case OPTION_TIME:
        return nanos_to_seconds(*(const nanos *)from);
    default:
        return NAN;
    }
}
