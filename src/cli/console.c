#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SLOW_READER_MS = 250 };

static int progress_width;
static bool hides_progress;

void console_open(void)
{
    /* Read-only, so that writing to a closed output still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
}

void console_clear_progress(void)
{
    if (progress_width > 0)
        fprintf(stderr, "\r%*s\r", progress_width, "");
    progress_width = 0;
}

void console_hide_progress(void)
{
    hides_progress = true;
}

void console_progress(const char *line)
{
    struct winsize window;
    if (hides_progress || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    console_clear_progress();
    progress_width = fprintf(stderr, "%.*s", window.ws_col > 0 ? window.ws_col - 1 : 79, line);
}

void console_message(const char *tool, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    console_clear_progress();
    fprintf(stderr, "%s: %s\n", tool, message);
}

void console_log(const char *tool, const char *line)
{
    static unsigned long left_out;
    struct pollfd output = {STDERR_FILENO, POLLOUT, 0};
    int ready = 0;
    do {
        ready = poll(&output, 1, left_out ? 0 : SLOW_READER_MS);
    } while (ready < 0 && errno == EINTR);
    if (ready == 0) {
        left_out++;
        return;
    }
    if (left_out)
        console_message(tool, "the log was not being read: %lu left out", left_out);
    left_out = 0;
    console_message(tool, "%s", line);
}
