/* The kernel answers a SYN in the class of the listener, before any program hears of the
 * connection. So a port has a listener for each class in use, and each SYN is steered to that of
 * its DSCP. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DSCP_VALUES = 64, DSCP_SHIFT = 2 };

/* `fd` is one of a SO_REUSEPORT group, whose sockets have these DSCPs in the order in which they
 * began to listen. The first also gets the classes that have none. */
bool class_steering_attach(int fd, const uint8_t *dscps, size_t count);
