/* What one side of a TCP connection sent and had acknowledged, kept to look for a policer behind
 * the point of capture. Pure. */
#pragma once

#include "flow/packet.h"

struct sending {
    nanos time;
    uint32_t sequence; /* of the first byte, or the one acknowledged */
    uint32_t bytes;    /* 0 for an acknowledgement */
};

/* Starts zeroed. It holds the latest packets, until it is full and has losses to judge. */
struct sendings {
    struct sending *list;
    uint32_t count, capacity;
    uint32_t resent; /* packets in the list */
    uint32_t header_bytes;
    float policed_bps, policed_error, bucket_bytes; /* 0 unless a policer was found */
    bool is_judged;
};

/* `*spare` is the number of entries left, which all lists share. */
void sendings_add_data(struct sendings *sendings, const struct packet *packet, bool is_resent,
                       size_t *spare);

/* Only for one that acknowledges more than those before it. */
void sendings_add_acknowledgement(struct sendings *sendings, const struct packet *packet,
                                  size_t *spare);

/* Sets the verdict, and frees the list. Later packets are ignored. */
void sendings_judge(struct sendings *sendings, size_t *spare);
