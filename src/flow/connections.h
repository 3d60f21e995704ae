/* Packets, or an exporter's records, in; finished connections out. Pure: time is the input's. */
#pragma once

#include "flow/table.h"

/* One record of a flow export: one direction of a flow, for a stretch of time. */
struct piece {
    struct flow_key key; /* ends[0] sent it */
    nanos first, last;
    int64_t bytes, packets;
    int64_t reply_bytes, reply_packets; /* from exporters that count both ways */
    uint8_t flags;
    bool is_sampled;
};

struct connections {
    struct table captured, exported;
    nanos idle; /* a longer silence ends a connection */
    size_t spare_holes, spare_sendings;
    flow_sink *sink;
    void *context;
};

/* connections_free is safe after a failure. */
bool connections_init(struct connections *connections, size_t limit, nanos idle, flow_sink *sink,
                      void *context);

/* Hands over what is still open. */
void connections_flush(struct connections *connections);
void connections_free(struct connections *connections);

void connections_add_packet(struct connections *connections, const struct packet *packet);
void connections_add_piece(struct connections *connections, const struct piece *piece);
