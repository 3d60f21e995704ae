/* Whose turn it is: round-robin by client address, so a host with many tests waiting delays any
 * other by one test. */
#pragma once

#include "net/address.h"

#include <stdint.h>
#include <sys/queue.h>

enum turn_state { TURN_NONE, TURN_WAITING, TURN_ACTIVE };

struct turn {
    TAILQ_ENTRY(turn) entry;
    enum turn_state state;
    union address client;
    uint64_t round;
    void *owner;
};

struct queue {
    TAILQ_HEAD(, turn) waiting; /* in the order of service */
    size_t waiting_count, active_count, concurrent;
    uint64_t round;
};

void queue_init(struct queue *queue, size_t concurrent);

/* How many would be left waiting if one more joined. */
size_t queue_length_after_join(const struct queue *queue);

void queue_join(struct queue *queue, struct turn *turn, const union address *client, void *owner);

/* Makes the first in line active, if there is room. */
struct turn *queue_admit(struct queue *queue);

/* In any state. */
void queue_leave(struct queue *queue, struct turn *turn);
