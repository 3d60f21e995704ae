/* Which bytes of one direction of a TCP connection have been seen. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HOLES_PER_SPACE = 1024 };

struct hole {
    int64_t from, to;
};

/* Starts zeroed. Positions are sequence numbers with their wraps counted. */
struct sequence_space {
    int64_t low, high;
    int64_t acknowledged;
    struct hole *holes; /* between `low` and `high`, in order */
    uint32_t hole_count, hole_capacity;
    int64_t forgotten_bytes, forgotten_to; /* holes that there was no room for */
    int64_t missed_bytes;                  /* never captured, but acknowledged */
    bool is_anchored;
    bool starts_at_syn;
};

enum novelty {
    SEGMENT_NEW,      /* beyond all that was seen */
    SEGMENT_LATE,     /* fills a hole: reordered, or lost before the point of capture and resent */
    SEGMENT_REPEATED, /* has bytes that were seen before */
};

/* `first` is the sequence number after the SYN's. */
void sequence_begin(struct sequence_space *space, uint32_t first);

/* `*spare_holes` is the memory left for holes, which all spaces share. */
enum novelty sequence_add(struct sequence_space *space, uint32_t sequence, uint32_t length,
                          size_t *spare_holes);

/* Returns whether it acknowledges any payload for the first time. */
bool sequence_acknowledge(struct sequence_space *space, uint32_t acknowledged);

/* Each byte once: those seen, and those in holes that the receiver has acknowledged. */
int64_t sequence_bytes(const struct sequence_space *space);

void sequence_free(struct sequence_space *space, size_t *spare_holes);
