/* Folds a part's own record into the check's flat one. */
#pragma once

#include "record/record.h"

/* Takes over `own`, which may be NULL, and is that of the last of the record's "parts". */
void merge_part(json_t *record, json_t *own);
