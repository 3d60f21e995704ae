/* Finds the packets of a capture file that an earlier file had too, in bounded memory. Files of the
 * same time may as well be of different links, so time alone does not decide. Pure. */
#pragma once

#include "flow/packet.h"

struct overlap_span {
    uint64_t owner; /* a hash of the file, the flow's direction and its point of capture */
    nanos first, last;
};

/* Starts zeroed, and then finds nothing, which is right for a single file. */
struct overlap {
    struct overlap_span *files; /* the last is being read */
    size_t file_count;
    struct overlap_span whole; /* of the earlier files */
    struct overlap_span *flows;
    uint8_t *seen; /* a bit for each packet, by hash */
};

/* Before each of several files. False if memory ran out. */
bool overlap_begin_file(struct overlap *overlap);

/* Remembers the packet if it is new. */
bool overlap_is_repeat(struct overlap *overlap, const struct packet *packet);

void overlap_free(struct overlap *overlap);
