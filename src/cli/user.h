/* Giving up root. */
#pragma once

#include "base/failure.h"

/* Becomes this user, by name or number, with its groups and for good. Call it before any thread
 * starts. With `binds_low_ports`, the right to do that is the one privilege kept. */
bool user_become(const char *name, bool binds_low_ports, struct failure *failure);
