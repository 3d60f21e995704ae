/* Counting coalesced datagrams without copying their payloads, which a UDP socket cannot skip.
 *
 * A socket filter reads each datagram's sequence number. If a buffer is an unbroken
 * run, with consecutive numbers and one send time, the kernel keeps only its first header and one
 * more byte for each datagram. Any other buffer arrives whole. A trimmed buffer also takes next to
 * no room in the socket. */
#pragma once

#include "net/udp_batch.h"

/* The offsets are those of the low 32 bits of two big-endian fields in the header. */
struct udp_trim {
    size_t length, header_bytes;
    size_t sequence_at, time_at;
};

/* False, with the socket as it was, if the kernel refuses or the datagrams are short. */
bool udp_trim_attach(int fd, const struct udp_trim *trim);

/* How many datagrams a buffer from such a socket stands for; 0 if it is whole. A short stray can
 * look the same, but its `segment` is not the datagrams' length. */
size_t udp_trimmed_count(const struct udp_trim *trim, const struct udp_buffer *buffer);
