/* sonde-tcp and sonde-check against a URL. It is outside libsonde, which so needs no libcurl. */
#pragma once

#include "base/failure.h"

/* Makes a "tcp" or "check" probe that has not started measure a download instead. A process has
 * one such probe, and calls this before it starts any thread. */
bool web_aim(sonde_probe *probe, const char *url, struct failure *failure);
