/* What this host's kernel and interface would do to a transfer. Nothing here changes a setting.
 * The keys are those of sonde-host(1); what cannot be read is left out. */
#pragma once

#include "net/socket.h"
#include "record/record.h"

/* TCP's congestion control, options and buffer limits. */
void host_read_tcp(json_t *host);

/* The interface that origin->device names, or else that leads to `peer`, or with a NULL `peer` the
 * one of the default route. */
void host_read_interface(json_t *host, const union address *peer, const struct origin *origin);

/* What the kernel remembers of earlier connections: to `peer` unless that is NULL, and to how many
 * hosts in all. */
void host_read_cached_metrics(json_t *host, const union address *peer);
