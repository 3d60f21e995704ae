/* The emulator's commands. Each line on stdin gets one line of JSON on stdout.
 *
 *     forward path SPEC    changes that direction's path, and answers with its truth
 *     reverse counters     answers with that direction's counters
 *     forward snare RULE   sets that direction's snare, as in snare.h
 *     forward release      lets it go on after the snare has halted it
 */
#pragma once

#include "emulator/lane.h"

enum { FORWARD, REVERSE, LANES };

struct control {
    char line[1024];
    size_t length;
};

/* Serves what has arrived on stdin, without waiting. Returns false once stdin is closed. */
bool control_serve(struct control *control, struct lane lanes[LANES]);
