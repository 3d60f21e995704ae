/* The JSON in what another program printed, or a person saved. */
#pragma once

#include "base/text.h"
#include "record/record.h"

/* Reads all of a file, or of stdin for NULL. */
bool documents_read(const char *path, nanos deadline, int cancel_fd, struct text *text,
                    struct failure *failure);

/* Returns a new array of every object or array that starts a line, at least one; or NULL. Other
 * lines, such as warnings, are skipped. Every number is read as a real. `name` is for messages,
 * and `encoding` may be NULL. */
json_t *documents_parse(const struct text *text, const char *name, const char *encoding,
                        bool allows_repeated_keys, struct failure *failure);
