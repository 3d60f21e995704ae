#include "plot/probe_plots.h"

int main(int argc, char **argv)
{
    return probe_tool_main_with_plot("udp", &udp_plot, argc, argv);
}
