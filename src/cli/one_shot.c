#include "one_shot.h"

#include "net/clock.h"
#include "net/thread.h"
#include "signals.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool read_byte(char *byte)
{
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                           {.fd = signals_fd(), .events = POLLIN}};
    poll_until(fds, COUNT_OF(fds), clock_monotonic() + ONE_SHOT_SILENCE);
    return fds[0].revents && !signals_caught() && read(STDIN_FILENO, byte, 1) == 1;
}

bool one_shot_take_key(sonde_server *server, struct failure *failure)
{
    char line[256] = "";
    for (size_t i = 0; i + 1 < sizeof line && read_byte(&line[i]) && line[i] != '\n'; i++)
        continue;
    bool is_added = sonde_server_add_key(server, line) == SONDE_OK;
    explicit_bzero(line, sizeof line);
    return is_added ||
           failure_set(failure, CAUSE_INPUT, "--one-shot needs a key as the first line of stdin");
}

void one_shot_serve(const sonde_server *server)
{
    if (dprintf(STDOUT_FILENO, ONE_SHOT_READY "%d\n", sonde_server_port(server)) < 0)
        return;
    for (char beat = 0; read_byte(&beat);)
        continue;
}
