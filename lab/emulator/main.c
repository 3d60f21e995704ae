/* lab-emulator: joins two network namespaces by a modelled path, until its stdin is closed. */
#include "base/macros.h"
#include "emulator/control.h"

#include <err.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: lab-emulator spin|sleep NAMESPACE DEVICE IPV4 NAMESPACE DEVICE IPV4";

static const nanos CONTROL_PERIOD = MILLISECOND;

/* A page fault while a train is coming in would show as a gap, so the heap is touched first. */
static void prefault_heap(void)
{
    const size_t size = (size_t)64 << 20;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    void *heap = malloc(size);
    if (heap)
        explicit_bzero(heap, size);
    free(heap);
}

static void sleep_until_needed(const struct lane lanes[LANES])
{
    struct pollfd inputs[] = {
        {.fd = lanes[FORWARD].halted ? -1 : lanes[FORWARD].from->tun, .events = POLLIN},
        {.fd = lanes[REVERSE].halted ? -1 : lanes[REVERSE].from->tun, .events = POLLIN},
        {.fd = STDIN_FILENO, .events = POLLIN},
    };
    nanos due = MIN(lane_next_due(&lanes[FORWARD]), lane_next_due(&lanes[REVERSE]));
    nanos wait = due - lane_now();
    struct timespec timeout = nanos_to_timespec(MAX(0, MIN(wait, SECOND)));
    ppoll(inputs, COUNT_OF(inputs), &timeout, NULL);
}

/* Deliveries come before each read, because their times are what the hosts measure. */
static bool move_packets(struct lane lanes[LANES])
{
    bool moved = false;
    for (int lane = 0; lane < LANES; lane++) {
        moved |= lane_deliver(&lanes[FORWARD]);
        moved |= lane_deliver(&lanes[REVERSE]);
        moved |= lane_admit(&lanes[lane]);
    }
    return moved;
}

static void run(struct lane lanes[LANES], bool spin)
{
    struct control control = {0};
    nanos control_due = 0;
    for (;;) {
        bool idle = !move_packets(lanes);
        if (idle && spin) {
            lane_prepare(&lanes[FORWARD]);
            lane_prepare(&lanes[REVERSE]);
        } else if (idle) {
            sleep_until_needed(lanes);
        }
        if (lane_now() >= control_due) {
            if (!control_serve(&control, lanes))
                return;
            control_due = lane_now() + CONTROL_PERIOD;
        }
    }
}

static void open_port(struct port *port, char **arguments)
{
    const char *failed = port_open(port, arguments[0], arguments[1], arguments[2]);
    if (failed)
        err(EXIT_FAILURE, "%s", failed);
}

int main(int argc, char **argv)
{
    if (argc != 8 || (strcmp(argv[1], "spin") != 0 && strcmp(argv[1], "sleep") != 0))
        errx(2, "%s", USAGE);
    bool spin = strcmp(argv[1], "spin") == 0;
    if (spin)
        prefault_heap();
    prctl(PR_SET_TIMERSLACK, 1UL);

    /* Static, so that packets still under way at the exit are not reported as leaks. */
    static struct lane lanes[LANES];
    static struct port near, far;
    open_port(&near, &argv[2]);
    open_port(&far, &argv[5]);
    lane_init(&lanes[FORWARD], &near, &far);
    lane_init(&lanes[REVERSE], &far, &near);
    run(lanes, spin);
    return EXIT_SUCCESS;
}
