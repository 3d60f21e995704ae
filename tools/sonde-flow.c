#include "flow/flow_tool.h"

#include <sonde/sonde.h>

int main(int argc, char **argv)
{
    return argc < 1 ? SONDE_USAGE : flow_tool_main(argv);
}
