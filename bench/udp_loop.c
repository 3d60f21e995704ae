/* The plainest loop over UDP_SEGMENT and UDP_GRO: no header is written or read, and nothing is
 * timestamped. It shows what the kernel allows a tester that copies and waits for each buffer.
 *
 *     bench-udp-loop receive ADDRESS PORT                  prints the payload's bit/s
 *     bench-udp-loop send ADDRESS PORT LENGTH SECONDS
 */
#include "base/macros.h"
#include "net/clock.h"
#include "net/socket.h"
#include "net/udp_batch.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The buffers are those that sonde-udp asks for. */
enum { RECEIVE_BUFFER = 32 << 20, SEND_BUFFER = 1 << 20, MOST_SEGMENTS = 64 };
enum { FIRST_WAIT_MS = 5000, LAST_WAIT_MS = 200 };

_Alignas(64) static char bytes[1 << 16];

static bool send_for(int fd, size_t length, nanos time)
{
    socket_set(fd, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER);
    if (!socket_set(fd, SOL_UDP, UDP_SEGMENT, (int)length))
        return false;
    memset(bytes, 1, sizeof bytes);
    size_t burst = MIN(UDP_LARGEST_PAYLOAD / length, MOST_SEGMENTS) * length;
    for (nanos end = clock_monotonic() + time; clock_monotonic() < end;)
        if (send(fd, bytes, burst, 0) < 0)
            return false;
    return true;
}

static bool receive_all(int fd)
{
    socket_set(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER);
    if (!udp_ask_coalescing(fd))
        return false;
    puts("ready");
    fflush(stdout);
    double total = 0;
    nanos first = 0;
    nanos last = 0;
    struct pollfd waiting = {.fd = fd, .events = POLLIN};
    while (poll(&waiting, 1, first ? LAST_WAIT_MS : FIRST_WAIT_MS) > 0) {
        first = first ? first : clock_monotonic();
        for (ssize_t got; (got = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
            total += (double)got;
        last = clock_monotonic();
    }
    errno = ETIMEDOUT;
    return last > first && printf("%.0f\n", 8 * total / nanos_to_seconds(last - first)) > 0;
}

int main(int count, char **words)
{
    bool sends = count == 6 && strcmp(words[1], "send") == 0;
    bool receives = count == 4 && strcmp(words[1], "receive") == 0;
    size_t length = sends ? strtoul(words[4], NULL, 10) : 1;
    struct addrinfo *found = NULL;
    if (!(sends || receives) || length == 0 || length > UDP_LARGEST_PAYLOAD ||
        getaddrinfo(words[2], words[3], &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found)) {
        fputs("Usage: bench-udp-loop receive ADDRESS PORT | send ADDRESS PORT LENGTH SECONDS\n",
              stderr);
        return 2;
    }
    int fd = socket(found->ai_family, SOCK_DGRAM, 0);
    bool is_done =
        fd >= 0 && (sends ? connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
                                send_for(fd, length, nanos_from_seconds(strtod(words[5], NULL)))
                          : bind(fd, found->ai_addr, found->ai_addrlen) == 0 && receive_all(fd));
    if (!is_done)
        perror("bench-udp-loop");
    freeaddrinfo(found);
    return !is_done;
}
