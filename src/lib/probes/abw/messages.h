/* The control messages of a round. See docs/protocol.md. */
#pragma once

#include "probes/abw/endpoint.h"

#define ABW_ROUND "abw-round" /* client: these trains come next */
#define ABW_SENT "abw-sent"   /* client: it has sent them */
#define ABW_TIMES "abw-times" /* server: when they arrived, or when it sent them */

/* No time on the wire is further from its origin. */
#define ABW_LONGEST_TIME (1000000 * SECOND)

json_t *round_to_message(const struct train_round *round, enum direction direction);

/* With `in_runs`, neighbours of one time are written once. Only for a round with bursts, which an
 * older client never asks for. */
json_t *times_to_message(const struct round_times *times, bool in_runs);

/* These leave any fault in `fields`. */
enum direction round_from_message(struct fields *fields, struct train_round *round);
void times_from_message(struct fields *fields, size_t count, struct round_times *times);
