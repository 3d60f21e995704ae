#include "server/queue.h"

#include "base/debug.h"
#include "base/macros.h"

void queue_init(struct queue *queue, size_t concurrent)
{
    *queue = (struct queue){.concurrent = concurrent};
    TAILQ_INIT(&queue->waiting);
}

size_t queue_length_after_join(const struct queue *queue)
{
    size_t all = queue->waiting_count + queue->active_count + 1;
    return all > queue->concurrent ? all - queue->concurrent : 0;
}

void queue_join(struct queue *queue, struct turn *turn, const union address *client, void *owner)
{
    uint64_t latest = queue->round;
    struct turn *other = NULL;
    TAILQ_FOREACH (other, &queue->waiting, entry)
        if (address_same_host(&other->client, client))
            latest = MAX(latest, other->round);
    *turn = (struct turn){
        .state = TURN_WAITING, .client = *client, .round = latest + 1, .owner = owner};
    queue->waiting_count++;

    TAILQ_FOREACH (other, &queue->waiting, entry)
        if (other->round > turn->round) {
            TAILQ_INSERT_BEFORE(other, turn, entry);
            return;
        }
    TAILQ_INSERT_TAIL(&queue->waiting, turn, entry);
}

struct turn *queue_admit(struct queue *queue)
{
    struct turn *first = TAILQ_FIRST(&queue->waiting);
    if (!first || queue->active_count >= queue->concurrent)
        return NULL;
    queue_leave(queue, first);
    first->state = TURN_ACTIVE;
    queue->active_count++;
    queue->round = first->round;
    DEBUG_STEP("server: %s takes its turn, with %zu of %zu places in use and %zu waiting",
               address_text(&first->client).text, queue->active_count, queue->concurrent,
               queue->waiting_count);
    return first;
}

void queue_leave(struct queue *queue, struct turn *turn)
{
    if (turn->state == TURN_WAITING) {
        TAILQ_REMOVE(&queue->waiting, turn, entry);
        queue->waiting_count--;
    } else if (turn->state == TURN_ACTIVE) {
        queue->active_count--;
    }
    turn->state = TURN_NONE;
}
