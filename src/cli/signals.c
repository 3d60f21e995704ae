#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

typedef void stop_function(void *context);

static volatile sig_atomic_t caught;
static stop_function *_Atomic stop_work;
static void *_Atomic stop_context;

static void on_signal(int number)
{
    if (!caught)
        caught = number;
    stop_function *stop = stop_work;
    if (stop)
        stop(stop_context);
}

void signals_catch(stop_function *stop, void *context)
{
    stop_work = NULL;
    stop_context = context;
    stop_work = stop;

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
}

bool signals_caught(void)
{
    return caught != 0;
}

void signals_reraise(void)
{
    if (!caught)
        return;
    signal(caught, SIG_DFL);
    raise(caught);
}
