#include "net/class_steering.h"

#include "net/socket.h"

#include <linux/filter.h>

bool class_steering_attach(int fd, const uint8_t *dscps, size_t count)
{
    /* The first 16 bits of either header hold the DSCP. */
    uint32_t shift = socket_get(fd, SOL_SOCKET, SO_DOMAIN) == AF_INET ? 2 : 6;
    struct sock_filter code[2 * DSCP_VALUES + 4] = {
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, (uint32_t)SKF_NET_OFF),
        BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, shift),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, DSCP_VALUES - 1),
    };
    unsigned short length = 3;
    for (uint32_t i = 0; i < MIN(count, DSCP_VALUES); i++) {
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, dscps[i], 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, i);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog program = {length, code};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program) == 0;
}
