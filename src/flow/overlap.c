#include "flow/overlap.h"

#include "base/array.h"
#include "base/macros.h"

/* 12 MB and 16 MB. Past that, the oldest flows are forgotten, and the spans alone decide. */
enum { FLOWS = 1 << 19, FLOW_WAYS = 4, SEEN_BITS = 1 << 27 };

#define NO_SPAN ((struct overlap_span){0, INT64_MAX, INT64_MIN})

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t owner_of(const struct packet *packet, size_t file)
{
    uint32_t words[sizeof packet->key / sizeof(uint32_t)];
    memcpy(words, &packet->key, sizeof words);
    uint64_t hash = mix(mix(0, file + 1), packet->tap);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = mix(hash, words[i]);
    return hash;
}

/* The owner's own, or else the one to give up for it. */
static struct overlap_span *span_for(const struct overlap *overlap, uint64_t owner)
{
    struct overlap_span *ways = &overlap->flows[owner % FLOWS / FLOW_WAYS * FLOW_WAYS];
    struct overlap_span *oldest = ways;
    for (struct overlap_span *span = ways; span != ways + FLOW_WAYS; span++) {
        if (span->owner == owner)
            return span;
        oldest = span->last < oldest->last ? span : oldest;
    }
    return oldest;
}

static size_t bit_of(const struct packet *packet, uint64_t owner)
{
    return (size_t)(mix(mix(owner, packet->fingerprint), packet->payload_bytes) % SEEN_BITS);
}

static bool covers(const struct overlap_span *span, nanos time)
{
    return span->first <= time && time <= span->last;
}

/* To whole microseconds, which is all that a copy of the file may keep. */
static void widen(struct overlap_span *span, nanos time)
{
    time -= time % MICROSECOND;
    span->first = MIN(span->first, time);
    span->last = MAX(span->last, time + MICROSECOND - 1);
}

bool overlap_begin_file(struct overlap *overlap)
{
    if (overlap->file_count == 0) {
        overlap_free(overlap);
        overlap->whole = NO_SPAN;
        overlap->flows = calloc(FLOWS, sizeof *overlap->flows);
        overlap->seen = calloc(SEEN_BITS / 8, 1);
    } else {
        const struct overlap_span *done = &overlap->files[overlap->file_count - 1];
        overlap->whole.first = MIN(overlap->whole.first, done->first);
        overlap->whole.last = MAX(overlap->whole.last, done->last);
    }
    struct overlap_span *file =
        overlap->flows && overlap->seen ? ARRAY_APPEND(overlap->files, overlap->file_count) : NULL;
    if (file)
        *file = NO_SPAN;
    return file;
}

static bool file_has(const struct overlap *overlap, size_t file, const struct packet *packet)
{
    uint64_t owner = owner_of(packet, file);
    const struct overlap_span *span = span_for(overlap, owner);
    size_t bit = bit_of(packet, owner);
    return span->owner == owner && covers(span, packet->time) &&
           overlap->seen[bit / 8] >> bit % 8 & 1;
}

bool overlap_is_repeat(struct overlap *overlap, const struct packet *packet)
{
    if (overlap->file_count == 0)
        return false;
    size_t current = overlap->file_count - 1;
    for (size_t i = covers(&overlap->whole, packet->time) ? current : 0; i-- > 0;)
        if (covers(&overlap->files[i], packet->time) && file_has(overlap, i, packet))
            return true;
    uint64_t owner = owner_of(packet, current);
    struct overlap_span *span = span_for(overlap, owner);
    if (span->owner != owner)
        *span = NO_SPAN;
    span->owner = owner;
    widen(span, packet->time);
    widen(&overlap->files[current], packet->time);
    size_t bit = bit_of(packet, owner);
    overlap->seen[bit / 8] |= (uint8_t)(1U << bit % 8);
    return false;
}

void overlap_free(struct overlap *overlap)
{
    free(overlap->files);
    free(overlap->flows);
    free(overlap->seen);
    *overlap = (struct overlap){0};
}
