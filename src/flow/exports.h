/* Flow exports, into an analysis. What came before and after a bad line has been analysed. Both
 * stop early at a signal. */
#pragma once

#include "flow/analysis.h"
#include "flow/input.h"

bool exports_read_text(struct analysis *analysis, struct input *input, struct failure *failure);

/* Runs nfdump on one of nfcapd's files, or on all those in and under a folder. */
bool exports_read_nfcapd(struct analysis *analysis, const char *path, bool is_folder,
                         struct failure *failure);
