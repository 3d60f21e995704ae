/* Passive transfers on the path of an active series. Their records name addresses, not hosts, and
 * their "forward" is from whichever end opened the connection. */
#pragma once

#include "archive/archive.h"

#define PASSIVE_PROBE "flow"

/* Replaces `samples` by the transfers, oldest first, whose bulk went the way of `active` between
 * any two addresses that its records in the span name. `failure` is the archive's. */
bool passive_load(struct archive *archive, const struct series *active, const char *metric,
                  struct span span, struct samples *samples, struct failure *failure);
