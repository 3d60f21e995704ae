/* The values of one exported record, as nfdump spells them, made into a piece. */
#pragma once

#include "flow/export_text.h"

/* FIELDS if the name, in any case, is none of nfdump's for a field that is used. */
enum export_field export_field_named(const char *name);

/* The first field that a record cannot do without and `has` lacks, or FIELDS. */
enum export_field export_field_missing(const bool has[FIELDS]);

const char *export_field_title(enum export_field field);

/* Returns the first field that cannot be read, or FIELDS. */
enum export_field export_read_values(const struct export_text *text, struct piece *piece);
