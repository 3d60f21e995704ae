#include "net/udp_batch.h"

#include "base/macros.h"
#include "net/socket.h"
#include "net/timestamp_clock.h"

#include <errno.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SEGMENTS = 64, /* that every kernel with UDP_SEGMENT takes */
    COALESCED_BYTES = 65536,
    /* More would only push the data out of the processor's cache. */
    LARGE_MESSAGES = 4,
};

/* A busy kernel can take this long from timestamping a datagram to queueing it on its socket. */
#define LONGEST_BACKLOG (100 * MILLISECOND)

struct control_space {
    _Alignas(
        struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct timespec)) + CMSG_SPACE(sizeof(int))];
};

struct udp_reader {
    size_t slots;
    struct timestamp_clock clock;
    struct mmsghdr messages[UDP_BATCH_MESSAGES];
    struct iovec parts[UDP_BATCH_MESSAGES];
    struct control_space controls[UDP_BATCH_MESSAGES];
    struct udp_buffer buffers[UDP_BATCH_MESSAGES];
    uint8_t bytes[];
};

static size_t segments_per_message(size_t length)
{
    return MIN(MOST_SEGMENTS, UDP_LARGEST_PAYLOAD / length);
}

size_t udp_batch_limit(size_t length)
{
    return LARGE_MESSAGES * segments_per_message(length);
}

static size_t send_messages(int fd, const uint8_t *bytes, size_t length, size_t count, size_t each)
{
    struct control_space space = {{0}};
    struct cmsghdr *control = (struct cmsghdr *)space.bytes;
    uint16_t segment = (uint16_t)length;
    *control = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof segment), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
    memcpy(CMSG_DATA(control), &segment, sizeof segment);

    struct mmsghdr messages[UDP_BATCH_MESSAGES];
    struct iovec parts[UDP_BATCH_MESSAGES];
    unsigned used = 0;
    for (size_t first = 0; first < count && used < UDP_BATCH_MESSAGES; first += each, used++) {
        parts[used] =
            (struct iovec){(void *)(bytes + first * length), MIN(each, count - first) * length};
        messages[used].msg_hdr =
            (struct msghdr){.msg_iov = &parts[used],
                            .msg_iovlen = 1,
                            .msg_control = each > 1 ? control : NULL,
                            .msg_controllen = each > 1 ? CMSG_SPACE(sizeof segment) : 0};
    }
    int sent = sendmmsg(fd, messages, used, MSG_DONTWAIT);
    return sent > 0 ? MIN((size_t)sent * each, count) : 0;
}

size_t udp_send_batch(int fd, const uint8_t *bytes, size_t length, size_t count, bool *segments)
{
    if (*segments && count > 1) {
        size_t sent = send_messages(fd, bytes, length, count, segments_per_message(length));
        /* The device lacks checksum offload, or the datagrams have to be fragmented. */
        if (sent || (errno != EIO && errno != EINVAL && errno != EMSGSIZE))
            return sent;
        *segments = false;
    }
    return send_messages(fd, bytes, length, count, 1);
}

bool udp_can_segment(int fd)
{
    return socket_get(fd, SOL_UDP, UDP_SEGMENT) >= 0;
}

bool udp_ask_coalescing(int fd)
{
    return socket_set(fd, SOL_UDP, UDP_GRO, 1);
}

struct udp_reader *udp_reader_new(size_t head_bytes, bool coalesced)
{
    size_t slots = coalesced ? LARGE_MESSAGES : UDP_BATCH_MESSAGES;
    size_t slot_bytes = coalesced ? COALESCED_BYTES : head_bytes;
    struct udp_reader *reader = calloc(1, sizeof *reader + slots * slot_bytes);
    if (!reader)
        return NULL;
    reader->slots = slots;
    timestamp_clock_init(&reader->clock);
    for (size_t i = 0; i < slots; i++) {
        reader->parts[i] = (struct iovec){reader->bytes + i * slot_bytes, slot_bytes};
        reader->messages[i].msg_hdr = (struct msghdr){.msg_iov = &reader->parts[i],
                                                      .msg_iovlen = 1,
                                                      .msg_control = &reader->controls[i],
                                                      .msg_controllen = sizeof *reader->controls};
    }
    return reader;
}

static struct udp_buffer take_buffer(struct udp_reader *reader, size_t slot, nanos earliest,
                                     nanos now)
{
    struct msghdr *message = &reader->messages[slot].msg_hdr;
    size_t length = reader->messages[slot].msg_len;
    struct udp_buffer buffer = {reader->parts[slot].iov_base, length, length, now};
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec timestamp;
            memcpy(&timestamp, CMSG_DATA(c), sizeof timestamp);
            if (!timestamp_clock_convert(&reader->clock, nanos_from_timespec(timestamp), earliest,
                                         now, &buffer.arrival))
                buffer.arrival = now;
        } else if (c->cmsg_level == SOL_UDP && c->cmsg_type == UDP_GRO) {
            int segment = 0;
            memcpy(&segment, CMSG_DATA(c), sizeof segment);
            buffer.segment = (size_t)segment;
            buffer.length = MIN(length, reader->parts[slot].iov_len);
        }
    }
    message->msg_controllen = sizeof *reader->controls;
    return buffer;
}

size_t udp_read_batch(struct udp_reader *reader, int fd, nanos read_until,
                      const struct udp_buffer **buffers, bool *has_more)
{
    int got =
        recvmmsg(fd, reader->messages, (unsigned)reader->slots, MSG_DONTWAIT | MSG_TRUNC, NULL);
    size_t count = got > 0 ? (size_t)got : 0;
    nanos now = timestamp_clock_follow(&reader->clock);
    for (size_t i = 0; i < count; i++)
        reader->buffers[i] = take_buffer(reader, i, read_until - LONGEST_BACKLOG, now);
    *buffers = reader->buffers;
    *has_more = count == reader->slots;
    return count;
}
