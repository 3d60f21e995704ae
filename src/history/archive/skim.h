/* A quick reading of a record's JSON, for imports: building all of it with jansson would take
 * several times as long as storing it. */
#pragma once

#include "base/json.h"

/* Checks all of `text` but builds only what archive_add reads, which must then be given the text
 * too. NULL if the text is wrong or in any way unusual: json_from_text has to decide then. */
json_t *record_skim(const char *text);
