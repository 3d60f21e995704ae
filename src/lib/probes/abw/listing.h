/* The trains themselves, for --trains and for plots. */
#pragma once

#include "base/json.h"
#include "probes/abw/estimate/train.h"

/* Adds "trains", and "gaps_s": the arrival gaps of the trains that were sent back to back. */
void abw_list_trains(json_t *figures, const struct train_samples *samples);
