/* A folder that is replaced in one step, by way of a draft beside it. Files in it that a report
 * did not write, such as .htaccess, stay. */
#pragma once

#include "base/failure.h"

#include <limits.h>

/* Every file of a report but its index starts with this. */
#define SITE_PREFIX "path-"

struct site {
    char folder[PATH_MAX], draft[PATH_MAX + 16];
    int lock_fd;
};

/* Waits for other reports and makes the empty draft. Refuses a folder that holds files and is
 * not a report. Close it after a failure too. */
bool site_open(struct site *site, const char *folder, struct failure *failure);

bool site_publish(const struct site *site, struct failure *failure);

/* Removes the draft, or what it replaced. */
void site_close(struct site *site);
