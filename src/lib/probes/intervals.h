/* A direction's "intervals", which stay within bounds however long the test is. */
#pragma once

#include "record/record.h"

enum { INTERVALS_KEPT = 1024 };

/* Starts zeroed. */
struct intervals {
    size_t doublings; /* a kept row stands for 2^doublings of those given */
    size_t in_last_row;
};

/* Extends `row` by the one that follows it. */
void intervals_join(json_t *row, const json_t *next);

/* Takes over `row`. When the array is full, neighbouring rows are joined in pairs. */
void intervals_add(struct intervals *intervals, json_t *figures, json_t *row);
