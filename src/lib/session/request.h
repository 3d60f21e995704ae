/* The client's request for a test: a probe's name and its shared options, as typed. */
#pragma once

#include "base/json.h"
#include "base/option.h"

/* Options that the user gave must be understood by the server. Defaults travel apart: they keep
 * two versions in step, and an older server passes over those that it lacks. */
json_t *request_new(const char *probe, const struct options *sets, size_t count);

/* Sets the options in the server, through the parser that the client used. */
bool request_read_options(const json_t *request, struct options *sets, size_t count,
                          struct failure *failure);
