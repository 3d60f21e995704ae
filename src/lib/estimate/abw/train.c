#include "estimate/abw/train.h"

#include "base/macros.h"

size_t round_packets(const struct round *round)
{
    size_t packets = 0;
    for (size_t i = 0; i < round->count; i++)
        packets += round->trains[i].count;
    return packets;
}

size_t round_bytes(const struct round *round)
{
    size_t bytes = 0;
    for (size_t i = 0; i < round->count; i++)
        bytes += round->trains[i].count * round->trains[i].size;
    return bytes;
}

nanos round_duration(const struct round *round)
{
    nanos duration = 0;
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        duration += train->pause + train->gap * (nanos)(train->count - 1);
    }
    return duration;
}

bool samples_have_room(const struct train_samples *samples, const struct round *round)
{
    return samples->train_count + round->count <= SAMPLES_MAX_TRAINS &&
           samples->packet_count + round_packets(round) <= SAMPLES_MAX_PACKETS;
}

void samples_add(struct train_samples *samples, const struct round *round,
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
            samples->arrived_count += packet.arrived != NO_TIME;
            samples->packets[samples->packet_count++] = packet;
        }
    }
}

size_t samples_packet_size(const struct train_samples *samples)
{
    size_t size = 0;
    for (size_t i = 0; i < samples->train_count; i++) {
        const struct packet_times *packets = &samples->packets[samples->first_packet[i]];
        for (size_t k = 0; k < samples->trains[i].count; k++)
            if (packets[k].arrived != NO_TIME)
                size = MAX(size, samples->trains[i].size);
    }
    return size;
}
