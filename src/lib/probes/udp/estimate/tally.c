#include "probes/udp/estimate/tally.h"

#include "base/macros.h"

#include <stdlib.h>

/* The streams share this, which is more than a second of full packets at 10 Gbit/s. */
enum { WINDOW = 1 << 20 };

struct udp_tally *udp_tally_new(size_t streams, nanos interval)
{
    struct udp_tally *tally = calloc(1, sizeof *tally + streams * sizeof *tally->streams);
    if (!tally)
        return NULL;
    tally->interval = interval;
    tally->stream_count = streams;
    size_t window = WINDOW;
    while (window / 2 * streams >= WINDOW)
        window /= 2;
    for (size_t i = 0; i < streams; i++) {
        if (!ledger_init(&tally->streams[i].ledger, window)) {
            udp_tally_free(tally);
            return NULL;
        }
    }
    return tally;
}

void udp_tally_free(struct udp_tally *tally)
{
    for (size_t i = 0; tally && i < tally->stream_count; i++)
        ledger_free(&tally->streams[i].ledger);
    free(tally);
}

double variation_mean(struct variation variation)
{
    return variation.count ? variation.sum_s / (double)variation.count : NAN;
}

static void add_variation(struct variation *to, struct variation more)
{
    to->sum_s += more.sum_s;
    to->count += more.count;
}

static struct variation time_arrival(struct udp_tally *tally, struct tally_stream *stream,
                                     nanos departure, nanos arrival)
{
    bool is_first = stream->ledger.received == 1;
    if (!is_first && departure == stream->last_departure)
        return (struct variation){0};
    nanos transit = nanos_between(departure, arrival);
    double change = fabs(nanos_to_seconds(nanos_between(stream->last_transit, transit)));
    transit_add(&tally->transit, transit);
    stream->last_departure = departure;
    stream->last_transit = transit;
    return is_first ? (struct variation){0} : (struct variation){change, 1};
}

/* NULL if there are no intervals, or the arrival is too far ahead of those taken. */
static struct tally_bin *bin_of(struct udp_tally *tally, nanos arrival)
{
    if (!tally->interval)
        return NULL;
    int64_t number = (arrival - tally->first_arrival) / tally->interval;
    number = MAX(number, tally->intervals_taken);
    return number - tally->intervals_taken < TALLY_OPEN_INTERVALS
               ? &tally->bins[number % TALLY_OPEN_INTERVALS]
               : NULL;
}

void udp_tally_add(struct udp_tally *tally, const struct udp_mark *mark, nanos arrival)
{
    if (mark->stream >= tally->stream_count)
        return;
    struct tally_stream *stream = &tally->streams[mark->stream];
    uint64_t expected = stream->ledger.next;
    if (!ledger_add(&stream->ledger, mark->sequence))
        return;
    if (tally->received++ == 0)
        tally->first_arrival = tally->last_arrival = arrival;
    tally->last_arrival = MAX(tally->last_arrival, arrival);

    struct variation variation = time_arrival(tally, stream, mark->time, arrival);
    add_variation(&stream->variation, variation);
    struct tally_bin *bin = bin_of(tally, arrival);
    if (bin) {
        bin->received++;
        bin->missing += (int64_t)(stream->ledger.next - expected) - 1;
        add_variation(&bin->variation, variation);
    }
}

/* 0 if unknown. */
static nanos span_of(const struct udp_tally *tally)
{
    nanos span = tally->last_arrival - tally->first_arrival;
    return tally->received > 1 ? span + span / (nanos)(tally->received - 1) : 0;
}

struct udp_figures udp_tally_figures(const struct udp_tally *tally, const uint64_t *sent,
                                     uint64_t socket_drops)
{
    struct udp_figures figures = {
        .received = tally->received,
        .span_s = span_of(tally) ? nanos_to_seconds(span_of(tally)) : NAN,
        .delay_median_s = transit_quantile(&tally->transit, 0.5),
        .delay_p95_s = transit_quantile(&tally->transit, 0.95),
        .delay_p99_s = transit_quantile(&tally->transit, 0.99),
        .delay_max_s = transit_quantile(&tally->transit, 1),
    };
    struct variation variation = {0};
    for (size_t i = 0; i < tally->stream_count; i++) {
        const struct ledger *ledger = &tally->streams[i].ledger;
        uint64_t count = sent ? MAX(sent[i], ledger->next) : ledger->next;
        struct bursts bursts = ledger_bursts(ledger, count);
        figures.sent += count;
        figures.duplicated += ledger->duplicated;
        figures.reordered += ledger->reordered;
        figures.too_late += ledger->too_late;
        figures.reorder_extent = MAX(figures.reorder_extent, ledger->extent);
        figures.bursts += bursts.count;
        figures.longest_burst = MAX(figures.longest_burst, bursts.longest);
        add_variation(&variation, tally->streams[i].variation);
    }
    figures.jitter_s = variation_mean(variation);
    /* A socket also drops duplicates, strays, and datagrams beyond the highest that arrived. */
    figures.host_dropped = MIN(socket_drops, figures.sent - figures.received);
    figures.lost = figures.sent - figures.received - figures.host_dropped;
    return figures;
}

bool udp_tally_take_interval(struct udp_tally *tally, nanos now, struct udp_interval *interval)
{
    if (!tally->interval || !tally->received)
        return false;
    nanos start = tally->intervals_taken * tally->interval;
    nanos end = start + tally->interval;
    if (now >= NEVER) {
        end = MIN(end, span_of(tally));
        bool is_sliver = end - start <= (start ? tally->interval / 10 : 0);
        if (is_sliver || tally->first_arrival + start > tally->last_arrival)
            return false;
    } else if (now < tally->first_arrival + end) {
        return false;
    }
    struct tally_bin *bin = &tally->bins[tally->intervals_taken++ % TALLY_OPEN_INTERVALS];
    *interval = (struct udp_interval){start, end, bin->received, MAX(bin->missing, 0),
                                      variation_mean(bin->variation)};
    *bin = (struct tally_bin){0};
    return true;
}
