#include "emulator/lane.h"
#include "support/suite.h"

#include <pthread.h>
#include <unistd.h>

struct sender {
    int fd;
    nanos sent_at;
};

static void *send_late(void *argument)
{
    struct sender *sender = argument;
    const unsigned char packet[50] = {[sizeof(struct virtio_net_hdr)] = 0x45};
    usleep(50000);
    sender->sent_at = lane_now();
    return write(sender->fd, packet, sizeof packet) < 0 ? NULL : sender;
}

/* A pipe that blocks stands for a stall between reading the clock and reading the packet. */
START_TEST(a_stall_delivers_no_packet_early)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const struct port from = {.tun = ends[0]}, to = {.tun = ends[1]};
    struct lane lane;
    lane_init(&lane, &from, &to);

    struct sender sender = {.fd = ends[1]};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, send_late, &sender), 0);
    ck_assert(lane_admit(&lane));
    pthread_join(thread, NULL);

    ck_assert_int_ge(lane_next_due(&lane), sender.sent_at - 10 * MICROSECOND);
    ck_assert(lane_deliver(&lane));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stall_delivers_no_packet_early);
}
