/* The plainest loop that sends packet trains with UDP_SEGMENT and takes them in with UDP_GRO. No
 * header is written or read, no send is timestamped, and the receiver sleeps through each train.
 *
 *     bench-train-loop receive ADDRESS PORT
 *     bench-train-loop send ADDRESS PORT [COUNT LENGTH BURST]...
 *
 * The receiver prints a line for each train: its payload bytes, how many of them came after the
 * first arrival, and the nanoseconds from the first arrival to the last.
 */
#include "base/macros.h"
#include "net/pace.h"
#include "net/receive.h"
#include "net/socket.h"
#include "net/udp_batch.h"

#include <netdb.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 64 << 20, NAP_MS = 2, LONGEST_TRAIN_MS = 30, PAUSE_MS = 60, IDLE_NAPS = 500 };

_Alignas(64) static char bytes[1 << 16];

static bool send_train(int fd, size_t count, size_t length, size_t burst)
{
    if (burst == 0 || length > sizeof bytes / burst ||
        !socket_set(fd, SOL_UDP, UDP_SEGMENT, burst > 1 ? (int)length : 0))
        return false;
    poll(NULL, 0, PAUSE_MS);
    pace_spin_until(clock_monotonic() + PACE_MARGIN);
    for (size_t sent = 0; sent < count; sent += burst)
        if (send(fd, bytes, MIN(burst, count - sent) * length, 0) < 0)
            return false;
    return true;
}

static bool send_trains(int fd, char **words, int count)
{
    memset(bytes, 1, sizeof bytes);
    for (int i = 0; i < count; i += 3)
        if (!send_train(fd, strtoul(words[i], NULL, 10), strtoul(words[i + 1], NULL, 10),
                        strtoul(words[i + 2], NULL, 10)))
            return false;
    return true;
}

static bool receive_trains(int fd)
{
    receive_ask_timestamps(fd);
    if (!udp_ask_coalescing(fd))
        return false;
    puts("ready");
    fflush(stdout);
    for (int naps = 0; naps < IDLE_NAPS; naps++) {
        struct arrival first;
        poll(NULL, 0, NAP_MS);
        if (!receive_datagram(fd, bytes, sizeof bytes, &first))
            continue;
        poll(NULL, 0, LONGEST_TRAIN_MS);
        size_t later = 0;
        nanos span = 0;
        for (struct arrival next; receive_datagram(fd, bytes, sizeof bytes, &next);) {
            later += next.length;
            span = next.time - first.time;
        }
        printf("%zu %zu %lld\n", first.length + later, later, (long long)span);
        naps = 0;
    }
    return true;
}

int main(int count, char **words)
{
    bool sends = count > 4 && count % 3 == 1 && strcmp(words[1], "send") == 0;
    bool receives = count == 4 && strcmp(words[1], "receive") == 0;
    struct addrinfo *found = NULL;
    if (!(sends || receives) ||
        getaddrinfo(words[2], words[3], &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found)) {
        fputs("Usage: bench-train-loop receive ADDRESS PORT\n"
              "       bench-train-loop send ADDRESS PORT [COUNT LENGTH BURST]...\n",
              stderr);
        return 2;
    }
    int fd = socket(found->ai_family, SOCK_DGRAM, 0);
    if (!socket_set(fd, SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES))
        socket_set(fd, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
    bool is_done =
        fd >= 0 && (sends ? connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
                                send_trains(fd, words + 4, count - 4)
                          : bind(fd, found->ai_addr, found->ai_addrlen) == 0 && receive_trains(fd));
    if (!is_done)
        perror("bench-train-loop");
    freeaddrinfo(found);
    return !is_done;
}
