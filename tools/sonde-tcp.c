#include "plot/probe_plots.h"

int main(int argc, char **argv)
{
    return probe_tool_main_with_plot("tcp", &tcp_plot, argc, argv);
}
