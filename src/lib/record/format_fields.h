/* A record as flat rows, one a direction, for the formats that carry only scalars. */
#pragma once

#include "base/units.h"
#include "record/layout.h"

/* One scalar that a probe's records can have. */
struct field {
    char key[96];
    const char *help;
    unsigned traits; /* of enum metric_trait */
    bool is_common;  /* every probe has it */
    bool is_average;
    size_t next;
};

/* Steps through the common fields and then the probe's own, always in the same order. `field`
 * starts zeroed, and `layout` may be NULL. */
bool field_next(const struct layout *layout, struct field *field);

/* A string for METRIC_LABEL, otherwise a number or a boolean; NULL if it is absent. A field with
 * METRIC_OF_RECORD is the same in every direction. */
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

/* The finding codes that apply to a row, each once, as the keys of a new object. */
json_t *record_finding_codes(const json_t *record, enum direction direction);

/* The same with spaces between, for free(); NULL if memory ran out. */
char *record_findings_text(const json_t *record, enum direction direction);

/* Reads what record_set_time wrote, or RFC 3339 as other programs rewrite it. */
bool record_time(const json_t *object, const char *path, nanos *since_epoch);

/* An integer exactly, and a boolean as 0 or 1. */
void text_add_number(struct text *text, const json_t *number);

/* Puts '_' for each byte that is not a letter or a digit. */
void make_identifier(char *name);

/* In double quotes, with a backslash before each quote and backslash, and a newline as \n. */
void text_add_quoted(struct text *text, const char *value);

/* For a person, in the unit that the key ends in. */
struct phrase metric_phrase(const char *key, double value);
