/* A record as flat rows, one a direction, for the formats that carry only scalars. */
#pragma once

#include "format/layout.h"

/* One scalar that a probe's records can have. */
struct field {
    const struct metric *metric;
    char key[96];
    bool is_average;
    bool is_added; /* after release 0.1, so that in CSV it follows all the columns of that */
    size_t next;
};

/* Steps through the fields of a probe, always in the same order. `field` starts zeroed, and
 * `layout` may be NULL. */
bool field_next(const struct layout *layout, struct field *field);

/* A string for TRAIT_TEXT, otherwise a number or a boolean; NULL if it is absent. A field with
 * TRAIT_OF_RECORD is the same in every direction. */
const json_t *field_value(const struct field *field, const json_t *record,
                          enum direction direction);

/* Whether the record has a row for it. DIRECTIONS is the row of a record with neither. */
bool record_has_row(const json_t *record, enum direction direction);

/* The names and texts that tell one series from another, bar direction and family: source, target,
 * options and labels. They are the same after a failure. Names are identifiers, and a label whose
 * name `layout`'s formats use themselves gets "label_" before it. */
json_t *record_tags(const json_t *record, const struct layout *layout);

/* Sorted and for free(): "congestion=bbr streams=4". NULL if memory ran out. */
char *record_options_text(const json_t *record);

/* The finding codes of a row, each once, with spaces between. For free(); NULL without memory. */
char *record_findings_text(const json_t *record, enum direction direction);

/* An integer exactly, and a boolean as 0 or 1. */
void text_add_number(struct text *text, const json_t *number);

/* Puts '_' for each byte that is not a letter or a digit. */
void make_identifier(char *name);

/* In double quotes, with a backslash before each quote and backslash, and a newline as \n. */
void text_add_quoted(struct text *text, const char *value);
