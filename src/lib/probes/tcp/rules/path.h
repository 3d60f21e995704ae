/* What a TCP transfer shows of the path itself: random loss, and queues that are too long. */
#pragma once

#include "record/record.h"

/* The payload rate that the path has room for, as far as the direction's figures show; or NAN. */
double room_for_tcp(const json_t *figures);

/* Whether a round trip under load is longer than a well-sized queue would make it. */
bool rtt_is_bloated(const json_t *record, double loaded_rtt_s);

/* Whether the transfer's mean round trip shows a queue, or there is nothing to tell by. */
bool tcp_met_queue(const json_t *record, const json_t *figures);

/* The payload rate of one stream, with the figures' MSS and congestion control, when this share of
 * its segments start an episode of loss. */
double tcp_rate_under_loss(const json_t *figures, double loss, double rtt);

/* False for BBR, which slows down only under heavy loss. */
bool tcp_heeds_loss(const json_t *figures);

/* Adds "bufferbloat" alone, unless the record has it. */
void diagnose_tcp_queue(json_t *record, enum direction direction);

/* Adds "loss-limited" and "bufferbloat", unless the record has them or a policer explains the loss.
 * The direction's available bandwidth and "stressed_rtt_s" count as evidence where it has them. */
void diagnose_tcp_path(json_t *record, enum direction direction, size_t streams);
