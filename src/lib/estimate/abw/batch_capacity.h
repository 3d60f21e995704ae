/* The capacity through batched arrivals, where no single gap can be read.
 *
 * Other traffic gets between back-to-back packets on their way in, and stretches the train: by
 * X / R, where R is the rate of the link before the narrow one. Three things bound that stretch. No
 * batch fills faster than the capacity; the more traffic got in, the more the batches differ; and
 * the stretch is X / C at most, which it reaches if the two links are equally fast. */
#pragma once

#include "estimate/abw/capacity.h"

/* From the batches alone. `bps` is NAN if there are too few. */
struct capacity batch_capacity(const struct train_samples *samples,
                               const struct batching *batching);

/* A better one, once the available bandwidth is known to within `doubt_bps`. */
struct capacity batch_capacity_given(struct capacity capacity, double available_bps,
                                     double doubt_bps);
