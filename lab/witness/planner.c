#include "witness/planner.h"

#include "base/macros.h"
#include "probes/abw/estimate/train_plan.h"
#include "probes/abw/rules.h"

#include <stdio.h>
#include <stdlib.h>

/* The least time from one send call to the next: 3 Gbit/s of single full packets. */
static const nanos SEND_COST = 4 * MICROSECOND;

struct planner {
    struct train_plan plan;
    struct train_samples samples;
    struct planned_packet packets[ROUND_MAX_PACKETS];
    struct packet_times times[ROUND_MAX_PACKETS];
    size_t count;
};

struct planner *planner_open(int64_t rtt, uint64_t seed)
{
    struct planner *planner = calloc(1, sizeof *planner);
    if (!planner)
        abort();
    const struct plan_limits limits = {
        .packet_size = PLAN_ETHERNET_PACKET, .start_small = true, .rtt = rtt};
    train_plan_init(&planner->plan, &limits, seed);
    return planner;
}

void planner_close(struct planner *planner)
{
    free(planner);
}

static void add_samples(struct planner *planner)
{
    for (size_t i = 0; i < planner->count; i++) {
        const struct planned_packet *packet = &planner->packets[i];
        planner->times[i].sent = packet->sent;
        planner->times[i].arrived = packet->arrived == PLANNER_LOST ? NO_TIME : packet->arrived;
    }
    samples_add(&planner->samples, &planner->plan.round, planner->times);
}

/* When packet `index` of a train leaves, from the train's first. */
static nanos offset_in_train(const struct train *train, size_t index)
{
    return (nanos)index * MAX(train->gap, SEND_COST);
}

static void list_packets(struct planner *planner)
{
    const struct train_round *round = &planner->plan.round;
    nanos start = 0;
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        start += train->pause;
        for (size_t k = 0; k < train->count; k++)
            planner->packets[planner->count++] =
                (struct planned_packet){.train = i,
                                        .size = train->size,
                                        .offset = start + offset_in_train(train, k),
                                        .arrived = PLANNER_LOST};
        start += offset_in_train(train, train->count - 1) + SEND_COST;
    }
}

size_t planner_next_round(struct planner *planner, struct planned_packet **packets)
{
    if (planner->count)
        add_samples(planner);
    planner->count = 0;
    if (train_plan_next(&planner->plan, &planner->samples))
        list_packets(planner);
    *packets = planner->packets;
    return planner->count;
}

void planner_print_result(const struct planner *planner, double seconds)
{
    const struct bandwidth *result = &planner->plan.analysis.bandwidth;
    json_t *record = json_object();
    json_put_number(record, "capacity_bps", result->capacity_bps);
    json_put_number(record, "available_bps", result->available_bps);
    json_put_number(record, "low_bps", result->low_bps);
    json_put_number(record, "high_bps", result->high_bps);
    json_put_number(record, "sent_bytes", (double)planner->samples.bytes);
    json_put_number(record, "duration_s", seconds);
    const struct abw_facts facts = {.result = result,
                                    .direction = FORWARD,
                                    .sender = "near",
                                    .receiver = "far",
                                    .packet_size = planner->samples.packet_size,
                                    .finished = true};
    diagnose_abw(record, &facts);
    json_dumpf(record, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(record);
}
