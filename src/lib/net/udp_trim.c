#include "net/udp_trim.h"

#include "base/macros.h"

#include <linux/filter.h>
#include <netinet/udp.h>
#include <sys/socket.h>

enum {
    /* The filter costs the same for any length, while the copy that it saves shrinks. */
    SHORTEST_DATAGRAM = 1024,
    LONGEST_RUN = UDP_LARGEST_PAYLOAD / SHORTEST_DATAGRAM,
    MOST_STEPS_EACH = 14,
};

/* The filter's scratch memory. */
enum { FIRST_SEQUENCE, FIRST_TIME };

#define KEEP_ALL UINT32_MAX

struct program {
    struct sock_filter steps[MOST_STEPS_EACH * LONGEST_RUN];
    unsigned short count;
};

static void add(struct program *program, uint16_t code, size_t operand)
{
    program->steps[program->count++] = (struct sock_filter)BPF_STMT(code, (uint32_t)operand);
}

/* A jump reaches only 255 steps, so each test has a return of its own. */
static void keep_all_unless(struct program *program, uint16_t test, size_t operand)
{
    program->steps[program->count++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | test, (uint32_t)operand, 1, 0);
    add(program, BPF_RET | BPF_K, KEEP_ALL);
}

/* The filter sees the UDP header too. */
static size_t start_of(const struct udp_trim *trim, size_t datagram)
{
    return sizeof(struct udphdr) + datagram * trim->length;
}

/* Classic BPF, which needs no privilege, has no loops. A load past the end would drop the buffer,
 * so the length is tested before each datagram. */
static void compile(struct program *program, const struct udp_trim *trim)
{
    add(program, BPF_LD | BPF_W | BPF_LEN, 0);
    keep_all_unless(program, BPF_JGE | BPF_K, start_of(trim, 2));
    add(program, BPF_LD | BPF_W | BPF_ABS, start_of(trim, 0) + trim->sequence_at);
    add(program, BPF_ST, FIRST_SEQUENCE);
    add(program, BPF_LD | BPF_W | BPF_ABS, start_of(trim, 0) + trim->time_at);
    add(program, BPF_ST, FIRST_TIME);
    for (size_t i = 1; i < UDP_LARGEST_PAYLOAD / trim->length; i++) {
        add(program, BPF_LD | BPF_W | BPF_ABS, start_of(trim, i) + trim->sequence_at);
        add(program, BPF_ALU | BPF_SUB | BPF_K, i);
        add(program, BPF_LDX | BPF_MEM, FIRST_SEQUENCE);
        keep_all_unless(program, BPF_JEQ | BPF_X, 0);
        add(program, BPF_LD | BPF_W | BPF_LEN, 0);
        size_t if_last = program->count;
        add(program, BPF_JMP | BPF_JEQ | BPF_K, start_of(trim, i + 1));
        /* Send times never fall as the numbers rise, so the last one speaks for those between. */
        add(program, BPF_LD | BPF_W | BPF_ABS, start_of(trim, i) + trim->time_at);
        add(program, BPF_LDX | BPF_MEM, FIRST_TIME);
        keep_all_unless(program, BPF_JEQ | BPF_X, 0);
        add(program, BPF_RET | BPF_K, start_of(trim, 0) + trim->header_bytes + i + 1);
        program->steps[if_last].jf = (uint8_t)(program->count - if_last - 1);
        keep_all_unless(program, BPF_JGE | BPF_K, start_of(trim, i + 2));
    }
    add(program, BPF_RET | BPF_K, KEEP_ALL);
}

bool udp_trim_attach(int fd, const struct udp_trim *trim)
{
    if (trim->length < SHORTEST_DATAGRAM)
        return false;
    struct program program = {0};
    compile(&program, trim);
    struct sock_fprog filter = {program.count, program.steps};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

size_t udp_trimmed_count(const struct udp_trim *trim, const struct udp_buffer *buffer)
{
    size_t count = buffer->length - MIN(buffer->length, trim->header_bytes);
    return count >= 2 && count <= UDP_LARGEST_PAYLOAD / trim->length ? count : 0;
}
