#include "simulation/on_off_sources.h"

enum { PACKET_BYTES = 1500, WARM_UP_CYCLES = 20 };

static double pareto(struct random *random, double mean)
{
    return mean / 3 / cbrt(pow(1 - random_uniform(random), 2));
}

static void skip_pauses(struct on_off_sources *sources, struct on_off_source *sender)
{
    double burst = sources->spec.burst_packets * sources->gap;
    while (sender->next > sender->burst_end) {
        double pause = pareto(&sources->random, burst / sources->spec.duty - burst);
        sender->next += pause;
        sender->burst_end += pause + pareto(&sources->random, burst);
    }
}

void sources_init(struct on_off_sources *sources, const struct sources_spec *spec, double mean_bps,
                  uint64_t seed)
{
    *sources = (struct on_off_sources){.spec = *spec, .random = {seed}};
    for (size_t i = 0; i < spec->count; i++) {
        sources->gap = 8 * PACKET_BYTES * spec->duty * (double)spec->count / mean_bps;
        double cycle = spec->burst_packets * sources->gap / spec->duty;
        double start = -cycle * (WARM_UP_CYCLES + random_uniform(&sources->random));
        sources->senders[i] = (struct on_off_source){start, start};
    }
}

void sources_feed(struct on_off_sources *sources, struct hop *hop, double time)
{
    while (sources->spec.count > 0) {
        struct on_off_source *first = sources->senders;
        for (size_t i = 1; i < sources->spec.count; i++)
            if (sources->senders[i].next < first->next)
                first = &sources->senders[i];
        if (first->next > time)
            return;
        hop_forward(hop, first->next, PACKET_BYTES);
        sources->bits += first->next >= 0 ? 8 * PACKET_BYTES : 0;
        first->next += sources->gap;
        skip_pauses(sources, first);
    }
}
