/* An option is one table row, which feeds parsing, --help, the API, the request to the far end
 * and the record. */
#pragma once

#include "base/failure.h"

#include <stddef.h>

/* The comment gives the type of the member that the value is stored in. */
enum option_type {
    OPTION_SWITCH, /* bool */
    OPTION_COUNT,  /* int64_t */
    OPTION_SIZE,   /* int64_t, bytes */
    OPTION_RATE,   /* double, bit/s */
    OPTION_NUMBER, /* double */
    OPTION_TIME,   /* nanos */
    OPTION_TEXT,   /* const char *, NULL until set */
    OPTION_LIST,   /* struct option_list: the option may be repeated */
};

enum option_trait {
    OPTION_SHARED = 1,   /* sent to the far end, which accepts no others; not for lists */
    OPTION_RECORDED = 2, /* shapes the measurement, so it stands in the record's "options" */
    OPTION_MEASUREMENT = OPTION_SHARED | OPTION_RECORDED,
};

struct option_list {
    char **items;
    size_t count;
};

/* A name that stands for a value. */
struct option_word {
    const char *word, *text;
};

struct sonde_option {
    const char *name, *alias;
    const char *letter;
    const char *value;    /* its name in --help, if not the type's own: TIME, SIZE, RATE, N */
    const char *fallback; /* the default, as typed; without one the member starts as zero */
    const char *example;  /* a good value for messages, if the default is not one */
    const char *help;
    bool (*accepts)(const char *text); /* optional, for texts and lists */
    const char *choices;               /* optional: the only texts, with spaces between */
    /* Optional, and ended by a row of NULLs. A word, in any case, is replaced as it is set, so a
     * far end need not know it. The first is the example in messages. */
    const struct option_word *words;
    size_t offset;
    double min, max; /* inclusive, in bytes, bit/s or seconds; every numeric row needs a max */
    enum option_type type;
    unsigned traits;
};

struct option_table {
    const struct sonde_option *rows;
    size_t count;
    size_t values_size; /* of the struct that the offsets point into */
};

#define OPTION_TABLE(rows, values_type)                                                            \
    {                                                                                              \
        rows, COUNT_OF(rows), sizeof(values_type)                                                  \
    }

/* The values of one table. */
struct options {
    const struct option_table *table;
    void *values;
    char **given; /* per row: the last text set, or NULL */
};

/* Starts from the defaults. options_free is safe after a failure, and on a zeroed struct. */
bool options_init(struct options *options, const struct option_table *table);
void options_free(struct options *options);

/* By name or alias; NULL if the table has none. */
const struct sonde_option *option_find(const struct option_table *table, const char *name);

/* `row` is of this table. A bad value changes nothing, and fails with a good one. */
bool options_set(struct options *options, const struct sonde_option *row, const char *text,
                 struct failure *failure);

/* Sets the option of that name in whichever of the `count` sets has it. */
bool options_set_named(struct options *sets, size_t count, const char *name, const char *text,
                       struct failure *failure);

/* The text in effect, given or default; NULL if there is neither. */
const char *options_text(const struct options *options, const struct sonde_option *row);

/* The value of a switch or numeric row, in the unit of `min` and `max`. */
double options_number(const struct options *options, const struct sonde_option *row);

/* NULL for a switch. */
const char *option_value_name(const struct sonde_option *row);
