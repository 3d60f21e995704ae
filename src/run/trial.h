/* sonde-run --check and --test. */
#pragma once

#include "run/config.h"

/* Lists the work, after reading the key files. Sends and writes nothing. */
bool config_check(const struct config *config, struct failure *failure);

/* Tries the disk and every task once, and prints a line for each. Stores no record. */
bool config_test(const struct config *config, struct failure *failure);
