#include "probes/udp/estimate/ledger.h"

#include "base/macros.h"

#include <stdlib.h>

enum { WORD_BITS = 64 };

bool ledger_init(struct ledger *ledger, size_t window)
{
    *ledger = (struct ledger){.word_count = window / WORD_BITS};
    ledger->words = calloc(ledger->word_count, sizeof *ledger->words);
    return ledger->words != NULL;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->words);
}

static uint64_t *word_of(const struct ledger *ledger, uint64_t sequence)
{
    return &ledger->words[sequence / WORD_BITS & (ledger->word_count - 1)];
}

static void add_missing(struct bursts *bursts, uint64_t count)
{
    bursts->count += count > 0 && bursts->current == 0;
    bursts->current += count;
    bursts->longest = MAX(bursts->longest, bursts->current);
}

static void add_word(struct bursts *bursts, uint64_t word, uint64_t bits)
{
    while (bits > 0) {
        uint64_t changes = word & 1 ? ~word : word;
        uint64_t run = changes ? MIN((uint64_t)__builtin_ctzll(changes), bits) : bits;
        if (word & 1)
            bursts->current = 0;
        else
            add_missing(bursts, run);
        word = run < WORD_BITS ? word >> run : 0;
        bits -= run;
    }
}

static void make_room(struct ledger *ledger, uint64_t sequence)
{
    uint64_t window = ledger->word_count * WORD_BITS;
    if (sequence < ledger->base + window)
        return;
    uint64_t base = (sequence / WORD_BITS + 1) * WORD_BITS - window;
    for (; ledger->base < MIN(base, ledger->next); ledger->base += WORD_BITS) {
        uint64_t *word = word_of(ledger, ledger->base);
        add_word(&ledger->settled, *word, WORD_BITS);
        *word = 0;
    }
    add_missing(&ledger->settled, base - ledger->base);
    ledger->base = base;
}

/* The first arrival with a higher number is the one that skipped this one. */
static uint64_t extent_of(const struct ledger *ledger, uint64_t sequence)
{
    uint64_t low = ledger->gap_count - MIN(ledger->gap_count, LEDGER_GAPS);
    uint64_t high = ledger->gap_count - 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (ledger->gaps[middle % LEDGER_GAPS].sequence > sequence)
            high = middle;
        else
            low = middle + 1;
    }
    return ledger->received - ledger->gaps[low % LEDGER_GAPS].position;
}

bool ledger_add(struct ledger *ledger, uint64_t sequence)
{
    if (sequence >= LEDGER_LIMIT)
        return false;
    if (sequence < ledger->base) {
        ledger->too_late++;
        return false;
    }
    make_room(ledger, sequence);
    uint64_t *word = word_of(ledger, sequence);
    uint64_t bit = UINT64_C(1) << sequence % WORD_BITS;
    if (*word & bit) {
        ledger->duplicated++;
        return false;
    }
    *word |= bit;
    if (sequence > ledger->next) {
        ledger->gaps[ledger->gap_count++ % LEDGER_GAPS] = (struct gap){sequence, ledger->received};
    } else if (sequence < ledger->next) {
        uint64_t extent = extent_of(ledger, sequence);
        ledger->extent = MAX(ledger->extent, extent);
        ledger->reordered++;
    }
    ledger->next = MAX(ledger->next, sequence + 1);
    ledger->received++;
    return true;
}

struct bursts ledger_bursts(const struct ledger *ledger, uint64_t sent)
{
    struct bursts bursts = ledger->settled;
    for (uint64_t first = ledger->base; first < ledger->next; first += WORD_BITS)
        add_word(&bursts, *word_of(ledger, first), MIN(ledger->next - first, WORD_BITS));
    add_missing(&bursts, sent - ledger->next);
    return bursts;
}
