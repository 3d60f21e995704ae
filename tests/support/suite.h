/* The main function of every unit test program. */
#pragma once

#include <check.h>

/* Each program defines this, and adds its tests to `tests`. */
void add_tests(TCase *tests);
