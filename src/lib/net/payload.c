#include "net/payload.h"

#include "base/macros.h"
#include "base/random.h"
#include "net/clock.h"
#include "net/socket.h"
#include "net/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

enum { FILE_BYTES = 2 << 20, BUFFER_BYTES = 128 << 10 };

static void fill(uint64_t *words, size_t bytes, struct random *random)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = random_next(random);
}

/* In one huge page the file is one fragment a packet, where small pages are sixteen, each with a
 * reference count that the two ends' processors fight over. Failing only costs that gain. */
static void make_contiguous(int file)
{
    const size_t room = 2 * (size_t)FILE_BYTES;
    char *area = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return;
    char *aligned = area + (-(uintptr_t)area & (FILE_BYTES - 1));
    if (mmap(aligned, FILE_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED)
        madvise(aligned, FILE_BYTES, MADV_COLLAPSE);
    munmap(area, room);
}

int payload_file_open(void)
{
    int file = memfd_create("sonde-payload", MFD_CLOEXEC);
    struct random random = {(uint64_t)clock_wall()};
    uint64_t block[2048];
    for (size_t done = 0; file >= 0 && done < FILE_BYTES; done += sizeof block) {
        fill(block, sizeof block, &random);
        if (write(file, block, sizeof block) != (ssize_t)sizeof block)
            close_fd(&file);
    }
    if (file >= 0)
        make_contiguous(file);
    return file;
}

static bool have_buffer(struct payload *payload)
{
    if (!payload->buffer && (payload->buffer = malloc(BUFFER_BYTES)))
        fill((uint64_t *)payload->buffer, BUFFER_BYTES, &(struct random){(uint64_t)clock_wall()});
    return payload->buffer;
}

/* As sandboxes and other kernels' emulations of Linux say it. */
static bool is_refusal(ssize_t result)
{
    return result < 0 &&
           (errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP || errno == EFAULT);
}

ssize_t payload_send(struct payload *payload, int fd, uint64_t position, size_t most)
{
    if (!payload->copies && payload->file >= 0) {
        off_t offset = (off_t)(position % FILE_BYTES);
        ssize_t sent =
            sendfile(fd, payload->file, &offset, MIN(most, (size_t)(FILE_BYTES - offset)));
        if (!is_refusal(sent))
            return sent;
    }
    payload->copies = true;
    if (!have_buffer(payload))
        return -1;
    size_t offset = position % BUFFER_BYTES;
    return send(fd, payload->buffer + offset, MIN(most, BUFFER_BYTES - offset), MSG_NOSIGNAL);
}

ssize_t payload_discard(struct payload *payload, int fd, size_t most)
{
    if (!payload->copies) {
        ssize_t received = socket_discard(fd, most);
        if (!is_refusal(received))
            return received;
    }
    payload->copies = true;
    return have_buffer(payload) ? recv(fd, payload->buffer, MIN(most, BUFFER_BYTES), 0) : -1;
}

void payload_free(struct payload *payload)
{
    free(payload->buffer);
    payload->buffer = NULL;
}
