/* sonde-report: a static site from the archive. */
#pragma once

#include "history/commands/command.h"

extern const struct command command_report;
