#include "signals.h"

#include "net/clock.h"
#include "net/thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

typedef void stop_function(void *context);

static volatile sig_atomic_t caught;
static stop_function *_Atomic stop_work;
static void *_Atomic stop_context;
static _Atomic int bell = -1;

static char last_words[128];
static _Atomic int last_status;

static void on_signal(int number)
{
    if (!caught)
        caught = number;
    bell_ring(bell);
    stop_function *stop = stop_work;
    if (stop)
        stop(stop_context);
}

void signals_catch(stop_function *stop, void *context)
{
    stop_work = NULL;
    stop_context = context;
    stop_work = stop;
    if (bell < 0)
        bell = bell_open();

    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        /* No SA_RESTART: a write to a stalled pipe has to end too. */
        struct sigaction action = {.sa_handler = on_signal};
        struct sigaction before;
        /* One that nohup or a shell set to be ignored stays so. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool signals_caught(void)
{
    return caught != 0;
}

int signals_fd(void)
{
    return bell;
}

static void on_alarm(int number)
{
    (void)number;
    /* The stalled pipe can be this one. */
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 1) {
        ssize_t ignored = write(STDERR_FILENO, last_words, strlen(last_words));
        (void)ignored;
    }
    _exit(last_status);
}

void signals_exit_after(nanos time, const char *tool, int status)
{
    snprintf(last_words, sizeof last_words, "%s: still blocked after --timeout; giving up\n", tool);
    last_status = status;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    struct itimerval timer = {.it_value = {time / SECOND, time % SECOND / MICROSECOND}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

void signals_reraise(void)
{
    if (!caught)
        return;
    signal(caught, SIG_DFL);
    raise(caught);
}

bool signals_pause_until(nanos time, struct failure *failure)
{
    while (!signals_caught() && clock_monotonic() < time)
        poll_until(&(struct pollfd){.fd = signals_fd(), .events = POLLIN}, 1, time);
    return !signals_caught() || failure_set(failure, CAUSE_CANCELLED, "cancelled before the start");
}
