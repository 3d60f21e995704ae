/* Writing files so that a reader, a second writer or a full disk never meets half of anything.
 * Each returns false with errno set. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* After a failure, a regular file is cut back to where it ended. */
bool file_write_whole(int fd, const char *text, size_t length);

/* Keeps out other writers that do the same, for as long as one write takes. It does not meet
 * flock(2), and gives up after a second, so that a stopped process holds nobody up. */
void file_begin_turn(int fd);
void file_end_turn(int fd);

/* Whether file_replace would use a rename: `path` is a regular file, or nothing yet. */
bool file_is_replaceable(const char *path);

/* Reads the first bytes of a regular file, and ends them with a NUL. Returns how many there were:
 * 0 also for what is absent or of another kind, and -1 if they cannot be read. */
ssize_t file_peek(const char *path, char *start, size_t size);

/* Whether `path` leads to the file that `fd` has open. */
bool file_has_name(int fd, const char *path);

/* Whether the folder lets file_replace work. */
bool file_can_replace(const char *path);

/* Atomically. Keeps the file's mode, and a symbolic link that leads to it. */
bool file_replace(const char *path, const char *text);

/* The same, but returns the new file's descriptor, or -1. */
int file_replace_and_keep(const char *path, const char *text);

/* Writes `text` over the `ending` that the file has, which is put back after a failure. */
bool file_replace_ending(int fd, const char *ending, const char *text);
