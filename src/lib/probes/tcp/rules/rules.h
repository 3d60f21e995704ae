/* Why a TCP transfer ran at the rate it did. The rules read a direction's figures, of which any
 * may be absent, as when only one end could be seen. */
#pragma once

#include "record/record.h"

struct tcp_context {
    const char *sender, *receiver; /* the hosts' names */
    size_t streams;
    double offered_bps; /* per stream; 0 for no limit */
    bool broke_off;     /* the record's error already says that the test fell short */
    bool small_writes;  /* which cost the hosts more than the data does */
};

/* Sets "limited_by" where the figures show it, and "lower_bound", and adds the findings. */
void diagnose_tcp(json_t *record, enum direction direction, const struct tcp_context *context);
