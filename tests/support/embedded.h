/* Servers and probes on loopback, through the public header alone. */
#pragma once

#include <sonde/sonde.h>

/* On a free port. `key` may be NULL. */
sonde_server *start_server(const char *key);

/* `options` are names and values in turn, ending in NULL. */
sonde_probe *new_probe(const char *name, const sonde_server *server, const char *const *options);

/* Waits on the descriptor as a caller's event loop would. */
sonde_event await_event(sonde_probe *probe, const sonde_record **record);
