#include "server/reflector.h"

#include "base/bytes.h"
#include "net/clock.h"
#include "net/receive.h"
#include "server/test.h"
#include "wire/datagram.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>

_Static_assert((int)DATAGRAM_HEADER_BYTES <= (int)DATAGRAM_PEEK_BYTES, "the header is read whole");

/* Ten times what a probe sends at its fastest. */
#define ECHO_GAP (100 * MICROSECOND)
#define ECHO_HEAD_START (100 * MILLISECOND)

static bool has_had_its_echoes(const struct test *test)
{
    nanos elapsed = clock_monotonic() - test->started_at;
    return test->allowance.limits.udp_bps > 0 &&
           test->echoes >= (uint64_t)((elapsed + ECHO_HEAD_START) / ECHO_GAP);
}

static void answer_echo(int fd, struct test *test, struct datagram datagram,
                        const struct arrival *arrival)
{
    uint8_t bytes[DATAGRAM_ECHO_BYTES];
    if (arrival->length < sizeof bytes || has_had_its_echoes(test))
        return;
    nanos held = clock_wall() - arrival->time;
    datagram.kind = DATAGRAM_ECHO_REPLY;
    datagram.time = arrival->time;
    datagram.tag = held >= 0 && held <= UINT32_MAX ? (uint32_t)held : 0;
    datagram_encode(bytes, &datagram);
    put_big_endian(bytes + DATAGRAM_HEADER_BYTES, 8, ++test->echoes);
    send_reply(fd, bytes, sizeof bytes, arrival, test_tos(test));
}

/* Known only to someone who receives at `from`. */
static uint64_t cookie_for(const struct server *server, uint64_t token, const union address *from)
{
    uint8_t input[16 + 2 + 8];
    memcpy(input, address_as_ipv6(from).s6_addr, 16);
    put_big_endian(input + 16, 2, (uint64_t)address_port(from));
    put_big_endian(input + 18, 8, token);
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, input, sizeof input, server->cookie_key.bytes);
    return get_big_endian(hash, sizeof hash);
}

static void answer_hello(struct port *port, int fd, struct test *test, struct datagram datagram,
                         const struct arrival *arrival)
{
    if (!mailbox_wants(&test->mailbox, LINK_UDP, datagram.stream))
        return;
    /* TCP has shown that the client receives at its own address. Any other, such as a second one
     * of its NAT, could be forged to aim the test at a third party. */
    uint64_t cookie = cookie_for(port->server, datagram.token, &arrival->from);
    if (address_same_host(&arrival->from, &test->client) || datagram.sequence == cookie) {
        int link = port_open_link(port, arrival);
        if (link >= 0)
            mailbox_put(&test->mailbox, LINK_UDP, datagram.stream, link);
        else if (errno == EMFILE || errno == ENFILE)
            mailbox_fail(&test->mailbox, errno);
        return;
    }
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    datagram.kind = DATAGRAM_CHALLENGE;
    datagram.sequence = cookie;
    datagram_encode(bytes, &datagram);
    send_reply(fd, bytes, sizeof bytes, arrival, test_tos(test));
}

void reflector_take(struct port *port, int fd, const uint8_t *bytes, const struct arrival *arrival)
{
    struct datagram datagram;
    struct test *test = datagram_decode(bytes, arrival->length, &datagram)
                            ? test_find(port->server, datagram.token)
                            : NULL;
    if (test && datagram.kind == DATAGRAM_ECHO)
        answer_echo(fd, test, datagram, arrival);
    else if (test && datagram.kind == DATAGRAM_HELLO)
        answer_hello(port, fd, test, datagram, arrival);
}
