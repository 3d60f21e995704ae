#include "estimate/abw/trace.h"

struct trace_walk trace_walk(const struct train_samples *samples)
{
    struct trace_walk walk = {.samples = samples, .size = samples_packet_size(samples)};
    for (size_t i = 0; i < samples->packet_count; i++) {
        if (samples->packets[i].arrived != NO_TIME) {
            walk.origin = samples->packets[i];
            break;
        }
    }
    return walk;
}

/* Removes the packets that were overtaken. If the clock stepped back, those are all before it. */
static void drop_overtaken(struct trace *trace)
{
    size_t first = trace->count;
    double earliest = INFINITY;
    for (size_t i = trace->count; i-- > 0;) {
        if (trace->points[i].arrived <= earliest) {
            earliest = trace->points[i].arrived;
            trace->points[--first] = trace->points[i];
        }
    }
    trace->count -= first;
    for (size_t i = 0; i < trace->count; i++)
        trace->points[i] = trace->points[first + i];
}

static void read_train(const struct trace_walk *walk, size_t index, struct trace *trace)
{
    const struct packet_times *packets =
        &walk->samples->packets[walk->samples->first_packet[index]];
    trace->train = &walk->samples->trains[index];
    trace->count = 0;
    for (size_t k = 0; k < trace->train->count; k++) {
        if (packets[k].arrived == NO_TIME)
            continue;
        trace->points[trace->count++] = (struct point){
            .sent = nanos_to_seconds(packets[k].sent - walk->origin.sent),
            .arrived = nanos_to_seconds(packets[k].arrived - walk->origin.arrived),
            .position = k,
        };
    }
    trace->lost = trace->train->count - trace->count;
    drop_overtaken(trace);
}

bool trace_next(struct trace_walk *walk, struct trace *trace)
{
    while (walk->next < walk->samples->train_count) {
        read_train(walk, walk->next++, trace);
        if (trace->train->size == walk->size && trace->count >= 2)
            return true;
    }
    return false;
}
