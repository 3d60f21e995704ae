/* A process group with a keeper: a small process that kills the group when its lifeline closes,
 * and whose presence keeps the group's id from being reused. */
#pragma once

#include <sys/types.h>

/* Returns the group's id, or -1 with errno set. */
pid_t child_group_open(int *lifeline_fd);

/* Kills every member, and reaps the keeper. */
void child_group_close(pid_t group, int *lifeline_fd);
