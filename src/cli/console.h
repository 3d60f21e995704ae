/* Messages and progress, which go to stderr. */
#pragma once

/* Keeps sockets from taking the place of a standard stream that was closed. */
void console_open(void);

/* "tool: message", on a line of its own. */
void console_message(const char *tool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same for a server, which a stalled reader must not stop: lines that stderr does not take are
 * left out, and counted in the next that it does. For one thread at a time. */
void console_log(const char *tool, const char *line);

/* One line that the next replaces, and only on a terminal. */
void console_progress(const char *line);
void console_clear_progress(void);
void console_hide_progress(void);

/* Prints the library's debug lines from now on, in place of progress. */
void console_show_debug(void);
