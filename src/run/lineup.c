#include "run/lineup.h"

#include "cli/signals.h"
#include "net/clock.h"

#include <stdlib.h>

/* Two round trips between continents. It is all that a dead sonded costs the others. */
#define CHECKING_TIME (600 * MILLISECOND)
#define RETRY (50 * MILLISECOND)

static int doubt_of(const struct place *place)
{
    return task_has_sonded(place->task) ? 0 : 1 + place->failed_last;
}

static int by_turn(const void *first, const void *second)
{
    const struct place *one = first;
    const struct place *other = second;
    if (one->task->weight != other->task->weight)
        return one->task->weight < other->task->weight ? -1 : 1;
    if (doubt_of(one) != doubt_of(other))
        return doubt_of(one) - doubt_of(other);
    if (one->task->order != other->task->order)
        return one->task->order < other->task->order ? -1 : 1;
    return (one->task > other->task) - (one->task < other->task);
}

void lineup_sort(struct lineup *lineup)
{
    qsort(lineup->places, lineup->count, sizeof *lineup->places, by_turn);
    for (size_t i = 0; i < lineup->count; i++)
        lineup->places[i].held_until = lineup->places[i].task->weight == WEIGHT_LIGHT ? 0 : NEVER;
}

struct place *lineup_take(struct lineup *lineup)
{
    size_t index = lineup->taken++;
    if (index >= lineup->count)
        return NULL;
    struct place *place = &lineup->places[index];
    if (place->held_until)
        place->held_until = clock_monotonic() + CHECKING_TIME;
    return place;
}

bool lineup_await(const struct lineup *lineup, struct place *place, struct failure *failure)
{
    if (place->task->weight != WEIGHT_BULK)
        return true;
    place->held_until = NEVER;
    for (const struct place *ahead = lineup->places; ahead != place; ahead++)
        while (ahead->held_until > clock_monotonic())
            if (!signals_pause_until(clock_monotonic() + RETRY, failure))
                return false;
    return true;
}

void lineup_leave(struct place *place)
{
    place->held_until = 0;
}
