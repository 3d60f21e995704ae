#include "cron.h"

#include "base/units.h"
#include "console.h"
#include "net/clock.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>

#define AT(member) .offset = offsetof(struct cron_options, member)

/* Without --timeout, so that jobs do not pile up behind one that hangs. */
#define LONGEST_LOCK_WAIT (600 * SECOND)
#define LOCK_RETRY (20 * MILLISECOND)

static const struct sonde_option rows[] = {
    {"lock", .type = OPTION_TEXT, AT(lock), .value = "FILE",
     .help = "wait until no other job holds this file"},
    {"splay", .type = OPTION_TIME, AT(splay), .max = 86400, .example = "30s",
     .help = "first wait a random time, up to this long"},
};

const struct option_table cron_table = OPTION_TABLE(rows, struct cron_options);

static bool await_splay(nanos splay, nanos deadline, struct failure *failure)
{
    nanos now = clock_monotonic();
    if (now + splay >= deadline)
        return failure_set(failure, CAUSE_USAGE,
                           "--timeout counts the wait of --splay too, so it has to be longer");
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = (uint64_t)now;
    return signals_pause_until(now + (nanos)(random % (uint64_t)splay), failure);
}

static bool await_lock(const char *path, nanos deadline, int *fd, struct failure *failure)
{
    /* In a shared folder, O_CREAT is refused for another user's file. */
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    *fd = open(path, flags);
    if (*fd < 0 && errno == ENOENT)
        *fd = open(path, flags | O_CREAT, 0644);
    nanos began = clock_monotonic();
    nanos give_up = deadline < NEVER ? deadline : began + LONGEST_LOCK_WAIT;
    while (*fd < 0 || flock(*fd, LOCK_EX | LOCK_NB) != 0) {
        if (*fd < 0 || errno != EWOULDBLOCK)
            return failure_set_errno(failure, "cannot lock %s", path);
        nanos now = clock_monotonic();
        if (now >= give_up)
            return failure_set(failure, CAUSE_TIMEOUT, "another job still holds %s after %s", path,
                               time_phrase(nanos_to_seconds(now - began)).text);
        console_progress("waiting for the lock");
        if (!signals_pause_until(MIN(now + LOCK_RETRY, give_up), failure))
            return false;
    }
    return true;
}

bool cron_await_start(const struct cron_options *options, nanos deadline, int *lock_fd,
                      struct failure *failure)
{
    *lock_fd = -1;
    return (!options->splay || await_splay(options->splay, deadline, failure)) &&
           (!options->lock || await_lock(options->lock, deadline, lock_fd, failure));
}
