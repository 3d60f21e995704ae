/* The whole of a probe's command: options, progress, output, signals and exit status. */
#pragma once

int probe_tool_main(const char *probe_name, int argc, char **argv);
