#include "net/payload.h"

#include "base/macros.h"
#include "base/random.h"
#include "net/clock.h"
#include "net/socket.h"
#include "net/thread.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

enum {
    FILE_BYTES = 2 << 20,
    BUFFER_BYTES = 128 << 10,
    SPLICE_BYTES = 64 << 10,
    PACKET_BYTES = SPLICE_BYTES - 321, /* less the room that the kernel keeps for headers */
};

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

/* The kernel splices 64 KB at a time, a little more than the packet that it builds from whole
 * segments. A stream with no backlog sends the rest as a small packet that costs as much as a full
 * one, so each call here is one packet's worth, from the start of its own block of the file. */
static ssize_t send_whole_packets(int file, int fd, uint64_t position, size_t most)
{
    size_t mss = (size_t)MAX(1, socket_get(fd, IPPROTO_TCP, TCP_MAXSEG));
    size_t packet = MAX(1, PACKET_BYTES / mss) * mss, total = 0;
    for (uint64_t block = position / packet; total < MIN(most, FILE_BYTES); block++) {
        off_t offset = (off_t)(block * SPLICE_BYTES % FILE_BYTES);
        ssize_t sent = sendfile(fd, file, &offset, MIN(packet, most - total));
        if (sent <= 0)
            return total ? (ssize_t)total : sent;
        total += (size_t)sent;
        if ((size_t)sent < packet)
            break;
    }
    return (ssize_t)total;
}

static ssize_t send_file(const struct payload *payload, int fd, uint64_t position, size_t most)
{
    if (payload->one_stream && most >= SPLICE_BYTES)
        return send_whole_packets(payload->file, fd, position, most);
    off_t offset = (off_t)(position % FILE_BYTES);
    return sendfile(fd, payload->file, &offset, MIN(most, (size_t)(FILE_BYTES - offset)));
}

ssize_t payload_send(struct payload *payload, int fd, uint64_t position, size_t most)
{
    if (!payload->copies && payload->file >= 0) {
        ssize_t sent = send_file(payload, fd, position, most);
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
