#include "flow/ranking.h"

#include "base/units.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

bool ranking_init(struct ranking *ranking, size_t limit)
{
    *ranking = (struct ranking){.flows = calloc(limit + 1, sizeof(struct flow)), .limit = limit};
    return ranking->flows != NULL;
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->flows);
}

void ranking_add(struct ranking *ranking, const struct flow *flow)
{
    size_t place = ranking->count;
    for (; place > 0 && flow_bytes(&ranking->flows[place - 1]) < flow_bytes(flow); place--)
        ranking->flows[place] = ranking->flows[place - 1];
    ranking->flows[place] = *flow;
    ranking->count = MIN(ranking->count + 1, ranking->limit);
}

struct end_text {
    char text[64];
};

/* The server's port identifies the service; a client's port is ephemeral. */
static struct end_text end_text(const struct flow *flow, int end, bool with_port)
{
    struct endpoint_text address = endpoint_address_text(&flow->key.ends[end]);
    bool is_ipv6 = strchr(address.text, ':');
    struct end_text result;
    if (end == 0 && !with_port)
        snprintf(result.text, sizeof result.text, "%s", address.text);
    else
        snprintf(result.text, sizeof result.text, is_ipv6 ? "[%s]:%d" : "%s:%d", address.text,
                 flow->key.ends[end].port);
    return result;
}

#define ROW "%-19s  %-*s  %-*s  %7s  %8s  %8s  %11s  %7s  %8s"

static void write_row(struct text *text, const struct flow *flow, int width, bool with_ports)
{
    enum direction direction = flow_main_direction(flow);
    const struct flow_side *side = &flow->sides[direction];
    char start[32];
    char streams[24];
    char resent[24] = "-";
    time_t seconds = flow->first / SECOND;
    struct tm parts;
    strftime(start, sizeof start, "%F %T", gmtime_r(&seconds, &parts));
    snprintf(streams, sizeof streams, "%" PRId64, flow->streams);
    if (flow->origin == FROM_CAPTURE && flow->key.protocol == IPPROTO_TCP)
        snprintf(resent, sizeof resent, "%" PRId64, side->retransmits);
    double rtt = flow->handshake_rtt > 0 ? nanos_to_seconds(flow->handshake_rtt) : NAN;
    text_add(text, ROW, start, width, end_text(flow, direction == REVERSE, with_ports).text, width,
             end_text(flow, direction == FORWARD, with_ports).text, streams,
             size_phrase((double)side->bytes).text,
             time_phrase(nanos_to_seconds(side->last - side->first)).text,
             rate_phrase(flow_throughput(flow, direction)).text, resent, time_phrase(rtt).text);
    if (flow->key.protocol == IPPROTO_UDP)
        text_add(text, "  UDP");
    else if (flow->key.protocol != IPPROTO_TCP)
        text_add(text, "  protocol %u", flow->key.protocol);
    if (side->policed_bps > 0)
        text_add(text, "  policed at %s%s", flow_policer_is_rough(side) ? "roughly " : "",
                 rate_phrase(side->policed_bps).text);
    text_add(text, "%s%s%s\n", flow->was_exported_twice ? "  exported twice" : "",
             flow->is_sampled ? "  sampled" : "", flow->was_evicted ? "  evicted" : "");
}

static void write_tally(const struct ranking *ranking, const struct analysis *analysis,
                        struct text *text)
{
    const struct tally *tally = &analysis->tally;
    text_add(text, "%s: %" PRId64, analysis->plan.by_connection ? "Connections" : "Transfers",
             tally->shown);
    if (tally->shown > (int64_t)ranking->count)
        text_add(text, ", the largest %zu shown (--top)", ranking->count);
    if (tally->hidden > 0)
        text_add(text, ", and %" PRId64 " under %s (--min-bytes)", tally->hidden,
                 size_phrase((double)analysis->plan.min_bytes).text);
    text_add(text, ".\n");
    if (tally->packets > 0 || tally->pieces == 0)
        text_add(text, "Packets read: %" PRId64 ". Bytes are payload, each counted once.\n",
                 tally->packets);
    if (tally->pieces > 0)
        text_add(text,
                 "Exported records read: %" PRId64
                 ". Their bytes include IP headers and retransmissions.\n",
                 tally->pieces);
}

void ranking_write(const struct ranking *ranking, const struct analysis *analysis,
                   struct text *text)
{
    bool with_ports = analysis->plan.by_connection;
    int width = (int)strlen("receiver");
    for (size_t i = 0; i < 2 * ranking->count; i++) {
        struct end_text end = end_text(&ranking->flows[i / 2], (int)(i % 2), with_ports);
        width = MAX(width, (int)strlen(end.text));
    }
    if (ranking->count > 0)
        text_add(text, ROW "\n", "start (UTC)", width, "sender", width, "receiver", "streams",
                 "bytes", "time", "throughput", "resent", "RTT");
    for (size_t i = 0; i < ranking->count; i++)
        write_row(text, &ranking->flows[i], width, with_ports);
    write_tally(ranking, analysis, text);
}
