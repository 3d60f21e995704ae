/* A hash table of flows with a limit, from which the longest untouched leave first. */
#pragma once

#include "flow/flow.h"

#include <sys/queue.h>

enum { KEY_WORDS = 8 };

enum lifetime { LIFE_LONG, LIFE_SHORT, LIFETIMES };

/* The first member of the owner's own struct. */
struct entry {
    struct flow flow;
    struct entry *next_in_bucket, **link_to_it;
    TAILQ_ENTRY(entry) by_age;
    uint64_t hash;
    nanos touched;
    enum lifetime lifetime;
};

struct table_plan {
    size_t limit, entry_size;
    nanos lifetimes[LIFETIMES];
    void (*retire)(void *context, struct entry *entry); /* just before it is freed */
    void *context;
};

struct table {
    struct table_plan plan;
    struct entry **buckets;
    size_t mask, count;
    TAILQ_HEAD(, entry) ages[LIFETIMES];
    uint64_t multipliers[KEY_WORDS]; /* random, so that no input can crowd one bucket */
    int64_t evicted;
    bool out_of_memory;
};

bool table_init(struct table *table, const struct table_plan *plan);

/* Retires everything. The table can be used again. */
void table_flush(struct table *table);

/* Only an empty table, or a zeroed one. */
void table_free(struct table *table);

/* The same for both directions of a key. `extra` is any further part of it. */
uint64_t table_hash(const struct table *table, const struct flow_key *key, uint32_t extra);

/* The entries with this hash, newest first: start with NULL. */
struct entry *table_next(const struct table *table, uint64_t hash, const struct entry *after);

/* A zeroed entry; evicts one if the table is full. NULL if memory ran out. */
struct entry *table_add(struct table *table, uint64_t hash, nanos now);

void table_touch(struct table *table, struct entry *entry, nanos now, enum lifetime lifetime);
void table_retire(struct table *table, struct entry *entry);

/* Retires what is further than its lifetime from `now`, either way: input can go back in time. */
void table_expire(struct table *table, nanos now);
