/* Locks that hold between threads and between invocations, and end with their process. */
#pragma once

#include "run/config.h"

#include <limits.h>

struct locks {
    char path[PATH_MAX];     /* beside the archive */
    const char *shared_path; /* what other tools' --lock may name too */
    int claims_fd;           /* -1 if they could not be opened: then nobody waits */
};

bool locks_open(struct locks *locks, const struct config *config, struct failure *failure);
void locks_close(struct locks *locks);

/* False if another invocation has the work of that name in hand. */
bool locks_claim(const struct locks *locks, const char *name);
void locks_release(const struct locks *locks, const char *name);

struct turn {
    int queue_fd, path_fd;
};

/* Waits until a measurement of that weight may run, or a signal. End it after a failure too. */
bool turn_begin(const struct locks *locks, enum weight weight, struct turn *turn,
                struct failure *failure);
void turn_end(struct turn *turn);
