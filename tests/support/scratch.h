/* A fixture that runs each test in an empty folder of its own, and removes it afterwards. */
#pragma once

void scratch_enter(void);
void scratch_leave(void);
