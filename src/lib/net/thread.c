#include "net/thread.h"

#include "base/macros.h"
#include "net/clock.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct launch {
    void (*run)(void *argument);
    void *argument;
};

static void *enter(void *argument)
{
    struct launch launch = *(struct launch *)argument;
    free(argument);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    uselocale(plain);
    launch.run(launch.argument);
    uselocale(LC_GLOBAL_LOCALE);
    if (plain)
        freelocale(plain);
    return NULL;
}

bool thread_start(pthread_t *thread, void (*run)(void *argument), void *argument)
{
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return false;
    *launch = (struct launch){run, argument};

    /* The mask is inherited, so the thread is never open to a signal, not even at its start. */
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int error = pthread_create(thread, NULL, enter, launch);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error) {
        free(launch);
        errno = error;
    }
    return !error;
}

int bell_open(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void bell_ring(int bell)
{
    int error = errno;
    eventfd_write(bell, 1);
    errno = error;
}

void bell_clear(int bell)
{
    eventfd_t rings = 0;
    eventfd_read(bell, &rings);
}

bool descriptors_are_free(void)
{
    int fds[4];
    bool are_free = true;
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        fds[i] = bell_open();
        are_free &= fds[i] >= 0;
    }
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_fd(&fds[i]);
    return are_free;
}

int poll_until(struct pollfd *fds, size_t count, nanos deadline)
{
    nanos left = deadline - clock_monotonic();
    struct timespec timeout = nanos_to_timespec(left > 0 ? left : 0);
    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    int ready = ppoll(fds, count, deadline >= NEVER ? NULL : &timeout, NULL);
    return ready < 0 && errno == EINTR ? 0 : ready;
}

void close_fd(int *fd)
{
    int error = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = error;
}
