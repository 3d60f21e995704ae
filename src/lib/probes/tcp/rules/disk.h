/* What the disks at its ends mean for a TCP transfer's figures. */
#pragma once

#include "record/record.h"

/* TCP counts what a socket's buffer took, which in a short test is much more than a disk kept up
 * with. This lowers the rates to the slower disk's, and returns whether it had to. */
bool disk_bound_rates(json_t *figures);

bool disk_is_limit(const json_t *figures);
