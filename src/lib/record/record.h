/* The result of a measurement: a JSON object, reached by dotted paths ("forward.bytes",
 * "findings.0.code"). The functions work on any object inside a record too, and accept NULL. */
#pragma once

#include "base/failure.h"
#include "base/json.h"
#include "base/nanos.h"
#include "base/option.h"

#include <stdint.h>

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

/* ---- Writing. Objects along the path are made as needed. ---- */

/* Leaves out what is not finite, so NAN means unknown. Keys in "_bps" and "_bytes" are rounded to
 * integers, "_s" to nanoseconds, and others to six digits. */
void record_set(json_t *object, const char *path, double value);
void record_set_count(json_t *object, const char *path, int64_t count);
void record_set_flag(json_t *object, const char *path, bool flag);

/* ISO 8601 in UTC, to the millisecond. */
void record_set_time(json_t *object, const char *path, nanos since_epoch);
void record_set_new_id(json_t *object, const char *path);

/* Made printable; NULL is left out. */
void record_set_text(json_t *object, const char *path, const char *text);

/* Takes over the reference to `value`. */
void record_set_json(json_t *object, const char *path, json_t *value);

/* The object at `path`, made if absent. An empty direction is dropped with the outcome. */
json_t *record_object(json_t *object, const char *path);

/* A new object at the end of the array at `path`. */
json_t *record_append(json_t *object, const char *path);

/* The message and the remedy are whole sentences. Returns the finding. */
json_t *record_add_finding(json_t *record, const char *code, enum direction direction,
                           const char *format, ...) PRINTF_LIKE(4);
void finding_set_remedy(json_t *finding, const char *format, ...) PRINTF_LIKE(2);

/* ---- Reading ---- */

json_t *record_get(const json_t *object, const char *path);

/* NAN if absent. */
double record_number(const json_t *object, const char *path);

/* NULL if absent. */
const char *record_text(const json_t *object, const char *path);
bool record_text_is(const json_t *object, const char *path, const char *wanted);

bool record_flag(const json_t *object, const char *path);

/* Whether the last word of a key is `unit`, such as "bps". */
bool key_has_unit(const char *key, const char *unit);

/* DIRECTIONS matches any direction. NULL if there is none. */
json_t *record_finding(const json_t *record, const char *code, enum direction direction);
