/* Numbers that the kernel publishes as text. Nothing here changes a setting. */
#pragma once

#include <stddef.h>

/* Up to `most` numbers from the first line of a file, after any label. Returns how many. */
size_t read_numbers(const char *path, double *numbers, size_t most);

/* The number at `position`, from 0, of a setting such as "net.ipv4.tcp_rmem", in the caller's
 * network namespace; NAN if it cannot be read. */
double sysctl_number(const char *name, size_t position);

/* A setting's first line; "" if it cannot be read. */
void sysctl_text(const char *name, char *text, size_t size);
