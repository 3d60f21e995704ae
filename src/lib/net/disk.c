#include "net/disk.h"

#include "net/clock.h"
#include "net/cpu.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every test works in the same steps, so that its length does not change what a byte costs. */
enum { ALIGNMENT = 4096, BLOCK_BYTES = 2 << 20, BLOCKS = 3, COMMIT_BYTES = 16 << 20 };

struct block {
    char *data;
    size_t length, sent;
    bool is_full; /* it has passed from the side that fills it to the side that empties it */
};

struct disk {
    int fd;
    bool writes, is_running;
    uint64_t size, total_bytes;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct block blocks[BLOCKS];
    size_t at_socket; /* the block that disk_move is in */
    bool is_ending, is_halted, is_done;
    int error;

    /* The thread's own. */
    uint64_t offset, moved;
    nanos began, busy;
    struct disk_usage usage;
};

/* Takes over `fd`. */
static struct disk *disk_new(int fd, uint64_t size, bool writes)
{
    struct disk *disk = calloc(1, sizeof *disk);
    char *memory = disk ? aligned_alloc(ALIGNMENT, (size_t)BLOCKS * BLOCK_BYTES) : NULL;
    if (!memory) {
        free(disk);
        close_fd(&fd);
        return NULL;
    }
    *disk = (struct disk){fd, writes, .size = size, .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    /* Or the first reads would pay for the page faults, which shows in a short test. */
    explicit_bzero(memory, (size_t)BLOCKS * BLOCK_BYTES);
    for (size_t i = 0; i < BLOCKS; i++)
        disk->blocks[i].data = memory + i * BLOCK_BYTES;
    disk->usage.is_direct = fcntl(fd, F_SETFL, O_DIRECT) == 0;
    return disk;
}

struct disk *disk_open_source(const char *path, struct failure *failure)
{
    /* Opening a pipe must not wait for its writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        failure_set(failure, CAUSE_INPUT, "cannot read %s: %m", path);
        close_fd(&fd);
        return NULL;
    }
    off_t size = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ? lseek(fd, 0, SEEK_END) : -1;
    if (size <= 0) {
        failure_set(failure, CAUSE_INPUT, "%s is %s", path,
                    size ? "neither a regular file nor a block device" : "empty");
        close_fd(&fd);
        return NULL;
    }
    struct disk *disk = disk_new(fd, (uint64_t)size, false);
    if (!disk)
        failure_set_errno(failure, "cannot read %s", path);
    return disk;
}

struct disk *disk_open_scratch(const char *folder, uint64_t most_bytes)
{
    int fd = open(folder, O_TMPFILE | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) { /* as on NFS */
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/.sonde-XXXXXX", folder);
        fd = mkostemp(path, O_CLOEXEC);
        if (fd >= 0)
            unlink(path);
    }
    return fd < 0 ? NULL : disk_new(fd, MAX(most_bytes / BLOCK_BYTES, 1) * BLOCK_BYTES, true);
}

uint64_t disk_size(const struct disk *disk)
{
    return disk->size;
}

/* Some file systems take O_DIRECT, and then refuse the first call. */
static ssize_t transfer(struct disk *disk, char *data, size_t length, uint64_t offset)
{
    for (;;) {
        ssize_t moved = disk->writes ? pwrite(disk->fd, data, length, (off_t)offset)
                                     : pread(disk->fd, data, length, (off_t)offset);
        if (moved >= 0 || errno != EINVAL || !disk->usage.is_direct)
            return moved;
        disk->usage.is_direct = false;
        fcntl(disk->fd, F_SETFL, 0);
    }
}

static void drop_cache(const struct disk *disk, uint64_t offset, size_t length)
{
    if (!disk->usage.is_direct)
        posix_fadvise(disk->fd, (off_t)offset, (off_t)length, POSIX_FADV_DONTNEED);
}

static bool read_block(struct disk *disk, struct block *block)
{
    uint64_t left = disk->total_bytes ? disk->total_bytes - disk->moved : UINT64_MAX;
    size_t wanted = (size_t)MIN(MIN(left, disk->size - disk->offset), BLOCK_BYTES);
    drop_cache(disk, disk->offset, BLOCK_BYTES);
    for (block->length = block->sent = 0; block->length < wanted;) {
        ssize_t got = transfer(disk, block->data + block->length,
                               roundup(wanted, (size_t)ALIGNMENT) - block->length,
                               disk->offset + block->length);
        if (got == 0)
            errno = ENODATA; /* it has shrunk */
        if (got <= 0)
            return false;
        block->length += (size_t)got;
    }
    block->length = wanted;
    disk->offset = (disk->offset + wanted) % disk->size;
    disk->moved += wanted;
    return true;
}

static bool write_block(struct disk *disk, struct block *block)
{
    size_t padded = roundup(block->length, (size_t)ALIGNMENT);
    memset(block->data + block->length, 0, padded - block->length);
    for (size_t done = 0; done < padded;) {
        ssize_t put = transfer(disk, block->data + done, padded - done, disk->offset + done);
        if (put <= 0)
            return false;
        done += (size_t)put;
    }
    disk->offset = (disk->offset + BLOCK_BYTES) % disk->size;
    disk->moved += block->length;
    block->length = 0;
    return true;
}

/* Without the lock. Returns an errno, or 0. */
static int serve_block(struct disk *disk, struct block *block, bool is_last)
{
    nanos began = clock_monotonic();
    if (!(disk->writes ? write_block(disk, block) : read_block(disk, block)))
        return errno;
    bool commits = disk->writes && (is_last || disk->moved % COMMIT_BYTES == 0);
    if (commits && fdatasync(disk->fd) != 0)
        return errno;
    if (commits)
        drop_cache(disk, 0, 0);
    nanos now = clock_monotonic();
    disk->busy += now - began;
    if ((commits || !disk->writes) && disk->moved > disk->usage.bytes) {
        disk->usage.bytes = disk->moved;
        disk->usage.busy_s = nanos_to_seconds(disk->busy);
        disk->usage.span_s = nanos_to_seconds(now - disk->began);
    }
    return 0;
}

static void work(void *argument)
{
    struct disk *disk = argument;
    pthread_mutex_lock(&disk->lock);
    for (size_t at = 0; !disk->is_done; at = (at + 1) % BLOCKS) {
        struct block *block = &disk->blocks[at];
        while (block->is_full != disk->writes && !disk->is_ending && !disk->is_halted)
            pthread_cond_wait(&disk->changed, &disk->lock);
        if (disk->is_halted)
            break;
        bool is_last = disk->writes && !block->is_full;
        pthread_mutex_unlock(&disk->lock);
        int error = serve_block(disk, block, is_last);
        pthread_mutex_lock(&disk->lock);
        block->is_full = !disk->writes && !error;
        disk->error = error;
        disk->is_done = error || is_last || (!disk->writes && disk->moved == disk->total_bytes);
        pthread_cond_broadcast(&disk->changed);
    }
    pthread_mutex_unlock(&disk->lock);
    disk->usage.cpu_s = cpu_thread_times().running_s;
}

bool disk_start(struct disk *disk, uint64_t total_bytes)
{
    disk->total_bytes = total_bytes;
    disk->began = clock_monotonic();
    disk->is_running = thread_start(&disk->thread, work, disk);
    return disk->is_running;
}

static ssize_t move_block(struct disk *disk, struct block *block, int fd, size_t most)
{
    size_t *done = disk->writes ? &block->length : &block->sent;
    size_t end = disk->writes ? BLOCK_BYTES : block->length;
    size_t length = MIN(most, end - *done);
    ssize_t moved = disk->writes ? recv(fd, block->data + *done, length, 0)
                                 : send(fd, block->data + *done, length, MSG_NOSIGNAL);
    if (moved > 0 && (*done += (size_t)moved) == end) {
        block->is_full = disk->writes;
        disk->at_socket = (disk->at_socket + 1) % BLOCKS;
        pthread_cond_broadcast(&disk->changed);
    }
    return moved;
}

/* The lock is held over the socket's call, so that disk_commit misses no byte that has left it. */
ssize_t disk_move(struct disk *disk, int fd, size_t most)
{
    pthread_mutex_lock(&disk->lock);
    struct block *block = &disk->blocks[disk->at_socket];
    while (!disk->is_ending && !disk->is_halted && !disk->is_done && block->is_full == disk->writes)
        pthread_cond_wait(&disk->changed, &disk->lock);
    bool is_over =
        disk->is_ending || disk->is_halted || disk->error || block->is_full == disk->writes;
    ssize_t moved = is_over ? 0 : move_block(disk, block, fd, most);
    int error = errno;
    pthread_mutex_unlock(&disk->lock);
    errno = error;
    return moved;
}

bool disk_commit(struct disk *disk)
{
    pthread_mutex_lock(&disk->lock);
    disk->is_ending = true;
    bool is_done = disk->is_done;
    pthread_cond_broadcast(&disk->changed);
    pthread_mutex_unlock(&disk->lock);
    return is_done;
}

int disk_error(struct disk *disk)
{
    pthread_mutex_lock(&disk->lock);
    int error = disk->error;
    pthread_mutex_unlock(&disk->lock);
    return error;
}

void disk_halt(struct disk *disk)
{
    pthread_mutex_lock(&disk->lock);
    disk->is_halted = true;
    pthread_cond_broadcast(&disk->changed);
    pthread_mutex_unlock(&disk->lock);
    if (disk->is_running)
        pthread_join(disk->thread, NULL);
    disk->is_running = false;
}

struct disk_usage disk_usage(const struct disk *disk)
{
    return disk->usage;
}

void disk_close(struct disk *disk)
{
    if (!disk)
        return;
    disk_halt(disk);
    close_fd(&disk->fd);
    pthread_cond_destroy(&disk->changed);
    pthread_mutex_destroy(&disk->lock);
    free(disk->blocks[0].data);
    free(disk);
}
