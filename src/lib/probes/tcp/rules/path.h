/* What a TCP transfer shows of the path itself: random loss, and queues that are too long. */
#pragma once

#include "record/record.h"

/* The payload rate that the path has room for, as far as the direction's figures show; or NAN. */
double room_for_tcp(const json_t *figures);

/* Whether a round trip under load is longer than a well-sized queue would make it. */
bool rtt_is_bloated(const json_t *record, double loaded_rtt_s);

/* Adds "loss-limited" and "bufferbloat", unless the record has them or a policer explains the loss.
 * The direction's available bandwidth and "stressed_rtt_s" count as evidence where it has them. */
void diagnose_tcp_path(json_t *record, enum direction direction, size_t streams);
