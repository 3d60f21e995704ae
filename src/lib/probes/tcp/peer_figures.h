/* Figures that the far end measured. Only the metrics of the record's layout get in, each with a
 * value of its own type, so that the peer cannot shape the record. */
#pragma once

#include "wire/fields.h"

/* A new object with the metrics of `fields->object`; a bad one is left out and noted in `fields`.
 */
json_t *peer_figures(struct fields *fields, size_t most_streams);

/* The same for an interval's row. */
json_t *peer_row(struct fields *fields);
