/* Many datagrams of one size to a system call, on connected sockets. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { UDP_LARGEST_PAYLOAD = 65507, UDP_BATCH_MESSAGES = 64 };

/* The most datagrams of this size that one udp_send_batch should be given. */
size_t udp_batch_limit(size_t length);

/* Sends datagrams that lie end to end, without blocking, and returns how many left; 0 with errno
 * set. With `*segments` the kernel or the device cuts them apart (UDP_SEGMENT); it is cleared if
 * this route cannot. */
size_t udp_send_batch(int fd, const uint8_t *bytes, size_t length, size_t count, bool *segments);

/* An old kernel would ignore the request, and send one long datagram. */
bool udp_can_segment(int fd);

/* Lets the kernel deliver neighbouring datagrams in one buffer (UDP_GRO), with one timestamp. */
bool udp_ask_coalescing(int fd);

/* One datagram, or several of `segment` bytes each. */
struct udp_buffer {
    const uint8_t *bytes;
    size_t length, segment;
    nanos arrival; /* monotonic; the kernel's after receive_ask_timestamps */
};

struct udp_reader;

/* Keeps only the first `head_bytes` of each datagram, unless the sockets coalesce. For free(). */
struct udp_reader *udp_reader_new(size_t head_bytes, bool coalesced);

/* Reads without blocking and returns how many buffers, which last until the next read. `*has_more`
 * says that others may be waiting. All that arrived before the monotonic `read_until` has been
 * read. */
size_t udp_read_batch(struct udp_reader *reader, int fd, nanos read_until,
                      const struct udp_buffer **buffers, bool *has_more);
