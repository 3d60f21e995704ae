#include "flow/sequence.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

static int64_t position(const struct sequence_space *space, uint32_t sequence)
{
    return space->high + (int32_t)(sequence - (uint32_t)space->high);
}

static void anchor(struct sequence_space *space, uint32_t sequence)
{
    space->low = space->high = space->acknowledged = sequence;
    space->is_anchored = true;
}

void sequence_begin(struct sequence_space *space, uint32_t first)
{
    if (space->is_anchored)
        return;
    anchor(space, first);
    space->starts_at_syn = true;
}

static bool make_room(struct sequence_space *space, size_t *spare_holes)
{
    if (space->hole_count < space->hole_capacity)
        return true;
    uint32_t more = MAX(space->hole_capacity, 4);
    if (space->hole_capacity >= HOLES_PER_SPACE || more > *spare_holes)
        return false;
    struct hole *grown = reallocarray(space->holes, space->hole_capacity + more, sizeof *grown);
    if (!grown)
        return false;
    space->holes = grown;
    space->hole_capacity += more;
    *spare_holes -= more;
    return true;
}

static void insert_hole(struct sequence_space *space, uint32_t index, struct hole hole,
                        size_t *spare_holes)
{
    if (hole.from >= hole.to)
        return;
    if (!make_room(space, spare_holes)) {
        space->forgotten_to = space->forgotten_bytes ? MAX(space->forgotten_to, hole.to) : hole.to;
        space->forgotten_bytes += hole.to - hole.from;
        return;
    }
    struct hole *at = space->holes + index;
    memmove(at + 1, at, (space->hole_count++ - index) * sizeof *at);
    *at = hole;
}

/* Returns how many bytes of holes it covered. */
static int64_t fill(struct sequence_space *space, struct hole cover, size_t *spare_holes)
{
    int64_t filled = 0;
    for (uint32_t i = 0; i < space->hole_count && space->holes[i].from < cover.to; i++) {
        struct hole *hole = &space->holes[i];
        if (hole->to <= cover.from)
            continue;
        filled += MIN(hole->to, cover.to) - MAX(hole->from, cover.from);
        struct hole after = {cover.to, hole->to};
        if (hole->from < cover.from) {
            hole->to = cover.from;
            insert_hole(space, i + 1, after, spare_holes);
        } else if (after.from < after.to) {
            *hole = after;
        } else {
            memmove(hole, hole + 1, (--space->hole_count - i--) * sizeof *hole);
        }
    }
    return filled;
}

enum novelty sequence_add(struct sequence_space *space, uint32_t sequence, uint32_t length,
                          size_t *spare_holes)
{
    if (!space->is_anchored)
        anchor(space, sequence);
    int64_t from = position(space, sequence);
    int64_t to = from + length;
    if (from >= space->high) {
        if (from > space->high)
            insert_hole(space, space->hole_count, (struct hole){space->high, from}, spare_holes);
        space->high = to;
        return SEGMENT_NEW;
    }
    /* A capture that begins in mid-stream can see earlier bytes later. */
    if (from < space->low && !space->starts_at_syn) {
        insert_hole(space, 0, (struct hole){from, space->low}, spare_holes);
        space->low = from;
    }
    int64_t below_high = MIN(to, space->high) - from;
    space->high = MAX(space->high, to);
    return fill(space, (struct hole){from, to}, spare_holes) == below_high ? SEGMENT_LATE
                                                                           : SEGMENT_REPEATED;
}

bool sequence_acknowledge(struct sequence_space *space, uint32_t acknowledged)
{
    int64_t reached = MIN(position(space, acknowledged), space->high);
    if (!space->is_anchored || reached <= space->acknowledged)
        return false;
    space->acknowledged = reached;
    size_t none = 0;
    space->missed_bytes += fill(space, (struct hole){space->low, reached}, &none);
    if (reached >= space->forgotten_to)
        space->forgotten_bytes = 0;
    return true;
}

int64_t sequence_bytes(const struct sequence_space *space)
{
    int64_t bytes = space->high - space->low - space->forgotten_bytes;
    for (uint32_t i = 0; i < space->hole_count; i++)
        bytes -= space->holes[i].to - space->holes[i].from;
    return bytes;
}

void sequence_free(struct sequence_space *space, size_t *spare_holes)
{
    *spare_holes += space->hole_capacity;
    free(space->holes);
    *space = (struct sequence_space){0};
}
