/* A token bucket of a few packets lets the start of every short burst through early, and otherwise
 * acts as a link of the sustained rate. */
#pragma once

#include "estimate/abw/shaper.h"

/* A bucket of under two full packets shows only to smaller ones: trains of this kind. */
enum { SMALL_TRAINS = 7, SMALL_TRAIN_PACKETS = 10, SMALL_PACKET_BYTES = 400 };

/* Gives only the sustained rate and the size. */
struct shaper small_bucket_detect(const struct train_samples *samples);
