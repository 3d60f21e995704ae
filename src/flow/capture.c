#include "flow/capture.h"

#include "cli/console.h"
#include "cli/signals.h"
#include "net/clock.h"
#include "net/thread.h"

#include <inttypes.h>
#include <pcap/pcap.h>

enum {
    HEADER_BYTES = 192, /* room for two VLAN tags, IPv6 with extensions, and TCP with options */
    LIVE_BUFFER_BYTES = 32 << 20,
    LIVE_BATCH_MS = 100,
};

struct reader {
    struct analysis *analysis;
    int link_type;
    nanos tick; /* what a unit of a timestamp's fraction is */
};

static void beat(const struct analysis *analysis)
{
    if (analysis->heartbeat)
        analysis->heartbeat(analysis->context);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libpcap fixes the signature */
static void take_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *bytes)
{
    const struct reader *reader = (const struct reader *)(void *)context;
    struct analysis *analysis = reader->analysis;
    struct packet packet;
    enum packet_verdict verdict =
        packet_decode(reader->link_type, bytes, header->caplen, header->len, &packet);
    analysis->tally.packets++;
    analysis->tally.unreadable += verdict == PACKET_UNREADABLE;
    if (verdict != PACKET_TCP_OR_UDP)
        return;
    /* As the classic format's 32 bits, which also keeps any claimed time in range. */
    packet.time =
        (uint32_t)header->ts.tv_sec * SECOND + (uint32_t)header->ts.tv_usec * reader->tick;
    if (overlap_is_repeat(&analysis->overlap, &packet))
        analysis->tally.in_earlier_file++;
    else
        connections_add_packet(&analysis->connections, &packet);
    beat(analysis);
}

static bool begin_reading(struct reader *reader, pcap_t *pcap, const char *name,
                          struct failure *failure)
{
    reader->link_type = pcap_datalink(pcap);
    reader->tick = pcap_get_tstamp_precision(pcap) == PCAP_TSTAMP_PRECISION_NANO ? 1 : MICROSECOND;
    if (!link_type_is_known(reader->link_type))
        return failure_set(failure, CAUSE_INPUT,
                           "%s has the link type %s; Ethernet, Linux cooked, raw IP and loopback "
                           "can be read",
                           name, pcap_datalink_val_to_description_or_dlt(reader->link_type));
    const char *filter = reader->analysis->plan.filter;
    if (!filter)
        return true;
    struct bpf_program program;
    bool is_set = pcap_compile(pcap, &program, filter, 1, PCAP_NETMASK_UNKNOWN) == 0;
    if (is_set) {
        is_set = pcap_setfilter(pcap, &program) == 0;
        pcap_freecode(&program);
    }
    return is_set || failure_set(failure, CAUSE_USAGE,
                                 "--filter takes a capture filter, such as 'tcp port 2811': %s",
                                 pcap_geterr(pcap));
}

static bool read_packets(struct reader *reader, pcap_t *pcap, const struct input *input,
                         struct failure *failure)
{
    struct pcap_pkthdr *header = NULL;
    const u_char *bytes = NULL;
    int64_t count = 0;
    int result = 0;
    for (; !signals_caught() && (result = pcap_next_ex(pcap, &header, &bytes)) == 1; count++)
        take_packet((u_char *)reader, header, bytes);
    if (signals_caught() || (result == PCAP_ERROR_BREAK && !*input->problem))
        return true;
    return failure_set(
        failure, CAUSE_INPUT, "%s breaks off after packet %" PRId64 ", at offset %jd%s: %s",
        input->name, count, (intmax_t)ftello(pcap_file(pcap)), input->is_zipped ? " unzipped" : "",
        *input->problem ? input->problem : pcap_geterr(pcap));
}

bool capture_read(struct analysis *analysis, struct input *input, struct failure *failure)
{
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *pcap =
        pcap_fopen_offline_with_tstamp_precision(input->stream, PCAP_TSTAMP_PRECISION_NANO, error);
    if (!pcap)
        return failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", input->name, error);
    input->stream = NULL;
    struct reader reader = {.analysis = analysis};
    bool is_whole = begin_reading(&reader, pcap, input->name, failure) &&
                    read_packets(&reader, pcap, input, failure);
    pcap_close(pcap);
    return is_whole;
}

static bool activate(pcap_t *pcap, const char *interface, struct failure *failure)
{
    pcap_set_snaplen(pcap, HEADER_BYTES);
    pcap_set_promisc(pcap, 1);
    pcap_set_buffer_size(pcap, LIVE_BUFFER_BYTES);
    pcap_set_timeout(pcap, LIVE_BATCH_MS);
    pcap_set_tstamp_precision(pcap, PCAP_TSTAMP_PRECISION_NANO);
    int result = pcap_activate(pcap);
    char error[PCAP_ERRBUF_SIZE];
    if (result == PCAP_ERROR_PERM_DENIED)
        return failure_set(failure, CAUSE_LOCAL,
                           "capturing on %s needs root or CAP_NET_RAW; reading a file does not",
                           interface);
    if (result < 0 || pcap_setnonblock(pcap, 1, error) != 0)
        return failure_set(failure, CAUSE_LOCAL, "cannot capture on %s: %s", interface,
                           *pcap_geterr(pcap) ? pcap_geterr(pcap) : pcap_statustostr(result));
    return true;
}

/* One wait for a batch of packets, which ends within two batch times. */
static bool take_batch(struct reader *reader, pcap_t *pcap)
{
    struct pollfd ready = {.fd = pcap_get_selectable_fd(pcap), .events = POLLIN};
    poll_until(&ready, 1, clock_monotonic() + MILLISECOND * 2 * LIVE_BATCH_MS);
    if (pcap_dispatch(pcap, -1, take_packet, (u_char *)reader) < 0)
        return false;
    struct pcap_stat counts;
    if (pcap_stats(pcap, &counts) == 0)
        reader->analysis->tally.kernel_drops = counts.ps_drop;
    analysis_tick(reader->analysis, clock_wall());
    beat(reader->analysis);
    return true;
}

bool capture_live(struct analysis *analysis, const char *interface, nanos deadline,
                  struct failure *failure)
{
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = pcap_create(interface, error);
    if (!pcap)
        return failure_set(failure, CAUSE_LOCAL, "cannot capture on %s: %s", interface, error);
    struct reader reader = {.analysis = analysis};
    bool is_well =
        activate(pcap, interface, failure) && begin_reading(&reader, pcap, interface, failure);
    if (is_well)
        console_message("sonde-flow", "capturing on %s", interface);
    /* The kernel still holds the last packets when the time is up, hence the extra rounds. */
    for (int extra_rounds = 2; is_well && extra_rounds > 0;) {
        extra_rounds -= signals_caught() || clock_monotonic() >= deadline;
        is_well = take_batch(&reader, pcap) ||
                  failure_set(failure, CAUSE_LOCAL, "the capture on %s broke off: %s", interface,
                              pcap_geterr(pcap));
    }
    pcap_close(pcap);
    return is_well;
}
