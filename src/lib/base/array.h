/* Arrays that grow at their end, kept as a pointer and a count that both start as zero. */
#pragma once

#include <stdlib.h>
#include <string.h>

/* A new, zeroed last item; NULL, with nothing changed, if memory ran out. */
#define ARRAY_APPEND(items, count) array_append((void *)&(items), &(count), sizeof *(items))

/* The room doubles whenever the count is a power of two, so it need not be stored. */
static inline void *array_append(void *pointer, size_t *count, size_t size)
{
    char *items = NULL;
    memcpy(&items, pointer, sizeof items);
    if ((*count & (*count - 1)) == 0)
        items = reallocarray(items, *count ? 2 * *count : 1, size);
    if (!items)
        return NULL;
    memcpy(pointer, &items, sizeof items);
    return memset(items + (*count)++ * size, 0, size);
}
