/* The file of --save and --replay: every packet's send and arrival time, as one JSON object a line.
 * The first names the format and the hosts, and each other is a round as the wire carries it. See
 * sonde-abw(1). */
#pragma once

#include "probes/abw/abw.h"
#include "probes/abw/measurement.h"

#include <stdio.h>

/* Fails if that would destroy anything but an earlier file of trains. */
bool train_file_may_replace(const char *path, struct failure *failure);

/* NULL after a failure. Errors of writing show when it is closed. */
FILE *train_file_create(const char *path, const json_t *record, struct failure *failure);
void train_file_add_round(FILE *file, const struct train_round *round, enum direction direction,
                          const struct round_times *sent, const struct round_times *arrived);
void train_file_close(FILE *file, const char *path, struct failure *failure);

/* Fills in the record from options->replay. A damaged file gives the figures of the rounds before
 * the damage, and a failure that names the line. */
void train_file_replay(const struct abw_options *options, json_t *record, struct failure *failure);
