/* The evidence of one direction, as the causes read it. */
#include "base/text.h"
#include "probes/check/rules/causes.h"
#include "probes/tcp/rules/path.h"

#include <stdlib.h>

/* Of the offered rate: a survey that delivers less has met a limit, or very heavy loss. */
static const double HELD_BACK_SHARE = 0.8;
/* Of the capacity. A full link still gives two thirds to UDP at twice its rate, and the capacity
 * may read twice too high. */
static const double LEAST_LINK_SHARE = 1.0 / 3;
/* Five packets. No experiment can confirm a smaller bucket, which a pause on the path can feign and
 * which is to a transfer what a link is. */
static const double LEAST_BUCKET_BYTES = 7500;

const struct arrivals *case_udp(const struct path_case *path, enum experiment_kind kind)
{
    const struct experiment_outcome *outcome = &path->outcomes[kind];
    const struct arrivals *udp = &outcome->udp;
    return outcome->worked && udp->sent > 0 && udp->host_dropped <= udp->lost / 10 ? udp : NULL;
}

double case_tcp_bps(const struct path_case *path, enum experiment_kind kind)
{
    return record_number(path->outcomes[kind].tcp, METRIC_THROUGHPUT_BPS);
}

double case_throughput(const struct path_case *path)
{
    double longer = case_tcp_bps(path, EXPERIMENT_LONGER);
    return isnan(longer) ? case_number(path, METRIC_THROUGHPUT_BPS) : longer;
}

bool case_is_slow(const struct path_case *path)
{
    return case_throughput(path) < room_for_tcp(path->figures) / 2;
}

struct rate_limit case_rate_limit(const struct path_case *path)
{
    bool policer = case_finding(path, FINDING_POLICER);
    if (policer || (case_finding(path, FINDING_SHAPER) &&
                    !(case_number(path, METRIC_BUCKET_BYTES) < LEAST_BUCKET_BYTES)))
        return (struct rate_limit){case_number(path, METRIC_CAPACITY_BPS),
                                   case_number(path, METRIC_BUCKET_BYTES), policer, true};
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    if (survey && survey->late_bps < HELD_BACK_SHARE * survey->sent_bps)
        return (struct rate_limit){isnan(survey->bucket_bps) ? survey->late_bps
                                                             : survey->bucket_bps,
                                   survey->bucket_bytes, survey->late_queue < LEAST_QUEUE, false};
    /* Above the capacity any link holds UDP back, so only a bucket far below it is news. The range
     * reaches down to 0 where the trains met one that they could not confirm. */
    double news_bps = fmax(HELD_BACK_SHARE * case_number(path, METRIC_AVAILABLE_LOW_BPS),
                           LEAST_LINK_SHARE * case_number(path, METRIC_CAPACITY_BPS));
    const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
    /* The overload may have filled a link's queue in front of a policer, which TCP does not. */
    if (overload && overload->bucket_bps < news_bps)
        return (struct rate_limit){overload->bucket_bps, overload->bucket_bytes,
                                   overload->late_queue < LEAST_QUEUE ||
                                       !tcp_met_queue(path->record, path->figures),
                                   false};
    return (struct rate_limit){NAN, NAN, false, false};
}

static bool ended_in_heavy_loss(const struct arrivals *udp)
{
    return udp->late_loss > 1 - HELD_BACK_SHARE;
}

double case_random_loss(const struct path_case *path)
{
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    /* A queue that overflows within a few packets of forming leaves some losses that look random.
     */
    bool overflowed = survey && survey->late_queue > LEAST_QUEUE && ended_in_heavy_loss(survey);
    return survey && !overflowed ? survey->lost_unqueued / survey->sent : NAN;
}

struct place case_bottleneck(const struct path_case *path)
{
    const struct arrivals *udp = case_udp(path, EXPERIMENT_OVERLOAD);
    const struct hop_table *hops = &path->outcomes[EXPERIMENT_OVERLOAD].hops;
    if (!udp || case_number(path, METRIC_HOP_COUNT) != (double)hops->count + 1)
        return (struct place){0};
    if (udp->late_queue > LEAST_QUEUE)
        return place_queue(hops, udp->late_queue);
    struct place place = place_loss(hops, udp->late_loss);
    /* Small probes slip through a policer or a short queue, which makes every router look clean. */
    bool slipped = path->outcomes[EXPERIMENT_OVERLOAD].small_probes && place.by > hops->count;
    return ended_in_heavy_loss(udp) && !slipped ? place : (struct place){0};
}

const char *case_address(const struct path_case *path, const struct place *place)
{
    return *place->address
               ? place->address
               : record_text_or(json_array_get(record_get(path->figures, KEY_HOPS), place->by - 1),
                                KEY_ADDRESS, "no address");
}

void finding_add_sentence(json_t *finding, const char *format, ...)
{
    struct text text = {0};
    text_add(&text, "%s ", record_text_or(finding, KEY_MESSAGE, ""));
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    char *message = text_finish(&text);
    record_set_text(finding, KEY_MESSAGE, message);
    free(message);
}

void case_place(const struct path_case *path, json_t *finding, struct place place)
{
    if (!place.by)
        return;
    if (place.by == place.after + 1) {
        record_set_count(finding, KEY_HOP, (int64_t)place.by);
        record_set_text(finding, KEY_ADDRESS, case_address(path, &place));
        finding_add_sentence(
            finding, "It first shows at hop %zu (%s)%s.", place.by, case_address(path, &place),
            place.after ? ", so it is on the link to that hop or on the router before it" : "");
        return;
    }
    record_set_count(finding, KEY_AFTER_HOP, (int64_t)place.after);
    record_set_count(finding, KEY_BY_HOP, (int64_t)place.by);
    finding_add_sentence(finding,
                         "It begins somewhere from hop %zu to hop %zu (%s); the routers there do "
                         "not answer well enough to tell.",
                         place.after + 1, place.by, case_address(path, &place));
}

void case_withdraw(const struct path_case *path, enum finding_code code)
{
    json_t *findings = record_get(path->record, KEY_FINDINGS);
    for (size_t i = json_array_size(findings); i-- > 0;) {
        const json_t *finding = json_array_get(findings, i);
        if (finding_code(finding) != code || finding_direction(finding) != path->direction)
            continue;
        finding_debug(finding, "withdrawn after the experiments");
        json_array_remove(findings, i);
    }
}

bool case_has_cause(const struct path_case *path)
{
    json_each (i, finding, record_get(path->record, KEY_FINDINGS))
        if (finding_direction(finding) == path->direction &&
            (finding_kind(finding) == KIND_HOLDS_TCP_BACK ||
             record_number(finding, KEY_COST_RATIO) > 0))
            return true;
    return false;
}
