/* A probe on several hosts at once. Each source runs `sonde-sweep --pair-end` under ssh, and all
 * that a user typed travels on its stdin, as lines of JSON:
 *
 *     source: {"pair_end": 1}      sweep: {"probe": NAME, "options": [...]}
 *     source: {"ready": true}      sweep: {"wait_s": SECONDS}
 *     source: the record
 *
 * The middle exchange is timed, and the waits make up for the delays, so no clocks need agree. */
#pragma once

#include "cli/ssh.h"
#include "sweep/measure.h"

/* Refuses a source that ssh could take for anything but a host. */
bool pairs_validate(const json_t *pairs, struct failure *failure);

/* An array with a record for each of `pairs`, which are [source, target]. */
json_t *pairs_measure(const json_t *pairs, const struct ssh_options *ssh,
                      const struct measurement *measurement);

/* The source's side. It stops when its stdin closes. Returns the exit status. */
int pair_end_main(void);
