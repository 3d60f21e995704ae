/* One record from those of several pairs that loaded a link together. */
#pragma once

#include "base/json.h"

/* Each of `pairs` has "start_s": when its intervals began, from the common instant. The sum is
 * taken from when the last pair left slow start until the first one ended, and each pair gets its
 * share as "overlap_bps". If a pair failed, so has the whole. */
json_t *join_pairs(const char *probe, json_t *pairs);
