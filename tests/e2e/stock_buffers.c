/* For LD_PRELOAD: socket buffers as an unprivileged process gets them on an untuned host.
 * net.core.rmem_max belongs to the whole machine, so a test cannot lower it. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int STOCK_BYTES = 212992;

/* Under a name of its own, since the C library's declaration differs from one target to another. */
__attribute__((visibility("default"))) int stock_setsockopt(int fd, int level, int option,
                                                            const void *value,
                                                            socklen_t length) __asm__("setsockopt");

int stock_setsockopt(int fd, int level, int option, const void *value, socklen_t length)
{
    if (level == SOL_SOCKET && (option == SO_RCVBUFFORCE || option == SO_SNDBUFFORCE)) {
        errno = EPERM;
        return -1;
    }
    if (level == SOL_SOCKET && (option == SO_RCVBUF || option == SO_SNDBUF) &&
        *(const int *)value > STOCK_BYTES)
        value = &STOCK_BYTES;
    return (int)syscall(SYS_setsockopt, fd, level, option, value, length);
}
