/* The result of a measurement: a JSON object, whose keys code names by enumerators. */
#pragma once

#include "base/failure.h"
#include "base/json_path.h"
#include "base/option.h"
#include "record/metrics.h"

enum { RECORD_SCHEMA = 1 };

enum direction { FORWARD, REVERSE, DIRECTIONS };

/* "forward" or "reverse"; NULL for DIRECTIONS, which stands for neither. */
const char *direction_name(enum direction direction);

/* With its schema, probe, a new id, the time now and this host's name and versions. */
json_t *record_new(const char *probe);

/* Sets "status", and "error" after a failure: "partial" if anything was measured. */
void record_set_outcome(json_t *record, const struct failure *failure);

/* The exit status that a finished record stands for. */
sonde_status record_status(const json_t *record);

/* Adds the recorded options in effect, each key ending in its unit. */
void record_add_options(json_t *record, const struct options *options);

/* Whether the text is a KEY=VALUE that record_add_labels takes. */
bool is_label(const char *text);
void record_add_labels(json_t *record, const struct option_list *labels);

void record_set_new_id(json_t *object, enum key key);

/* A direction's object, or NULL. One that is made and left empty is dropped with the outcome. */
json_t *record_figures(const json_t *record, enum direction direction);
json_t *record_make_figures(json_t *record, enum direction direction);

/* The functions of base/json_path.h, by enumerator. They work on any object inside a record. */
#define record_get(object, key) json_at(object, key_path(key))
#define record_number(object, key) json_number_at(object, key_path(key))
#define record_text(object, key) json_text_at(object, key_path(key))
#define record_text_or(object, key, absent) json_text_or(object, key_path(key), absent)
#define record_text_is(object, key, wanted) json_text_is(object, key_path(key), wanted)
#define record_flag(object, key) json_flag_at(object, key_path(key))
#define record_time(object, key, time) json_time_at(object, key_path(key), time)
#define record_set_json(object, key, value) json_put(object, key_path(key), value)
#define record_set(object, key, value) json_put_number(object, key_path(key), value)
#define record_set_count(object, key, count) json_put_count(object, key_path(key), count)
#define record_set_flag(object, key, flag) json_put_flag(object, key_path(key), flag)
#define record_set_text(object, key, text) json_put_text(object, key_path(key), text)
#define record_set_time(object, key, time) json_put_time(object, key_path(key), time)
#define record_object(object, key) json_object_at(object, key_path(key))
#define record_append(object, key) json_append_at(object, key_path(key))

/* A figure in words. */
#define rate_at(object, key) rate_phrase(record_number(object, key))
#define time_at(object, key) time_phrase(record_number(object, key))
#define size_at(object, key) size_phrase(record_number(object, key))
#define percent_at(object, key) percent_phrase(record_number(object, key))
