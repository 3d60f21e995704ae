/* The whole of sonde-flow's command. */
#pragma once

int flow_tool_main(char **argv);
