#include "probes/trace/estimate/ration.h"

#include "base/macros.h"

#include <math.h>

enum {
    LINUX_BURST = 6, /* and then one a second */
    LEAST_RUNS = 5,
    /* The first probes are unevenly spaced, and the first runs show how full the bucket was. */
    UNEVEN_PROBES = 6,
    UNEVEN_RUNS = 2,
    STANDARD_ERRORS = 3,
};

/* The lengths of the runs of answers, or of misses. */
struct runs {
    unsigned count, shortest, longest;
};

static void add_run(struct runs *runs, unsigned length)
{
    runs->shortest = runs->count++ ? MIN(runs->shortest, length) : length;
    runs->longest = MAX(runs->longest, length);
}

/* Random loss gives runs of geometric lengths, which are far more varied. */
static bool are_even(const struct runs *runs)
{
    return runs->count >= LEAST_RUNS && runs->longest <= runs->shortest + 1 + runs->shortest / 4;
}

bool ration_fits_answers(const struct route_search *search, size_t hop)
{
    const struct route_hop *counts = &search->hops[hop];
    if (counts->received == 0 || counts->received + counts->untold >= counts->sent)
        return false;
    struct runs runs[2] = {0};
    const struct route_probe *first = NULL;
    const struct route_probe *last = NULL;
    unsigned length = 0;
    unsigned changes = 0;
    for (const struct route_probe *probe = search->probes; probe < search->probes + search->sent;
         probe++) {
        if (probe->hop != hop)
            continue;
        if (last && probe->answered != last->answered) {
            if (probe->attempt >= UNEVEN_PROBES && ++changes > UNEVEN_RUNS)
                add_run(&runs[last->answered], length);
            length = 0;
        }
        length++;
        first = first ? first : probe;
        last = probe;
    }
    double seconds = first ? nanos_to_seconds(last->sent_at - first->sent_at) : 0;
    bool outpaced = counts->sent > seconds + 1 || counts->sent <= LINUX_BURST;
    return (outpaced && counts->received <= LINUX_BURST + 1 + seconds) ||
           (are_even(&runs[false]) && are_even(&runs[true]));
}

bool loss_is_refuted(struct hop_count hop, struct hop_count later)
{
    if (hop.lost == 0 || later.lost == later.sent)
        return false;
    if (later.lost == 0 && 2 * later.sent >= hop.sent)
        return true;
    double pooled = (hop.lost + later.lost) / (hop.sent + later.sent);
    double error = sqrt(pooled * (1 - pooled) * (1 / hop.sent + 1 / later.sent));
    return hop.lost / hop.sent - later.lost / later.sent > STANDARD_ERRORS * error;
}
