/* Range-checked reading of a message from the peer. A field that is missing or out of range reads
 * as `min` (or empty) and is remembered, so one check follows many reads. */
#pragma once

#include "base/json.h"

#include <stdint.h>

struct fields {
    const json_t *object;
    const char *bad; /* the first bad key, or NULL */
};

int64_t field_integer(struct fields *fields, const char *key, int64_t min, int64_t max);
double field_number(struct fields *fields, const char *key, double min, double max);

/* For optional fields: absent gives `absent` or NAN; present must be in range. */
int64_t field_integer_or(struct fields *fields, const char *key, int64_t min, int64_t max,
                         int64_t absent);
double field_number_or_nan(struct fields *fields, const char *key, double min, double max);

/* Absent is false. */
bool field_flag(struct fields *fields, const char *key);

/* Cut to fit and made printable. Absent is "". */
void field_text(struct fields *fields, const char *key, char *text, size_t size);

/* Exactly `size` bytes, written in hexadecimal. */
void field_bytes(struct fields *fields, const char *key, void *bytes, size_t size);
json_t *json_from_bytes(const void *bytes, size_t size);

/* An array of at most `most` members, or NULL. */
const json_t *field_array(struct fields *fields, const char *key, size_t most);

/* An array of at most `most` integers. Returns how many. */
size_t field_integers(struct fields *fields, const char *key, int64_t *values, size_t most,
                      int64_t min, int64_t max);
