/* TCP_INFO, as the estimators take it. */
#pragma once

#include "base/tcp_reading.h"

/* False with errno set. */
bool tcp_read(int fd, struct tcp_reading *reading);

/* The same before a test, with the byte counters moved to where its data will begin: past all
 * that has been written, and up to all that has been read. */
bool tcp_read_origin(int fd, struct tcp_reading *reading);
