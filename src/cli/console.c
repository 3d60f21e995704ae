#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sonde/sonde.h>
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

static void print_debug(void *context, sonde_debug_level level, const char *line)
{
    (void)context;
    fprintf(stderr, "debug: %s%s\n", level == SONDE_DEBUG_STEP ? "  " : "", line);
}

void console_show_debug(void)
{
    console_hide_progress();
    sonde_set_debug(SONDE_DEBUG_STEP, print_debug, NULL);
}
