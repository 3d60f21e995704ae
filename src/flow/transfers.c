#include "flow/transfers.h"

#include <string.h>

/* A connection a hundred times smaller is the tool's control channel, not one of its streams. One
 * as small as such channels are must be closer still, or it would join a stream that was starved.
 */
enum { SIZE_RATIO = 100, CHANNEL_BYTES = 8192, CHANNEL_SIZE_RATIO = 5 };

/* Bounds the work for each connection, whatever the input. */
enum { CANDIDATES = 64 };

#define END_SPREAD_MOST (60 * SECOND)

struct pending {
    struct entry entry;
    nanos latest_start;
};

static void retire(void *context, struct entry *entry)
{
    struct transfers *transfers = context;
    transfers->sink(transfers->context, &entry->flow);
}

bool transfers_init(struct transfers *transfers, size_t limit, nanos window, nanos patience,
                    flow_sink *sink, void *context)
{
    *transfers = (struct transfers){.window = window, .sink = sink, .context = context};
    nanos lifetime = patience + MAX(window, END_SPREAD_MOST);
    return table_init(&transfers->table,
                      &(struct table_plan){
                          limit, sizeof(struct pending), {lifetime, lifetime}, retire, transfers});
}

/* What the streams of one transfer share. */
static struct flow_key shared_key(const struct flow *flow)
{
    struct flow_key key = flow->key;
    key.ends[0].port = 0;
    return key;
}

static uint64_t hash_slot(const struct transfers *transfers, const struct flow *stream, int offset)
{
    struct flow_key key = shared_key(stream);
    return table_hash(&transfers->table, &key,
                      (uint32_t)(stream->first / transfers->window + offset));
}

static bool are_alike(int64_t bytes, int64_t other)
{
    int64_t least = MIN(bytes, other);
    return least >= MAX(bytes, other) / (least < CHANNEL_BYTES ? CHANNEL_SIZE_RATIO : SIZE_RATIO);
}

static bool belongs(const struct transfers *transfers, const struct pending *pending,
                    const struct flow *stream)
{
    const struct flow *transfer = &pending->entry.flow;
    struct flow_key ours = shared_key(transfer);
    struct flow_key its = shared_key(stream);
    if (memcmp(&ours, &its, sizeof ours) != 0 || transfer->origin != stream->origin)
        return false;
    nanos first = MIN(transfer->first, stream->first);
    if (MAX(pending->latest_start, stream->first) - first > transfers->window)
        return false;

    /* By the last bytes, since a connection can stay open long after its work. */
    nanos end = transfer->sides[flow_main_direction(transfer)].last;
    nanos stream_end = stream->sides[flow_main_direction(stream)].last;
    nanos tenth = MIN((MAX(end, stream_end) - first) / 10, END_SPREAD_MOST);
    return llabs(end - stream_end) <= MAX(transfers->window, tenth) &&
           are_alike(transfer->largest_stream_bytes, flow_bytes(stream));
}

static struct pending *find(const struct transfers *transfers, const struct flow *stream)
{
    for (int offset = -1; offset <= 1; offset++) {
        uint64_t hash = hash_slot(transfers, stream, offset);
        struct entry *entry = NULL;
        for (int i = 0; i < CANDIDATES && (entry = table_next(&transfers->table, hash, entry)); i++)
            if (belongs(transfers, (struct pending *)entry, stream))
                return (struct pending *)entry;
    }
    return NULL;
}

/* Streams may share one bucket, and then only all of them together show its rate. */
static void add_policer(struct flow_side *sum, const struct flow_side *more)
{
    bool are_policed = sum->policed_bps > 0 && more->policed_bps > 0;
    sum->policed_bps = are_policed ? sum->policed_bps + more->policed_bps : 0;
    sum->policed_error = MAX(sum->policed_error, more->policed_error);
    sum->bucket_bytes = are_policed ? sum->bucket_bytes + more->bucket_bytes : 0;
}

static void merge(struct flow *transfer, const struct flow *stream)
{
    for (int i = 0; i < DIRECTIONS; i++) {
        flow_side_add(&transfer->sides[i], &stream->sides[i]);
        add_policer(&transfer->sides[i], &stream->sides[i]);
    }
    transfer->key = shared_key(transfer);
    transfer->first = MIN(transfer->first, stream->first);
    transfer->last = MAX(transfer->last, stream->last);
    if (stream->handshake_rtt > 0 &&
        (transfer->handshake_rtt <= 0 || stream->handshake_rtt < transfer->handshake_rtt))
        transfer->handshake_rtt = stream->handshake_rtt;
    transfer->streams++;
    transfer->pieces += stream->pieces;
    transfer->is_sampled |= stream->is_sampled;
    transfer->was_evicted |= stream->was_evicted;
    transfer->was_exported_twice |= stream->was_exported_twice;
}

void transfers_add(struct transfers *transfers, const struct flow *stream)
{
    struct table *table = &transfers->table;
    /* Exported flows come far out of order, so their times say little about what is still to
     * come: they wait for as long as there is room. */
    if (stream->origin == FROM_CAPTURE || table->count >= table->plan.limit)
        table_expire(table, stream->last);
    struct pending *pending = find(transfers, stream);
    if (pending) {
        merge(&pending->entry.flow, stream);
    } else {
        pending = (struct pending *)table_add(table, hash_slot(transfers, stream, 0), stream->last);
        if (!pending)
            return;
        pending->entry.flow = *stream;
    }
    struct flow *transfer = &pending->entry.flow;
    transfer->largest_stream_bytes = MAX(transfer->largest_stream_bytes, flow_bytes(stream));
    pending->latest_start = MAX(pending->latest_start, stream->first);
    table_touch(table, &pending->entry, stream->last, LIFE_LONG);
}
