/* Which of one stream's sequence numbers have arrived, in fixed memory. They start at 0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sequence numbers and counts stay below this, so that sums over all streams fit in 63 bits. */
#define LEDGER_LIMIT (UINT64_C(1) << 55)

enum { LEDGER_GAPS = 256 };

/* Runs of consecutive numbers that are missing. */
struct bursts {
    uint64_t count, longest;
    uint64_t current; /* the length of the one that is still open */
};

/* An arrival that skipped some numbers. */
struct gap {
    uint64_t sequence, position;
};

struct ledger {
    uint64_t next; /* one more than the highest that has arrived */
    uint64_t received, duplicated, reordered;
    uint64_t too_late; /* behind the window, where a duplicate looks the same: not received */
    uint64_t extent;   /* the most arrivals that overtook one datagram (RFC 4737, 4.2) */

    uint64_t *words; /* a ring of one bit for each number from `base` on */
    size_t word_count;
    uint64_t base;
    struct bursts settled;        /* below `base` */
    struct gap gaps[LEDGER_GAPS]; /* a ring of the latest; older ones can shorten `extent` */
    uint64_t gap_count;
};

/* `window` is a power of two, 128 or more. ledger_free is safe after a failure. */
bool ledger_init(struct ledger *ledger, size_t window);
void ledger_free(struct ledger *ledger);

/* Returns whether it counts as received. */
bool ledger_add(struct ledger *ledger, uint64_t sequence);

/* Among the first `sent` numbers, which is `next` or more. */
struct bursts ledger_bursts(const struct ledger *ledger, uint64_t sent);
