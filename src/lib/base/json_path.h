/* Members of any JSON, reached by dotted paths: "forward.bytes", "findings.0.code". Every function
 * accepts NULL for the object. For a record's own keys, use record/record.h. */
#pragma once

#include "base/json.h"
#include "base/nanos.h"

#include <stdint.h>

/* What is absent, or of another type, reads as NULL, NAN or false. */
json_t *json_at(const json_t *object, const char *path);
double json_number_at(const json_t *object, const char *path);
const char *json_text_at(const json_t *object, const char *path);
const char *json_text_or(const json_t *object, const char *path, const char *absent);
bool json_text_is(const json_t *object, const char *path, const char *wanted);
bool json_flag_at(const json_t *object, const char *path);

/* Reads what json_put_time wrote, or RFC 3339 as other programs rewrite it. */
bool json_time_at(const json_t *object, const char *path, nanos *since_epoch);

/* Takes over the reference to `value`. Objects along the path are made as needed. */
void json_put(json_t *object, const char *path, json_t *value);

/* Leaves out what is not finite, so NAN means unknown. Rates and sizes are rounded to integers,
 * times to nanoseconds, and others to six digits. */
void json_put_number(json_t *object, const char *path, double value);
void json_put_count(json_t *object, const char *path, int64_t count);
void json_put_flag(json_t *object, const char *path, bool flag);

/* Made printable; NULL is left out. */
void json_put_text(json_t *object, const char *path, const char *text);

/* ISO 8601 in UTC, to the millisecond. */
void json_put_time(json_t *object, const char *path, nanos since_epoch);

/* The object at `path`, made if absent. */
json_t *json_object_at(json_t *object, const char *path);

/* A new object at the end of the array at `path`. */
json_t *json_append_at(json_t *object, const char *path);
