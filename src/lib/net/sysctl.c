#include "net/sysctl.h"

#include "base/macros.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 256, PATH_BYTES = 128 };

static void read_line(const char *path, char *line, size_t size)
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, (int)size, file))
        line[0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (file)
        fclose(file);
}

static size_t parse_numbers(const char *line, double *numbers, size_t most)
{
    const char *next = line + strcspn(line, "-0123456789");
    size_t count = 0;
    for (char *end; count < most; next = end) {
        long long number = strtoll(next, &end, 10);
        if (end == next)
            break;
        numbers[count++] = (double)number;
    }
    return count;
}

size_t read_numbers(const char *path, double *numbers, size_t most)
{
    char line[LINE_BYTES];
    read_line(path, line, sizeof line);
    return parse_numbers(line, numbers, most);
}

void sysctl_text(const char *name, char *text, size_t size)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/sys/%s", name);
    for (char *dot = path; (dot = strchr(dot, '.'));)
        *dot = '/';
    read_line(path, text, size);
}

double sysctl_number(const char *name, size_t position)
{
    char line[LINE_BYTES];
    double numbers[4];
    sysctl_text(name, line, sizeof line);
    return position < parse_numbers(line, numbers, COUNT_OF(numbers)) ? numbers[position] : NAN;
}
