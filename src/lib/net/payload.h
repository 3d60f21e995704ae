/* What bulk TCP sends, and where it goes: random bytes that no link can compress, moved without a
 * copy where the kernel allows it. One thread uses a payload at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct payload {
    int file;        /* borrowed from payload_file_open; -1 for a receiver */
    bool copies;     /* set from the start, or once the kernel has refused the fast way */
    bool one_stream; /* its thread serves no other, and so keeps up with it */
    char *buffer;    /* for copies, made on first use; for free() */
};

/* A memory file of random bytes, which senders can share; -1 if the kernel has none. */
int payload_file_open(void);

/* Each moves up to `most` bytes without blocking, and returns as send and recv do. `position` is
 * how much the stream has sent. A broken stream raises SIGPIPE, so the thread must block it. */
ssize_t payload_send(struct payload *payload, int fd, uint64_t position, size_t most);
ssize_t payload_discard(struct payload *payload, int fd, size_t most);
