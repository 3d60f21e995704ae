/* What an unattended run does before it measures: --splay and --lock. */
#pragma once

#include "base/nanos.h"
#include "base/option.h"

struct cron_options {
    const char *lock;
    nanos splay;
};

extern const struct option_table cron_table;

/* Waits a random part of the splay and then for the lock, until the monotonic `deadline` or a
 * signal. `*lock_fd` is -1, or holds the lock until it is closed. */
bool cron_await_start(const struct cron_options *options, nanos deadline, int *lock_fd,
                      struct failure *failure);
