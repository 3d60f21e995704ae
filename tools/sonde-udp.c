#include "cli/probe_tool.h"

int main(int argc, char **argv)
{
    return probe_tool_main("udp", argc, argv);
}
