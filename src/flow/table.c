#include "flow/table.h"

#include <sodium.h>
#include <string.h>

bool table_init(struct table *table, const struct table_plan *plan)
{
    size_t buckets = 16;
    while (buckets < plan->limit)
        buckets *= 2;
    *table = (struct table){
        .plan = *plan, .buckets = calloc(buckets, sizeof(struct entry *)), .mask = buckets - 1};
    for (int i = 0; i < LIFETIMES; i++)
        TAILQ_INIT(&table->ages[i]);
    randombytes_buf(table->multipliers, sizeof table->multipliers);
    return table->buckets != NULL;
}

void table_free(struct table *table)
{
    free(table->buckets);
    table->buckets = NULL;
}

/* Multilinear with random multipliers: SipHash would take a fifth of the whole run. */
static uint64_t hash_end(const uint64_t *multipliers, const struct endpoint *end, uint64_t shared)
{
    uint32_t words[4];
    memcpy(words, end->address, sizeof words);
    uint64_t sum = shared + multipliers[4] * end->port;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        sum += multipliers[i] * words[i];
    /* Not linear, or ends with equal sums would collide. */
    return (sum ^ sum >> 32) * (multipliers[0] | 1) >> 32;
}

uint64_t table_hash(const struct table *table, const struct flow_key *key, uint32_t extra)
{
    const uint64_t *by = table->multipliers;
    uint64_t shared = by[5] * key->place + by[6] * key->protocol + by[7] * extra;
    return hash_end(by, &key->ends[0], shared) + hash_end(by, &key->ends[1], shared);
}

struct entry *table_next(const struct table *table, uint64_t hash, const struct entry *after)
{
    struct entry *entry = after ? after->next_in_bucket : table->buckets[hash & table->mask];
    while (entry && entry->hash != hash)
        entry = entry->next_in_bucket;
    return entry;
}

void table_retire(struct table *table, struct entry *entry)
{
    *entry->link_to_it = entry->next_in_bucket;
    if (entry->next_in_bucket)
        entry->next_in_bucket->link_to_it = entry->link_to_it;
    TAILQ_REMOVE(&table->ages[entry->lifetime], entry, by_age);
    table->count--;
    table->plan.retire(table->plan.context, entry);
    free(entry);
}

/* One that has closed loses nothing by leaving early. */
static void make_room(struct table *table)
{
    struct entry *oldest = TAILQ_FIRST(&table->ages[LIFE_SHORT]);
    if (!oldest) {
        oldest = TAILQ_FIRST(&table->ages[LIFE_LONG]);
        oldest->flow.was_evicted = true;
        table->evicted++;
    }
    table_retire(table, oldest);
}

struct entry *table_add(struct table *table, uint64_t hash, nanos now)
{
    if (table->count >= table->plan.limit)
        make_room(table);
    struct entry *entry = calloc(1, table->plan.entry_size);
    if (!entry) {
        table->out_of_memory = true;
        return NULL;
    }
    struct entry **bucket = &table->buckets[hash & table->mask];
    entry->hash = hash;
    entry->touched = now;
    entry->next_in_bucket = *bucket;
    entry->link_to_it = bucket;
    if (*bucket)
        (*bucket)->link_to_it = &entry->next_in_bucket;
    *bucket = entry;
    TAILQ_INSERT_TAIL(&table->ages[LIFE_LONG], entry, by_age);
    table->count++;
    return entry;
}

void table_touch(struct table *table, struct entry *entry, nanos now, enum lifetime lifetime)
{
    TAILQ_REMOVE(&table->ages[entry->lifetime], entry, by_age);
    entry->touched = now;
    entry->lifetime = lifetime;
    TAILQ_INSERT_TAIL(&table->ages[lifetime], entry, by_age);
}

static void retire_beyond(struct table *table, enum lifetime lifetime, nanos now, nanos age)
{
    struct entry *next = TAILQ_FIRST(&table->ages[lifetime]);
    for (struct entry *oldest; (oldest = next) && llabs(now - oldest->touched) > age;) {
        next = TAILQ_NEXT(oldest, by_age);
        table_retire(table, oldest);
    }
}

void table_expire(struct table *table, nanos now)
{
    for (enum lifetime lifetime = LIFE_LONG; lifetime < LIFETIMES; lifetime++)
        retire_beyond(table, lifetime, now, table->plan.lifetimes[lifetime]);
}

void table_flush(struct table *table)
{
    retire_beyond(table, LIFE_SHORT, 0, -1);
    retire_beyond(table, LIFE_LONG, 0, -1);
}
