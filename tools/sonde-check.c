#include "cli/probe_tool.h"
#include "web/web.h"

int main(int argc, char **argv)
{
    return probe_tool_main_with_urls("check", NULL, web_aim, argc, argv);
}
