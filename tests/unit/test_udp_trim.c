#include "base/bytes.h"
#include "net/socket.h"
#include "net/thread.h"
#include "net/udp_trim.h"
#include "probes/udp/receiver.h"
#include "support/suite.h"

#include <netinet/udp.h>
#include <stdlib.h>

enum { HEADER = 8, LENGTH = 1472, MOST = UDP_LARGEST_PAYLOAD / LENGTH };

static const struct udp_trim trim = {LENGTH, HEADER, .sequence_at = 4, .time_at = 0};
static uint8_t bytes[UDP_LARGEST_PAYLOAD];
static int from, to;

static void open_pair(void)
{
    union address address = {.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    from = socket(AF_INET, SOCK_DGRAM, 0);
    to = socket(AF_INET, SOCK_DGRAM, 0);
    ck_assert(bind(to, &address.any, sizeof address.v4) == 0 && socket_local_address(to, &address));
    ck_assert(connect(from, &address.any, sizeof address.v4) == 0);
}

static void close_pair(void)
{
    close_fd(&from);
    close_fd(&to);
}

static void mark(size_t datagram, uint64_t sequence, uint64_t time)
{
    put_big_endian(bytes + datagram * LENGTH + trim.sequence_at, 4, sequence);
    put_big_endian(bytes + datagram * LENGTH + trim.time_at, 4, time);
}

static void mark_run(uint64_t first)
{
    for (size_t i = 0; i < MOST; i++)
        mark(i, first + i, 7);
}

static void send_burst(size_t length)
{
    ck_assert(socket_set(from, SOL_UDP, UDP_SEGMENT, LENGTH));
    ck_assert_int_eq(send(from, bytes, length, 0), (ssize_t)length);
}

/* Returns how many datagrams the buffer stands for, or 0 if it came whole. */
static size_t pass(size_t length)
{
    send_burst(length);
    ck_assert_int_eq(poll(&(struct pollfd){.fd = to, .events = POLLIN}, 1, 3000), 1);
    struct udp_reader *reader = udp_reader_new(HEADER, true);
    const struct udp_buffer *buffer = NULL;
    bool has_more = false;
    ck_assert_uint_eq(udp_read_batch(reader, to, 0, &buffer, &has_more), 1);
    size_t count = udp_trimmed_count(&trim, buffer);
    ck_assert_mem_eq(buffer->bytes, bytes, count ? HEADER : length);
    ck_assert_uint_eq(buffer->segment, LENGTH);
    ck_assert(count || buffer->length == length);
    free(reader);
    return count;
}

static void open_trimming_pair(void)
{
    open_pair();
    ck_assert(udp_ask_coalescing(to) && udp_trim_attach(to, &trim));
}

START_TEST(a_run_of_any_length_is_trimmed)
{
    open_trimming_pair();
    mark_run(UINT32_MAX - 10);
    ck_assert_uint_eq(pass(LENGTH), 0);
    for (size_t count = 2; count <= MOST; count++)
        ck_assert_uint_eq(pass(count * LENGTH), count);
    close_pair();
}

START_TEST(a_wrong_number_anywhere_keeps_the_buffer_whole)
{
    open_trimming_pair();
    for (size_t wrong = 0; wrong < MOST; wrong++) {
        mark_run(100);
        mark(wrong, 101 + wrong, 7);
        ck_assert_uint_eq(pass((size_t)MOST * LENGTH), 0);
    }
    close_pair();
}

START_TEST(two_bursts_or_a_short_datagram_keep_the_buffer_whole)
{
    open_trimming_pair();
    mark_run(0);
    ck_assert_uint_eq(pass(LENGTH + 1), 0);
    ck_assert_uint_eq(pass(3 * LENGTH + 1), 0);
    ck_assert_uint_eq(pass(MOST * LENGTH + 1), 0);
    mark(2, 2, 8);
    ck_assert_uint_eq(pass((size_t)3 * LENGTH), 0);
    close_pair();
}

static bool read_header(const void *context, const uint8_t *header, struct udp_mark *found)
{
    (void)context;
    found->sequence = get_big_endian(header + trim.sequence_at, 4);
    found->time = (nanos)get_big_endian(header + trim.time_at, 4);
    return true;
}

/* The second pass has no filter. */
START_TEST(the_counts_are_the_same_with_and_without_trimming)
{
    open_pair();
    struct udp_plan plan = {
        .codec = {HEADER, .read = read_header, .sequence_at = _i ? 0 : trim.sequence_at},
        .fds = {to},
        .streams = 1,
        .length = LENGTH,
        .offload = true};
    struct udp_receiver *receiver = udp_receiver_start(&plan, &(struct failure){0});
    /* 20 to 24 come late, 25 to 29 come twice, and 35 to 39 never. */
    static const uint64_t firsts[] = {0, 10, 25, 20, 40};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        mark_run(firsts[i]);
        if (i == 0) {
            mark(3, 4, 7);
            mark(4, 3, 7);
        }
        send_burst((size_t)10 * LENGTH);
    }
    for (int turn = 0; turn < 3000 && udp_receiver_stream(receiver, 0).expected < 50; turn++)
        poll(NULL, 0, 1);
    udp_receiver_stop(receiver);
    struct udp_figures figures = udp_receiver_figures(receiver, (uint64_t[]){50});
    ck_assert_uint_eq(figures.received, 45);
    ck_assert_uint_eq(figures.lost, 5);
    ck_assert_uint_eq(figures.duplicated, 5);
    ck_assert_uint_eq(figures.reordered, 6);
    ck_assert_uint_eq(udp_receiver_take_bytes(receiver), (uint64_t)50 * LENGTH);
    udp_receiver_free(receiver);
    close_pair();
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_run_of_any_length_is_trimmed);
    tcase_add_test(tests, a_wrong_number_anywhere_keeps_the_buffer_whole);
    tcase_add_test(tests, two_bursts_or_a_short_datagram_keep_the_buffer_whole);
    tcase_add_loop_test(tests, the_counts_are_the_same_with_and_without_trimming, 0, 2);
}
