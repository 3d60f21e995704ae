#include "flow/connections.h"

#include "flow/sendings.h"
#include "flow/sequence.h"

#include <netinet/in.h>
#include <string.h>

/* After its close, for the last acknowledgements and retransmissions. */
#define CLOSED_LIFETIME (10 * SECOND)
/* A flow's next piece can come a whole active timeout later, and that is 30 minutes on some. */
#define EXPORT_LIFETIME (3600 * SECOND)
/* Two captures of one packet are closer than this; a retransmission is seldom as alike and as soon.
 */
#define TWICE_WITHIN (10 * MILLISECOND)
/* After this long without a datagram at its usual point of capture, a flow has changed its route.
 */
#define TAP_LIFETIME (250 * MILLISECOND)

enum { HOLES_IN_ALL = 1 << 20, SENDINGS_IN_ALL = 1 << 21, RECENT_PACKETS = 4 };

struct tcp_side {
    struct sequence_space space;
    struct sendings sendings;
    uint32_t recent[RECENT_PACKETS]; /* fingerprints */
    uint32_t tap;                    /* where its newest bytes were seen */
    nanos heard;
    uint32_t window_closed_at; /* what the receiver last acknowledged */
    uint32_t probe_at, probe_bytes;
    bool is_window_closed, has_finished;
};

struct tcp_state {
    struct tcp_side sides[DIRECTIONS];
    nanos syn_at;
    int opening_packets; /* exactly a SYN and its answer, or the handshake's time is ambiguous */
    bool was_reset;
};

struct captured {
    struct entry entry;
    struct tcp_state tcp;
};

struct exported {
    struct entry entry;
    struct flow_side latest[DIRECTIONS];
    bool has_finished[DIRECTIONS];
};

static void retire_captured(void *context, struct entry *entry)
{
    struct connections *connections = context;
    for (int i = 0; entry->flow.key.protocol == IPPROTO_TCP && i < DIRECTIONS; i++) {
        struct sequence_space *space = &((struct captured *)entry)->tcp.sides[i].space;
        entry->flow.sides[i].bytes = sequence_bytes(space);
        entry->flow.sides[i].missed_bytes = space->missed_bytes;
        sequence_free(space, &connections->spare_holes);
        struct sendings *sendings = &((struct captured *)entry)->tcp.sides[i].sendings;
        sendings_judge(sendings, &connections->spare_sendings);
        entry->flow.sides[i].policed_bps = sendings->policed_bps;
        entry->flow.sides[i].policed_error = sendings->policed_error;
        entry->flow.sides[i].bucket_bytes = sendings->bucket_bytes;
    }
    connections->sink(connections->context, &entry->flow);
}

static void retire_exported(void *context, struct entry *entry)
{
    struct connections *connections = context;
    connections->sink(connections->context, &entry->flow);
}

bool connections_init(struct connections *connections, size_t limit, nanos idle, flow_sink *sink,
                      void *context)
{
    *connections = (struct connections){.idle = idle,
                                        .spare_holes = HOLES_IN_ALL,
                                        .spare_sendings = SENDINGS_IN_ALL,
                                        .sink = sink,
                                        .context = context};
    struct table_plan captured = {limit,
                                  sizeof(struct captured),
                                  {idle, MIN(idle, CLOSED_LIFETIME)},
                                  retire_captured,
                                  connections};
    struct table_plan exported = {limit,
                                  sizeof(struct exported),
                                  {EXPORT_LIFETIME + idle, EXPORT_LIFETIME},
                                  retire_exported,
                                  connections};
    return table_init(&connections->captured, &captured) &&
           table_init(&connections->exported, &exported);
}

void connections_flush(struct connections *connections)
{
    table_flush(&connections->captured);
    table_flush(&connections->exported);
}

void connections_free(struct connections *connections)
{
    table_free(&connections->captured);
    table_free(&connections->exported);
}

static bool same_end(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && memcmp(a->address, b->address, sizeof a->address) == 0;
}

/* DIRECTIONS if the key is another connection's. */
static enum direction direction_in(const struct flow *flow, const struct flow_key *key)
{
    const struct endpoint *ends = flow->key.ends;
    if (flow->key.place != key->place || flow->key.protocol != key->protocol)
        return DIRECTIONS;
    if (same_end(&ends[0], &key->ends[0]) && same_end(&ends[1], &key->ends[1]))
        return FORWARD;
    return same_end(&ends[1], &key->ends[0]) && same_end(&ends[0], &key->ends[1]) ? REVERSE
                                                                                  : DIRECTIONS;
}

static struct entry *find(const struct table *table, uint64_t hash, const struct flow_key *key)
{
    struct entry *entry = table_next(table, hash, NULL);
    while (entry && direction_in(&entry->flow, key) == DIRECTIONS)
        entry = table_next(table, hash, entry);
    return entry;
}

/* Without a SYN to go by, the server is the end with the lower port. */
static struct entry *open_flow(struct table *table, uint64_t hash, struct flow flow, uint8_t flags)
{
    struct entry *entry = table_add(table, hash, flow.last);
    if (!entry)
        return NULL;
    flow.streams = 1;
    flow.saw_open = flags & FLAG_SYN;
    if (flow.saw_open ? flags & FLAG_ACK : flow.key.ends[0].port < flow.key.ends[1].port)
        flow_turn(&flow);
    entry->flow = flow;
    return entry;
}

/* ---- Packets ---- */

static bool reuses_ports(const struct captured *connection, const struct packet *packet)
{
    if ((packet->flags & (FLAG_SYN | FLAG_ACK)) != FLAG_SYN)
        return false;
    const struct sequence_space *space =
        &connection->tcp.sides[direction_in(&connection->entry.flow, &packet->key)].space;
    return space->is_anchored && (uint32_t)space->low != packet->sequence + 1;
}

static bool was_just_seen(struct tcp_side *side, const struct packet *packet)
{
    bool is_soon = llabs(packet->time - side->heard) < TWICE_WITHIN;
    side->heard = packet->time;
    for (size_t i = 0; is_soon && i < RECENT_PACKETS; i++)
        if (side->recent[i] == packet->fingerprint)
            return true;
    memmove(side->recent + 1, side->recent, sizeof side->recent - sizeof *side->recent);
    side->recent[0] = packet->fingerprint;
    return false;
}

/* From the SYN to the initiator's acknowledgement is one round trip, wherever it is captured. */
static void follow_handshake(struct captured *connection, const struct packet *packet,
                             enum direction direction)
{
    struct tcp_state *tcp = &connection->tcp;
    if (packet->flags & FLAG_SYN) {
        sequence_begin(&tcp->sides[direction].space, packet->sequence + 1);
        if (tcp->opening_packets++ == 0 && !(packet->flags & FLAG_ACK))
            tcp->syn_at = packet->time;
    } else if (direction == FORWARD && tcp->syn_at) {
        if (tcp->opening_packets == 2 && tcp->sides[REVERSE].space.starts_at_syn)
            connection->entry.flow.handshake_rtt = MAX(packet->time - tcp->syn_at, 0);
        tcp->syn_at = 0;
    }
}

/* What is sent into a closed window is a probe. The receiver may drop it by right, so sending it
 * again, as a probe or once the window opens, says nothing of loss. Returns how many bytes at the
 * segment's start are those of the last probe. */
static uint32_t follow_probes(struct tcp_side *side, uint32_t sequence, uint32_t length)
{
    uint32_t probed = sequence == side->probe_at ? MIN(side->probe_bytes, length) : 0;
    bool is_probe = side->is_window_closed && sequence == side->window_closed_at;
    side->probe_at = sequence;
    side->probe_bytes = is_probe ? length : 0;
    return probed;
}

static void count_payload(struct connections *connections, struct tcp_side *side,
                          struct flow_side *counts, const struct packet *packet)
{
    uint32_t sequence = packet->sequence + (packet->flags & FLAG_SYN ? 1 : 0);
    bool is_keepalive = packet->payload_bytes == 1 && side->space.is_anchored &&
                        sequence + 1 == (uint32_t)side->space.high &&
                        side->space.acknowledged == side->space.high;
    if (is_keepalive)
        return;
    uint32_t probed = follow_probes(side, sequence, packet->payload_bytes);
    if (probed == packet->payload_bytes)
        return;
    enum novelty novelty = sequence_add(&side->space, sequence + probed,
                                        packet->payload_bytes - probed, &connections->spare_holes);
    if (novelty == SEGMENT_REPEATED && packet->tap != side->tap) {
        counts->duplicates++;
        counts->packets--;
        return;
    }
    sendings_add_data(&side->sendings, packet, novelty == SEGMENT_REPEATED,
                      &connections->spare_sendings);
    if (novelty == SEGMENT_REPEATED) {
        counts->retransmits++;
    } else {
        counts->reordered += novelty == SEGMENT_LATE;
        side->tap = packet->tap;
        /* A mark that it has carried bytes: the sequence space has the count. */
        flow_side_add(counts, &(struct flow_side){1, .first = packet->time, .last = packet->time});
    }
}

static void follow_tcp(struct connections *connections, struct captured *connection,
                       const struct packet *packet, enum direction direction)
{
    struct tcp_side *side = &connection->tcp.sides[direction];
    struct flow_side *counts = connection->entry.flow.sides;
    if (was_just_seen(side, packet)) {
        counts[direction].duplicates++;
        return;
    }
    counts[direction].packets++;
    connection->tcp.was_reset |= (packet->flags & FLAG_RST) != 0;
    if (packet->flags & FLAG_RST)
        return;
    side->has_finished |= (packet->flags & FLAG_FIN) != 0;
    follow_handshake(connection, packet, direction);
    if (packet->payload_bytes > 0)
        count_payload(connections, side, &counts[direction], packet);

    /* Near the sender, bytes have not been delivered until they are acknowledged. */
    enum direction other = direction == FORWARD ? REVERSE : FORWARD;
    connection->tcp.sides[other].is_window_closed =
        packet->flags & FLAG_ACK && packet->has_zero_window;
    connection->tcp.sides[other].window_closed_at = packet->acknowledged;
    if (packet->flags & FLAG_ACK &&
        sequence_acknowledge(&connection->tcp.sides[other].space, packet->acknowledged)) {
        counts[other].last = MAX(counts[other].last, packet->time);
        sendings_add_acknowledgement(&connection->tcp.sides[other].sendings, packet,
                                     &connections->spare_sendings);
    }
}

/* UDP has no sequence numbers, so a flow counts at one point of capture only. A copy at that same
 * point has the IPv4 id of its original, which says something only of a sender that varies it. */
static bool is_udp_copy(struct tcp_side *side, const struct packet *packet)
{
    if (packet->tap != side->tap && side->heard && llabs(packet->time - side->heard) < TAP_LIFETIME)
        return true;
    side->tap = packet->tap;
    bool ids_vary = side->recent[1] != 0 && side->recent[1] != side->recent[0];
    return was_just_seen(side, packet) && ids_vary;
}

void connections_add_packet(struct connections *connections, const struct packet *packet)
{
    struct table *table = &connections->captured;
    nanos now = packet->time;
    table_expire(table, now);
    uint64_t hash = table_hash(table, &packet->key, 0);
    struct entry *entry = find(table, hash, &packet->key);
    if (entry && reuses_ports((struct captured *)entry, packet)) {
        table_retire(table, entry);
        entry = NULL;
    }
    if (!entry)
        entry = open_flow(table, hash, (struct flow){packet->key, .first = now, .last = now},
                          packet->flags);
    if (!entry)
        return;

    struct flow *flow = &entry->flow;
    struct tcp_state *tcp = &((struct captured *)entry)->tcp;
    enum direction direction = direction_in(flow, &packet->key);
    flow->first = MIN(flow->first, now);
    flow->last = MAX(flow->last, now);
    if (packet->key.protocol == IPPROTO_TCP)
        follow_tcp(connections, (struct captured *)entry, packet, direction);
    else if (is_udp_copy(&tcp->sides[direction], packet))
        flow->sides[direction].duplicates++;
    else
        flow_side_add(&flow->sides[direction],
                      &(struct flow_side){packet->payload_bytes, 1, .first = now, .last = now});
    bool has_closed =
        tcp->was_reset || (tcp->sides[FORWARD].has_finished && tcp->sides[REVERSE].has_finished);
    table_touch(table, entry, now, has_closed ? LIFE_SHORT : LIFE_LONG);
}

/* ---- Pieces ---- */

static bool continues(const struct connections *connections, const struct exported *connection,
                      const struct piece *piece)
{
    const struct flow *flow = &connection->entry.flow;
    bool opens_anew = piece->flags & FLAG_SYN && piece->first > flow->last &&
                      connection->has_finished[direction_in(flow, &piece->key)];
    nanos gap = MAX(piece->first - flow->last, flow->first - piece->last);
    return gap <= connections->idle && !opens_anew;
}

/* A router can export the same packets twice: as they came in, and as they went out. */
static bool is_copy(const struct flow_side *piece, const struct flow_side *before)
{
    return piece->bytes == before->bytes && piece->packets == before->packets &&
           llabs(piece->first - before->first) <= (piece->last - piece->first) / 2;
}

/* Pieces of one flow follow each other, give or take an exporter's whole seconds. One that runs
 * beside the others at a like rate is a second view of the same packets; at another rate, it is a
 * part that was kept apart, such as those with another TOS. */
static bool repeats(const struct flow_side *side, const struct piece *piece)
{
    nanos length = piece->last - piece->first;
    nanos shared = MIN(side->last, piece->last) - MAX(side->first, piece->first);
    if (side->bytes == 0 || shared <= MAX(2 * SECOND, length / 4 * 3))
        return false;
    double ratio = (double)piece->bytes / (double)length * (double)(side->last - side->first) /
                   (double)side->bytes;
    return ratio > 0.5 && ratio < 2;
}

void connections_add_piece(struct connections *connections, const struct piece *piece)
{
    struct table *table = &connections->exported;
    table_expire(table, piece->last);
    uint64_t hash = table_hash(table, &piece->key, 0);
    struct entry *entry = find(table, hash, &piece->key);
    if (entry && !continues(connections, (struct exported *)entry, piece)) {
        table_retire(table, entry);
        entry = NULL;
    }
    /* A piece's flags are those of all its packets together, so they cannot tell who opened it. */
    struct flow fresh = {piece->key, .first = piece->first, .last = piece->last,
                         .origin = FROM_EXPORT};
    if (!entry)
        entry = open_flow(table, hash, fresh, 0);
    if (!entry)
        return;

    struct flow *flow = &entry->flow;
    enum direction direction = direction_in(flow, &piece->key);
    struct flow_side side = {piece->bytes, piece->packets, .first = piece->first,
                             .last = piece->last};
    struct flow_side *latest = &((struct exported *)entry)->latest[direction];
    flow->pieces++;
    if (is_copy(&side, latest))
        return;
    *latest = side;
    flow->was_exported_twice |= repeats(&flow->sides[direction], piece);
    flow_side_add(&flow->sides[direction], &side);
    side.bytes = piece->reply_bytes;
    side.packets = piece->reply_packets;
    flow_side_add(&flow->sides[direction == FORWARD ? REVERSE : FORWARD], &side);
    flow->first = MIN(flow->first, piece->first);
    flow->last = MAX(flow->last, piece->last);
    flow->is_sampled |= piece->is_sampled;

    bool *has_finished = ((struct exported *)entry)->has_finished;
    has_finished[direction] |= (piece->flags & (FLAG_FIN | FLAG_RST)) != 0;
    table_touch(table, entry, piece->last,
                has_finished[FORWARD] && has_finished[REVERSE] ? LIFE_SHORT : LIFE_LONG);
}
