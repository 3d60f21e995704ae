#include "report/report.h"

int main(int argc, char **argv)
{
    return argc > 0 ? command_main(&command_report, argv) : SONDE_USAGE;
}
