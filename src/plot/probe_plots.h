/* --plot FILE of the single probes. FILE ends in .png or .svg, and gets its data and script beside
 * it. */
#pragma once

#include "cli/probe_tool.h"

extern const struct probe_plot tcp_plot, udp_plot, abw_plot;
