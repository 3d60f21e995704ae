/* The whole of a probe's command: options, progress, output, signals and exit status. */
#pragma once

#include "base/failure.h"

/* What gives a tool --plot FILE. */
struct probe_plot {
    const char *option, *value; /* set unless it is given, so that the record has the detail */
    bool (*check)(const char *path, struct failure *failure); /* before the run */
    bool (*draw)(const sonde_record *record, const char *path, struct failure *failure);
};

/* What lets a tool take a URL in place of HOST. */
typedef bool url_taker(sonde_probe *probe, const char *url, struct failure *failure);

int probe_tool_main(const char *probe_name, int argc, char **argv);
int probe_tool_main_with_plot(const char *probe_name, const struct probe_plot *plot, int argc,
                              char **argv);
int probe_tool_main_with_urls(const char *probe_name, const struct probe_plot *plot,
                              url_taker *take_url, int argc, char **argv);
