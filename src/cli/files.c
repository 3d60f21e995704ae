#include "files.h"

#include "base/macros.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void take_back(int fd, size_t length)
{
    int error = errno;
    struct stat file;
    off_t end = lseek(fd, 0, SEEK_CUR);
    /* Only while those bytes are still the file's last. */
    if (length > 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size == end &&
        ftruncate(fd, end - (off_t)length) == 0)
        lseek(fd, 0, SEEK_END);
    errno = error;
}

bool file_write_whole(int fd, const char *text, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, text + done, length - done);
        if (written < 0) {
            take_back(fd, done);
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

void file_begin_turn(int fd)
{
    nanos give_up = clock_monotonic() + SECOND;
    while (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 && errno == EAGAIN &&
           clock_monotonic() < give_up)
        poll(NULL, 0, 2);
}

void file_end_turn(int fd)
{
    int error = errno;
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    errno = error;
}

bool file_is_replaceable(const char *path)
{
    /* These name a descriptor, whatever it leads to. */
    if (strncmp(path, "/dev/std", 8) == 0 || strstr(path, "/fd/") == path + strlen("/dev") ||
        strncmp(path, "/proc/", 6) == 0)
        return false;
    struct stat file;
    return stat(path, &file) == 0 ? S_ISREG(file.st_mode) : errno == ENOENT && *path;
}

static void resolve(const char *path, char real[PATH_MAX])
{
    if (!realpath(path, real))
        snprintf(real, PATH_MAX, "%s", path);
}

ssize_t file_peek(const char *path, char *start, size_t size)
{
    struct stat file;
    *start = '\0';
    if (!file_is_replaceable(path) || stat(path, &file) != 0 || file.st_size == 0)
        return 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : -1;
    ssize_t length = read(fd, start, size - 1);
    close_fd(&fd);
    start[MAX(length, 0)] = '\0';
    return length;
}

bool file_has_name(int fd, const char *path)
{
    struct stat held;
    struct stat named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

bool file_can_replace(const char *path)
{
    char real[PATH_MAX];
    resolve(path, real);
    return access(dirname(real), W_OK | X_OK) == 0;
}

static mode_t mode_for(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0)
        return file.st_mode & 0777;
    mode_t mask = umask(077);
    umask(mask);
    return 0666 & ~mask;
}

int file_replace_and_keep(const char *path, const char *text)
{
    char real[PATH_MAX];
    char draft[PATH_MAX + 8];
    resolve(path, real);
    /* The ending keeps a collector of *.prom from reading it. */
    snprintf(draft, sizeof draft, "%s.XXXXXX", real);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -1;
    bool replaced = fchmod(fd, mode_for(real)) == 0 && file_write_whole(fd, text, strlen(text)) &&
                    fsync(fd) == 0 && rename(draft, real) == 0;
    int error = errno;
    if (!replaced) {
        unlink(draft);
        close_fd(&fd);
    }
    errno = error;
    return fd;
}

bool file_replace(const char *path, const char *text)
{
    int fd = file_replace_and_keep(path, text);
    if (fd < 0)
        return false;
    close(fd);
    return true;
}

bool file_replace_ending(int fd, const char *ending, const char *text)
{
    off_t start = lseek(fd, -(off_t)strlen(ending), SEEK_END);
    if (start < 0)
        return false;
    if (file_write_whole(fd, text, strlen(text)))
        return true;
    int error = errno;
    if (lseek(fd, start, SEEK_SET) == start)
        file_write_whole(fd, ending, strlen(ending));
    errno = error;
    return false;
}
