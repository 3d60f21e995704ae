/* A TCP test whose sender is a web server. */
#pragma once

#include "probes/tcp/options.h"
#include "web/site.h"

/* Adds the reverse direction's figures and findings to a record that has the idle RTT. If the
 * record also has a forward route, it looks for the download's queue along that. */
void download_measure(struct site *site, const struct tcp_options *options, json_t *record);
