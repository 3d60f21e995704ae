/* Locks that hold between threads and between invocations, and end with their process. */
#pragma once

#include "history/run/config.h"

#include <limits.h>

struct turns {
    char path[PATH_MAX];     /* beside the archive */
    const char *shared_path; /* what other tools' --lock may name too */
    int claims_fd;           /* -1 if they could not be opened: then nobody waits */
};

bool turns_open(struct turns *turns, const struct config *config, struct failure *failure);
void turns_close(struct turns *turns);

/* False if another invocation has the work of that name in hand. */
bool turns_claim(const struct turns *turns, const char *name);
void turns_release(const struct turns *turns, const char *name);

struct turn {
    int queue_fd, path_fd;
};

/* Waits until a measurement of that weight may run, or a signal. End it after a failure too. */
bool turn_begin(const struct turns *turns, enum weight weight, struct turn *turn,
                struct failure *failure);
void turn_end(struct turn *turn);
