/* A file for sonde-flow: a capture or nfdump's text, through the flow tables to records. */
#include "fuzz.h"
#include "well_formed.h"

#include "flow/capture.h"
#include "flow/exports.h"
#include "flow/ranking.h"

#include <pcap/pcap.h>
#include <stdlib.h>

struct totals {
    struct ranking ranking;
    struct flow_side sum;
    int64_t flows, streams, pieces;
};

static void take_flow(void *context, const struct flow *flow)
{
    struct totals *totals = context;
    REQUIRE(flow->first <= flow->last && flow->streams >= 1 && flow->handshake_rtt >= 0);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        const struct flow_side *side = &flow->sides[direction];
        REQUIRE(side->bytes >= 0 && side->packets >= 0);
        REQUIRE(side->missed_bytes >= 0 && side->missed_bytes <= side->bytes);
        REQUIRE(side->retransmits + side->reordered <= side->packets);
        REQUIRE(side->bytes == 0 || side->first <= side->last);
        REQUIRE(!(flow_throughput(flow, direction) < 0));
        flow_side_add(&totals->sum, side);
    }
    totals->streams += flow->streams;
    totals->pieces += flow->pieces;
    ranking_add(&totals->ranking, flow);
    if (totals->flows++ > 0)
        return;
    json_t *record = flow_record(flow);
    REQUIRE(json_number_at(record, "elapsed_s") >= 0);
    json_decref(record);
}

static void read_file(const char *path, struct analysis *analysis)
{
    static struct input input;
    struct failure failure = {0};
    bool is_whole = input_open_unzipped(&input, path, &failure);
    if (is_whole && input.kind == INPUT_CAPTURE)
        is_whole = capture_read(analysis, &input, &failure);
    else if (is_whole && input.kind == INPUT_TEXT)
        is_whole = exports_read_text(analysis, &input, &failure);
    require_explained(is_whole, &failure);
    input_close(&input);
}

static struct totals analyse(const char *path, int64_t max_flows, bool by_connection)
{
    struct analysis_plan plan = {.max_flows = max_flows,
                                 .idle = 45 * SECOND,
                                 .merge_window = 2 * SECOND,
                                 .by_connection = by_connection};
    struct totals totals = {0};
    struct analysis analysis;
    REQUIRE(analysis_init(&analysis, &plan, take_flow, &totals));
    REQUIRE(ranking_init(&totals.ranking, 2));
    size_t spare_holes = analysis.connections.spare_holes;
    read_file(path, &analysis);
    analysis_flush(&analysis);

    const struct tally *tally = &analysis.tally;
    REQUIRE(analysis.connections.spare_holes == spare_holes);
    REQUIRE(totals.flows == tally->shown && tally->hidden == 0);
    REQUIRE(totals.pieces == tally->pieces);
    REQUIRE(tally->pieces > 0 || totals.sum.packets + totals.sum.duplicates <=
                                     tally->packets - MIN(tally->unreadable, tally->packets));

    struct text table = {0};
    ranking_write(&totals.ranking, &analysis, &table);
    free(text_finish(&table));
    ranking_free(&totals.ranking);
    analysis_free(&analysis);
    return totals;
}

/* libpcap's buffer is far longer than a frame, and would hide a read past its end. */
static void decode_each_frame_alone(const char *path)
{
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = pcap_open_offline(path, error);
    if (!pcap)
        return;
    struct pcap_pkthdr *header = NULL;
    const u_char *bytes = NULL;
    while (link_type_is_known(pcap_datalink(pcap)) && pcap_next_ex(pcap, &header, &bytes) == 1) {
        uint8_t *frame = feed_copy((struct feed){bytes, header->caplen});
        struct packet packet;
        if (packet_decode(pcap_datalink(pcap), frame, header->caplen, header->len, &packet) ==
            PACKET_TCP_OR_UDP)
            REQUIRE(packet.payload_bytes <= MAX(MAX(header->len, header->caplen), UINT16_MAX));
        free(frame);
    }
    pcap_close(pcap);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = feed_file((struct feed){data, size});
    decode_each_frame_alone(path);

    /* Merging streams into transfers loses nothing, also from a table that is too small. */
    int64_t max_flows = size % 2 ? 2 : 64;
    struct totals apart = analyse(path, max_flows, true);
    struct totals merged = analyse(path, max_flows, false);
    REQUIRE(merged.streams == apart.flows && merged.flows <= apart.flows);
    REQUIRE(merged.sum.bytes == apart.sum.bytes && merged.sum.packets == apart.sum.packets);
    return 0;
}
