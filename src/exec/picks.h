/* Figures out of any JSON: each pick is "KEY=PATH" or "KEY=PATH*FACTOR". */
#pragma once

#include "record/record.h"

bool picks_validate(const struct option_list *picks, struct failure *failure);

/* Without picks, takes whatever stands under the record's own keys. A key without a direction goes
 * to `direction`. After a failure, `record` is unchanged. */
bool picks_apply(const struct option_list *picks, const json_t *documents, enum direction direction,
                 json_t *record, struct failure *failure);
