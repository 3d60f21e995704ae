#include "probes/abw/estimate/train.h"

#include "base/macros.h"

size_t burst_limit(size_t size)
{
    return MIN(BURST_MAX_PACKETS, BURST_MAX_BYTES / size);
}

size_t round_packets(const struct train_round *round)
{
    size_t packets = 0;
    for (size_t i = 0; i < round->count; i++)
        packets += round->trains[i].count;
    return packets;
}

size_t round_bytes(const struct train_round *round)
{
    size_t bytes = 0;
    for (size_t i = 0; i < round->count; i++)
        bytes += round->trains[i].count * round->trains[i].size;
    return bytes;
}

bool round_has_bursts(const struct train_round *round)
{
    for (size_t i = 0; i < round->count; i++)
        if (round->trains[i].burst > 1)
            return true;
    return false;
}

nanos round_duration(const struct train_round *round)
{
    nanos duration = 0;
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        duration += train->pause + train->gap * (nanos)(train->count - 1);
    }
    return duration;
}

bool samples_have_room(const struct train_samples *samples, const struct train_round *round)
{
    return samples->train_count + round->count <= SAMPLES_MAX_TRAINS &&
           samples->packet_count + round_packets(round) <= SAMPLES_MAX_PACKETS;
}

/* Twice what a single send takes: a path that is slower for each packet needs no bursts. */
#define SLOW_PACKET (20 * MICROSECOND)

/* A host that pauses holds up one burst, but not the last two, nor does it then lose the next. */
static bool holds_bursts(const struct train *train, const struct packet_times *packets)
{
    size_t burst = train->burst;
    size_t in_a_row = 0;
    for (size_t k = burst; burst > 1 && k + burst <= train->count; k += burst) {
        const struct packet_times *first = &packets[k];
        if (first[-1].arrived == NO_TIME || first[burst - 1].sent == NO_TIME)
            break;
        if (first->arrived == NO_TIME || first[burst - 1].arrived == NO_TIME)
            return in_a_row > 0 && !train->socket_dropped;
        nanos wait = first->arrived - first[-1].arrived;
        bool whole = first[burst - 1].arrived - first->arrived < wait / 4;
        bool held = wait - (first->sent - first[-1].sent) > SLOW_PACKET * (nanos)burst;
        in_a_row = whole && held ? in_a_row + 1 : 0;
    }
    return in_a_row >= 2;
}

/* A link drops packets singly, a policer spares the first bursts, and chance most of them. */
static bool drops_bursts(const struct train *train, const struct packet_times *packets)
{
    size_t bursts = train->burst > 1 && !train->socket_dropped ? train->count / train->burst : 0;
    size_t dropped = 0;
    for (size_t i = 0; i < bursts; i++) {
        bool any = false;
        for (size_t k = i * train->burst; k < (i + 1) * train->burst; k++)
            any |= packets[k].arrived != NO_TIME || packets[k].sent == NO_TIME;
        if (any && i == 0)
            return false;
        dropped += !any;
    }
    return dropped > 1 && 2 * dropped > bursts;
}

void samples_add(struct train_samples *samples, const struct train_round *round,
                 const struct packet_times *times)
{
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        samples->first_packet[samples->train_count] = samples->packet_count;
        samples->trains[samples->train_count++] = *train;
        samples->bytes += train->count * train->size;
        for (size_t k = 0; k < train->count; k++, times++) {
            struct packet_times packet = *times;
            if (packet.sent == NO_TIME)
                packet.arrived = NO_TIME;
            samples->packets[samples->packet_count++] = packet;
            if (packet.arrived == NO_TIME)
                continue;
            if (samples->arrived_count++ == 0)
                samples->origin = packet;
            samples->packet_size = MAX(samples->packet_size, train->size);
        }
        const struct packet_times *packets =
            &samples->packets[samples->packet_count - train->count];
        samples->bursts_held |= holds_bursts(train, packets) || drops_bursts(train, packets);
    }
}
