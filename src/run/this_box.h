/* Which [host] is the machine that this runs on. */
#pragma once

#include "run/ini.h"

/* The one that `name` names, if given. Otherwise the one that has this machine's host name, or
 * else one of its addresses. NULL after a failure, as when there is none or more than one. */
const struct ini_section *this_box_find(const struct ini *ini, const char *name,
                                        struct failure *failure);
