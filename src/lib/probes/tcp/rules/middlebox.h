/* What became of the TCP options and the MSS between the two ends. It takes both ends' account of
 * the handshake; with one, nothing counts as changed. */
#pragma once

#include "probes/tcp/rules/limit.h"

/* Sets "stripped_options" and "unclamped_mss_bytes", whether or not they cost anything. */
void compare_handshakes(json_t *figures);

/* Whether an end saw the handshake finish without window scaling. */
bool lacks_window_scaling(const json_t *figures);

/* After compare_handshakes: adds "tcp-options-stripped" and "mss-clamped" where they cost
 * throughput. Returns whether a stripped option, and not a buffer, stands behind `limit`. */
bool diagnose_middlebox(json_t *record, enum direction direction, enum tcp_limit limit);
