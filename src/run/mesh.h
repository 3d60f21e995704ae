/* [mesh]: every box takes the same file, and measures the others. */
#pragma once

#include "run/config.h"

/* Finds this box among the hosts, unless `name` says which it is, and leaves the tasks that are its
 * share, in its own order and at its own times. Without a [mesh] it only refuses a `name`. It may
 * ask the resolver. */
bool mesh_join(struct config *config, const char *name, struct failure *failure);

/* Names the record's source as the other boxes do, and gives it the aliases of both ends as labels.
 * It does nothing without a [mesh] or a [prometheus]. */
void mesh_name_ends(const struct config *config, const struct task *task, json_t *record);
