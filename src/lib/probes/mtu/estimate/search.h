/* The search for the largest packet that crosses a path. It owns no clock and no socket.
 *
 * One answer proves a size, but silence proves little, since packets are also lost by chance. So
 * each round goes from large to small and ends with small witnesses, and a probe counts as lost
 * only when a later one of its round was answered. The search ends when a router has named the
 * size that passed, or one byte more has been lost MTU_STRIKES times over several rounds. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { MTU_WITNESS_BYTES = 96, MTU_STRIKES = 12, MTU_MOST_PROBES = 512 };

enum mtu_outcome { MTU_SEARCHING, MTU_FOUND, MTU_GAVE_UP };

struct mtu_probe {
    uint32_t size;
    uint16_t round;
    bool lost;
};

/* Sizes are those of IP packets. */
struct mtu_search {
    enum mtu_outcome outcome;
    size_t ceiling;  /* the interface's */
    size_t passes;   /* the largest that was answered, or 0 */
    size_t reported; /* the least believable limit that a router has named, or 0 */
    nanos due;       /* when to call mtu_search_next */
    size_t sent;
    nanos ration; /* the caller may set it: after a burst, the far host answers only this often */

    nanos rtt;
    unsigned caution;    /* rises with each missing witness, and slows the rounds down */
    unsigned unanswered; /* rounds in a row */
    bool witnessed, burst_spent;
    uint16_t rounds;
    size_t planned, first_witness;
    struct mtu_probe probes[MTU_MOST_PROBES];
};

void mtu_search_init(struct mtu_search *search, size_t ceiling, nanos rtt, nanos now);

/* The size to send now, as probe number `sent` - 1; or 0 if none is due. */
size_t mtu_search_next(struct mtu_search *search, nanos now);

/* Answers may come late, twice, or with a number that was never sent. */
void mtu_search_answer(struct mtu_search *search, uint64_t number, nanos now);

/* A router says that it forwards no more than `mtu`. Returns whether that is now `reported`. */
bool mtu_search_report(struct mtu_search *search, size_t mtu);
