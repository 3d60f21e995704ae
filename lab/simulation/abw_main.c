/* Prints sonde-abw's estimate against the truth, as CSV, for random members of families of paths.
 * Built with ABW_FITTING, it also takes other values for the estimator's fitted constants. */
#include "probes/abw/estimate/fitted.h"
#include "simulation/abw_families.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef ABW_FITTING
struct fitted fitted = {FITTED_CONSTANTS(FITTED_VALUE)};

static bool set_constant(const char *argument)
{
#define SET(name, value, families)                                                                 \
    if (strncmp(argument, #name "=", sizeof #name) == 0) {                                         \
        fitted.name = strtod(argument + sizeof #name, NULL);                                       \
        return true;                                                                               \
    }
    FITTED_CONSTANTS(SET)
    return false;
}
#else
static bool set_constant(const char *argument)
{
    (void)argument;
    return false;
}
#endif

static void print_run(const char *name, const struct abw_scenario *scenario, uint64_t seed)
{
    struct abw_outcome outcome = abw_simulate(scenario);
    const struct bandwidth *got = &outcome.bandwidth;
    printf("%s,%" PRIu64 ",%.0f,%.0f,%.0f,%.0f,%.0f,%.0f,%zu,%.3f,%.4f,%d,%d,%d,%d,%d,%d,%d\n",
           name, seed, outcome.true_capacity, outcome.true_available, got->capacity_bps,
           got->available_bps, got->low_bps, got->high_bps, outcome.bytes, outcome.seconds,
           outcome.longest_queue, got->batched, got->bucket_bytes > 0, got->variable_rate,
           got->limit, got->limit && got->unsaturated, got->settled, got->capacity_uncertain);
}

/* A path's spec gets quiet hosts with offload, and a recording starts elsewhere with each seed. */
static bool make_scenario(struct abw_scenario *scenario, const char *name, uint64_t seed)
{
    const struct abw_family *family = abw_family_find(name);
    if (family) {
        *scenario = abw_family_member(family, seed);
        return true;
    }
    *scenario = abw_family_member(abw_family_find("fast"), seed);
    if (path_spec_parse(&scenario->path, name))
        return false;
    scenario->path.seed = seed;
    for (size_t i = 0; i < scenario->path.hop_count; i++)
        scenario->path.hops[i].grants.recording_start += (nanos)seed * 3 * SECOND;
    return true;
}

static int usage(void)
{
    fputs("usage: lab-simulate-abw [FIRST-]LAST [FAMILY | PATH]...\nfamilies:", stderr);
    for (size_t i = 0; abw_family_at(i); i++)
        fprintf(stderr, " %s", abw_family_at(i)->name);
    fputs("\n", stderr);
    return 2;
}

static bool print_runs(const char *name, uint64_t first, uint64_t last)
{
    struct abw_scenario scenario;
    for (uint64_t seed = first; seed <= last; seed++) {
        if (!make_scenario(&scenario, name, seed))
            return false;
        print_run(name, &scenario, seed);
    }
    return true;
}

int main(int argc, char **argv)
{
    int next = 1;
    while (next < argc && set_constant(argv[next]))
        next++;
    if (next == argc)
        return usage();
    char *end = NULL;
    uint64_t first = 1;
    uint64_t last = strtoull(argv[next++], &end, 10);
    if (*end == '-') {
        first = last;
        last = strtoull(end + 1, &end, 10);
    }
    if (last < first || *end)
        return usage();

    puts("family,seed,true_capacity,true_available,capacity,available,low,high,bytes,seconds,queue,"
         "batched,shaper,variable_rate,host_limited,lower_bound,settled,capacity_uncertain");
    for (size_t i = 0; next == argc && abw_family_at(i); i++)
        print_runs(abw_family_at(i)->name, first, last);
    for (; next < argc; next++)
        if (!print_runs(argv[next], first, last))
            return usage();
    return 0;
}
