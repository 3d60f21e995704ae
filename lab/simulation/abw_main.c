/* Prints sonde-abw's estimate against the truth, as CSV, for random members of a family of paths.
 */
#include "simulation/abw_families.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_run(const struct abw_family *family, uint64_t seed)
{
    struct abw_scenario scenario = abw_family_member(family, seed);
    struct abw_outcome outcome = abw_simulate(&scenario);
    const struct bandwidth *got = &outcome.bandwidth;
    printf("%s,%" PRIu64 ",%.0f,%.0f,%.0f,%.0f,%.0f,%.0f,%zu,%.3f,%d,%d,%d,%d,%d,%d\n",
           family->name, seed, path_capacity_bps(&scenario.path),
           path_available_bps(&scenario.path), got->capacity_bps, got->available_bps, got->low_bps,
           got->high_bps, outcome.bytes, outcome.seconds, got->batched, got->bucket_bytes > 0,
           got->host_limited, got->host_limited && got->unsaturated, got->settled,
           got->capacity_doubtful);
}

static int usage(void)
{
    fputs("usage: lab-simulate-abw SEEDS [FAMILY]...\nfamilies:", stderr);
    for (size_t i = 0; abw_family_at(i); i++)
        fprintf(stderr, " %s", abw_family_at(i)->name);
    fputs("\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    char *end = NULL;
    long seeds = argc > 1 ? strtol(argv[1], &end, 10) : 0;
    if (seeds <= 0 || *end)
        return usage();
    for (int i = 2; i < argc; i++)
        if (!abw_family_find(argv[i]))
            return usage();

    puts("family,seed,true_capacity,true_available,capacity,available,low,high,bytes,seconds,"
         "batched,shaper,host_limited,lower_bound,settled,capacity_uncertain");
    for (size_t i = 0; argc > 2 ? i + 2 < (size_t)argc : abw_family_at(i) != NULL; i++) {
        const struct abw_family *family =
            argc > 2 ? abw_family_find(argv[i + 2]) : abw_family_at(i);
        for (long seed = 1; seed <= seeds; seed++)
            print_run(family, (uint64_t)seed);
    }
    return 0;
}
