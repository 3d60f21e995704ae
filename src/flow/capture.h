/* Packets through libpcap, into an analysis. Both stop early at a signal. */
#pragma once

#include "flow/analysis.h"
#include "flow/input.h"

/* Takes over the input's stream. What came before a failure has been analysed. */
bool capture_read(struct analysis *analysis, struct input *input, struct failure *failure);

/* Until the monotonic deadline. Says on stderr when it has begun. */
bool capture_live(struct analysis *analysis, const char *interface, nanos deadline,
                  struct failure *failure);
