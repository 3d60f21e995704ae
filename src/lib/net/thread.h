/* Threads of the library, and waking them. */
#pragma once

#include "base/nanos.h"

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>

/* The thread has every signal blocked, so a SIGPIPE that it causes is never delivered, and it
 * uses the C locale. False with errno set. */
bool thread_start(pthread_t *thread, void (*run)(void *argument), void *argument);

/* A descriptor that is readable from bell_ring until bell_clear; -1 with errno set. */
int bell_open(void);
void bell_ring(int bell); /* safe in a signal handler */
void bell_clear(int bell);

/* Whether a few more can be opened just now. False with errno set. */
bool descriptors_are_free(void);

/* poll() up to a monotonic deadline; an interruption counts as nothing ready. */
int poll_until(struct pollfd *fds, size_t count, nanos deadline);

/* Closes `*fd` unless it is -1, and makes it -1. Keeps errno. */
void close_fd(int *fd);
