#include "run/locks.h"

#include "base/bytes.h"
#include "cli/signals.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#define RETRY (20 * MILLISECOND)
/* Before each bulk test: queues drain, and the waiting idle probes get in, so they never starve. */
#define BREATHER (5 * RETRY)
/* Behind a foreign holder of the lock that hangs. */
#define LONGEST_WAIT (3600 * SECOND)

/* Bulk tests queue for this byte; claims take the others. */
enum { QUEUE_BYTE = 0 };

static int open_lock(const char *path, int access)
{
    /* In a shared folder, O_CREAT is refused for another user's file. */
    int fd = open(path, access | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 && errno == ENOENT ? open(path, access | O_CLOEXEC | O_CREAT, 0666) : fd;
}

bool locks_open(struct locks *locks, const struct config *config, struct failure *failure)
{
    snprintf(locks->path, sizeof locks->path, "%s-lock", config->archive);
    locks->shared_path = config->lock ? config->lock : locks->path;
    locks->claims_fd = open_lock(locks->path, O_RDWR);
    return locks->claims_fd >= 0 || failure_set_errno(failure, "cannot open %s", locks->path);
}

void locks_close(struct locks *locks)
{
    close_fd(&locks->claims_fd);
}

static int lock_byte(int fd, off_t byte, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1});
}

static off_t byte_of(const char *name)
{
    static const uint8_t key[crypto_shorthash_KEYBYTES] = {0};
    uint8_t digest[crypto_shorthash_BYTES];
    crypto_shorthash(digest, (const uint8_t *)name, strlen(name), key);
    return QUEUE_BYTE + 1 + (off_t)get_big_endian(digest, 7);
}

bool locks_claim(const struct locks *locks, const char *name)
{
    return lock_byte(locks->claims_fd, byte_of(name), F_WRLCK) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

void locks_release(const struct locks *locks, const char *name)
{
    lock_byte(locks->claims_fd, byte_of(name), F_UNLCK);
}

/* `operation` is flock's, or 0 for the queue. */
static bool await_lock(const char *path, int operation, int *fd, struct failure *failure)
{
    nanos give_up = operation ? clock_monotonic() + LONGEST_WAIT : NEVER;
    *fd = open_lock(path, operation ? O_RDONLY : O_RDWR);
    while (*fd < 0 || (operation ? flock(*fd, operation | LOCK_NB)
                                 : lock_byte(*fd, QUEUE_BYTE, F_WRLCK)) != 0) {
        if (*fd < 0 || errno != EAGAIN)
            return failure_set_errno(failure, "cannot lock %s", path);
        if (clock_monotonic() > give_up)
            return failure_set(failure, CAUSE_LOCAL, "another job has held %s for an hour", path);
        if (!signals_pause_until(clock_monotonic() + RETRY, failure))
            return false;
    }
    return true;
}

bool turn_begin(const struct locks *locks, enum weight weight, struct turn *turn,
                struct failure *failure)
{
    *turn = (struct turn){-1, -1};
    if (locks->claims_fd < 0)
        return true;
    if (weight == WEIGHT_BULK)
        return await_lock(locks->path, 0, &turn->queue_fd, failure) &&
               signals_pause_until(clock_monotonic() + BREATHER, failure) &&
               await_lock(locks->shared_path, LOCK_EX, &turn->path_fd, failure);
    return weight == WEIGHT_LIGHT ||
           await_lock(locks->shared_path, LOCK_SH, &turn->path_fd, failure);
}

/* Closing would not do: a child that is just being started can hold a copy of the descriptor. */
void turn_end(struct turn *turn)
{
    if (turn->path_fd >= 0)
        flock(turn->path_fd, LOCK_UN);
    if (turn->queue_fd >= 0)
        lock_byte(turn->queue_fd, QUEUE_BYTE, F_UNLCK);
    close_fd(&turn->path_fd);
    close_fd(&turn->queue_fd);
}
