#include "probes/udp/messages.h"

#include "record/record.h"

#define MOST_COUNT ((int64_t)LEDGER_LIMIT * UDP_STREAMS_MAX)
#define MOST_SECONDS 1e11
#define MEMBER(name)                                                                               \
    {                                                                                              \
#name, offsetof(struct udp_figures, name)                                                  \
    }

struct member {
    const char *key;
    size_t offset;
};

static const struct member counts[] = {
    MEMBER(sent),       MEMBER(received),      MEMBER(lost),         MEMBER(host_dropped),
    MEMBER(duplicated), MEMBER(reordered),     MEMBER(too_late),     MEMBER(reorder_extent),
    MEMBER(bursts),     MEMBER(longest_burst), MEMBER(buffer_bytes),
};

static const struct member times[] = {
    MEMBER(span_s),      MEMBER(jitter_s),    MEMBER(delay_median_s),
    MEMBER(delay_p95_s), MEMBER(delay_p99_s), MEMBER(delay_max_s),
};

json_t *udp_sent_to_message(const struct udp_sent *sent, size_t streams)
{
    json_t *array = json_array();
    for (size_t i = 0; i < streams; i++)
        json_array_append_new(array, json_integer((json_int_t)sent->counts[i]));
    return json_pack("{s:o, s:I, s:I, s:b, s:I, s:I}", "counts", array, "duration",
                     (json_int_t)sent->duration, "burst", (json_int_t)sent->burst, "blocked",
                     sent->blocked, "withheld", (json_int_t)sent->withheld, "held",
                     (json_int_t)sent->held);
}

void udp_sent_from_message(struct fields *fields, size_t streams, struct udp_sent *sent)
{
    int64_t values[UDP_STREAMS_MAX] = {0};
    if (field_integers(fields, "counts", values, streams, 0, LEDGER_LIMIT) != streams)
        fields->bad = "counts";
    for (size_t i = 0; i < streams; i++)
        sent->counts[i] = (uint64_t)values[i];
    sent->duration = field_integer(fields, "duration", 0, NEVER);
    sent->burst = (uint64_t)field_integer(fields, "burst", 0, INT32_MAX);
    sent->blocked = field_flag(fields, "blocked");
    sent->withheld = (uint64_t)field_integer_or(fields, "withheld", 0, MOST_COUNT, 0);
    sent->held = field_integer_or(fields, "held", 0, NEVER, 0);
}

json_t *udp_interval_to_message(const struct udp_interval *interval)
{
    json_t *message = json_object();
    json_put_count(message, "start", interval->start);
    json_put_count(message, "end", interval->end);
    record_set_count(message, METRIC_RECEIVED, interval->received);
    record_set_count(message, KEY_MISSING, interval->missing);
    record_set(message, METRIC_JITTER_S, interval->jitter_s);
    return message;
}

struct udp_interval udp_interval_from_message(struct fields *fields)
{
    struct udp_interval interval = {.start = field_integer(fields, "start", 0, NEVER - 1)};
    interval.end = field_integer(fields, "end", interval.start + 1, NEVER);
    interval.received = field_integer(fields, "received", 0, MOST_COUNT);
    interval.missing = field_integer(fields, "missing", 0, MOST_COUNT);
    interval.jitter_s = field_number_or_nan(fields, "jitter_s", 0, MOST_SECONDS);
    return interval;
}

json_t *udp_figures_to_message(const struct udp_figures *figures)
{
    const char *base = (const char *)figures;
    json_t *message = json_object();
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        json_put_count(message, counts[i].key, *(const int64_t *)(base + counts[i].offset));
    for (size_t i = 0; i < COUNT_OF(times); i++)
        json_put_number(message, times[i].key, *(const double *)(base + times[i].offset));
    json_put_flag(message, "drops_at_least", figures->drops_at_least);
    return message;
}

struct udp_figures udp_figures_from_message(struct fields *fields)
{
    struct udp_figures figures = {.drops_at_least = field_flag(fields, "drops_at_least")};
    char *base = (char *)&figures;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *(int64_t *)(base + counts[i].offset) = field_integer(fields, counts[i].key, 0, MOST_COUNT);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *(double *)(base + times[i].offset) =
            field_number_or_nan(fields, times[i].key, 0, MOST_SECONDS);
    if (!fields->bad && figures.sent != figures.received + figures.lost + figures.host_dropped)
        fields->bad = "sent";
    return figures;
}
