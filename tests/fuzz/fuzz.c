#include "fuzz.h"

#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fuzz_fail(const char *file, int line, const char *condition, const char *text)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n%s\n", file, line, condition, text ? text : "");
    abort();
}

uint64_t feed_number(struct feed *feed, size_t width)
{
    struct feed bytes = feed_bytes(feed, width);
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | (i < bytes.size ? bytes.data[i] : 0);
    return value;
}

struct feed feed_bytes(struct feed *feed, size_t size)
{
    struct feed taken = {feed->data, MIN(size, feed->size)};
    feed->data += taken.size;
    feed->size -= taken.size;
    return taken;
}

struct feed feed_line(struct feed *feed)
{
    const uint8_t *end = memchr(feed->data, '\n', feed->size);
    struct feed line = feed_bytes(feed, end ? (size_t)(end - feed->data) : feed->size);
    feed_bytes(feed, 1);
    return line;
}

char *feed_text(struct feed feed)
{
    char *text = calloc(1, feed.size + 1);
    REQUIRE(text);
    return memcpy(text, feed.data, feed.size);
}

uint8_t *feed_copy(struct feed feed)
{
    uint8_t *copy = malloc(MAX(feed.size, 1));
    REQUIRE(copy);
    return memcpy(copy, feed.data, feed.size);
}

const char *feed_file(struct feed feed)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(ftruncate(fd, (off_t)feed.size) == 0);
    REQUIRE(pwrite(fd, feed.data, feed.size, 0) == (ssize_t)feed.size);
    return path;
}
