/* sonde-abw's planner as a simulator sees it: lists of packets to send, and a result. Times are
 * nanoseconds, and sizes and rates count IP bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PLANNER_LOST = -1 };

struct planned_packet {
    size_t train; /* its number in the round */
    size_t size;
    int64_t offset;  /* when to send it, from the start of the round; these never fall */
    int64_t sent;    /* for the caller to fill in */
    int64_t arrived; /* likewise; it starts as PLANNER_LOST */
};

struct planner;

/* With sonde-abw's defaults on an Ethernet path. Aborts if memory runs out. */
struct planner *planner_open(int64_t rtt, uint64_t seed);
void planner_close(struct planner *planner);

/* Takes in the times of the last round's packets, and points `packets` at the next round's.
 * Returns their number, which is 0 at the end. */
size_t planner_next_round(struct planner *planner, struct planned_packet **packets);

/* Prints one line of JSON: the figures, the findings, and the `seconds` that the run took. */
void planner_print_result(const struct planner *planner, double seconds);

#ifdef __cplusplus
}
#endif
