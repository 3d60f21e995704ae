/* A file at one end of a TCP transfer. A thread of its own reads it ahead of the streams, or writes
 * behind them, through a few blocks of memory and past the page cache. */
#pragma once

#include "base/failure.h"

#include <stdint.h>
#include <sys/types.h>

struct disk;

/* A regular file or a block device that is not empty. It is read from the start again as often as
 * need be. NULL after a failure. */
struct disk *disk_open_source(const char *path, struct failure *failure);

/* A file without a name in `folder`, so that it goes with its descriptor however the process ends.
 * Beyond `most_bytes` it is written from the start again. NULL with errno set. */
struct disk *disk_open_scratch(const char *folder, uint64_t most_bytes);

/* A source's. */
uint64_t disk_size(const struct disk *disk);

/* `total_bytes` is the most to read, or 0 for no end. False with errno set. */
bool disk_start(struct disk *disk, uint64_t total_bytes);

/* Moves up to `most` bytes between the disk and a non-blocking socket, and returns as send and recv
 * do. It waits for the disk, and gives 0 once that has failed or been told to end. For one thread.
 */
ssize_t disk_move(struct disk *disk, int fd, size_t most);

/* Has a scratch file take no more, and commit what it holds. Returns whether it has, or failed. */
bool disk_commit(struct disk *disk);

/* The errno of a read or write that failed, or 0. */
int disk_error(struct disk *disk);

/* Ends the thread after the operation that it is in, and any wait in disk_move. */
void disk_halt(struct disk *disk);

struct disk_usage {
    uint64_t bytes; /* read, or written and committed */
    double busy_s;  /* in the disk's system calls for those */
    double span_s;  /* from the start to the last of them */
    double cpu_s;
    bool is_direct; /* or else the cache is emptied as it goes */
};

/* After disk_halt. */
struct disk_usage disk_usage(const struct disk *disk);

/* Accepts NULL. */
void disk_close(struct disk *disk);
