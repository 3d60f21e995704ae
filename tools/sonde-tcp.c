#include "plot/probe_plots.h"
#include "web/web.h"

int main(int argc, char **argv)
{
    return probe_tool_main_with_urls("tcp", &tcp_plot, web_aim, argc, argv);
}
