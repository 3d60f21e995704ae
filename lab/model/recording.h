/* A link's recorded rate, in Mahimahi's format: each line is a time in milliseconds at which 1500
 * bytes may pass. The times never fall, and the recording repeats after the last one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { RECORDING_LINE_BYTES = 1500 };

struct recording {
    struct recording *next; /* among those that are loaded */
    size_t count;
    uint32_t milliseconds[];
};

/* Returns NULL if the file is unreadable or not a recording. Specs are copied freely, so each
 * distinct recording stays loaded until the process ends. Not for several threads at once. */
const struct recording *recording_load(const char *file_name);

double recording_seconds(const struct recording *recording);
double recording_mean_bps(const struct recording *recording);
