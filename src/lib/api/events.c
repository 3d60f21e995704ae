#include "api/events.h"

#include "net/thread.h"

bool events_open(struct events *events)
{
    *events = (struct events){.waiting = json_array(), .bell = bell_open()};
    pthread_mutex_init(&events->lock, NULL);
    return events->waiting && events->bell >= 0;
}

void events_close(struct events *events)
{
    json_decref(events->waiting);
    close_fd(&events->bell);
    pthread_mutex_destroy(&events->lock);
}

void events_put(struct events *events, sonde_event kind, json_t *body)
{
    pthread_mutex_lock(&events->lock);
    if (json_array_size(events->waiting) == EVENTS_KEPT)
        json_array_remove(events->waiting, 0);
    json_array_append_new(events->waiting, json_pack("[io]", (int)kind, body));
    bell_ring(events->bell);
    pthread_mutex_unlock(&events->lock);
}

void events_finish(struct events *events)
{
    pthread_mutex_lock(&events->lock);
    events->done = true;
    bell_ring(events->bell);
    pthread_mutex_unlock(&events->lock);
}

sonde_event events_take(struct events *events, json_t **body)
{
    pthread_mutex_lock(&events->lock);
    const json_t *first = json_array_get(events->waiting, 0);
    sonde_event kind = events->done ? SONDE_EVENT_DONE : SONDE_EVENT_NONE;
    *body = json_incref(json_array_get(first, 1));
    if (first) {
        kind = (sonde_event)json_integer_value(json_array_get(first, 0));
        json_array_remove(events->waiting, 0);
    } else {
        events->done = false;
    }
    if (!events->done && json_array_size(events->waiting) == 0)
        bell_clear(events->bell);
    pthread_mutex_unlock(&events->lock);
    return kind;
}
