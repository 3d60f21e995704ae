#include "history/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct input {
    int fd;
    bool is_utf16;
    iconv_t converter;
    char raw[1 << 16];
    size_t start, end; /* what is unused of `raw` */
};

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

static ssize_t fill(struct input *input)
{
    memmove(input->raw, input->raw + input->start, input->end - input->start);
    input->end -= input->start;
    input->start = 0;
    ssize_t length = read(input->fd, input->raw + input->end, sizeof input->raw - input->end);
    input->end += (size_t)MAX(length, 0);
    return length;
}

static ssize_t convert(struct input *input, char *to, size_t size)
{
    char *from = input->raw + input->start;
    size_t left = input->end - input->start;
    size_t room = size;
    if (!input->is_utf16) {
        memcpy(to, from, MIN(left, size));
        input->start += MIN(left, size);
        return (ssize_t)MIN(left, size);
    }
    bool is_bad =
        iconv(input->converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;
    input->start = input->end - left;
    return is_bad && room == size ? -1 : (ssize_t)(size - room);
}

static ssize_t read_input(void *cookie, char *to, size_t size)
{
    for (;;) {
        ssize_t length = convert(cookie, to, size);
        if (length != 0)
            return length;
        length = fill(cookie);
        if (length <= 0)
            return length;
    }
}

static int close_input(void *cookie)
{
    struct input *input = cookie;
    if (input->is_utf16)
        iconv_close(input->converter);
    if (input->fd > STDIN_FILENO)
        close(input->fd);
    free(input);
    return 0;
}

static bool starts_with(const struct input *input, const char *bytes)
{
    return input->end >= strlen(bytes) && memcmp(input->raw, bytes, strlen(bytes)) == 0;
}

static bool choose_encoding(struct input *input, const char *name, struct failure *failure)
{
    ssize_t length = input->fd < 0 ? -1 : 1;
    while (length > 0 && input->end < 4)
        length = fill(input);
    if (length < 0)
        return failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", name, strerror(errno));
    if (starts_with(input, "\x1f\x8b") || starts_with(input, "PK\3\4"))
        return failure_set(failure, CAUSE_INPUT,
                           "%s is compressed, or a workbook; unpack it, or save it as CSV", name);
    bool is_marked = starts_with(input, "\xff\xfe") || starts_with(input, "\xfe\xff");
    input->start = is_marked ? 2 : starts_with(input, "\xef\xbb\xbf") ? 3 : 0;
    if (!is_marked && (input->end < 2 || !input->raw[0] == !input->raw[1]))
        return true;
    bool is_big = !input->raw[0] || starts_with(input, "\xfe\xff");
    input->converter = iconv_open("UTF-8", is_big ? "UTF-16BE" : "UTF-16LE");
    input->is_utf16 = (intptr_t)input->converter != -1;
    return input->is_utf16 || failure_set_errno(failure, "cannot read %s, which is UTF-16", name);
}

FILE *input_open(const char *path, struct failure *failure)
{
    struct input *input = calloc(1, sizeof *input);
    if (!input) {
        failure_set_errno(failure, "cannot read %s", input_name(path));
        return NULL;
    }
    input->fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    FILE *file = NULL;
    if (choose_encoding(input, input_name(path), failure))
        file = fopencookie(input, "r",
                           (cookie_io_functions_t){.read = read_input, .close = close_input});
    if (!file) {
        failure_set_errno(failure, "cannot read %s", input_name(path));
        close_input(input);
    }
    return file;
}
