#include "diagnose/abw.h"

#include "base/units.h"

static void note_batching(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    if (isnan(result->capacity_bps)) {
        json_t *finding = record_add_finding(
            record, "batched-arrivals", facts->direction,
            "Packets reach %s in batches (interrupt coalescing or GRO), which hides the gaps "
            "between so few.",
            facts->receiver);
        finding_set_remedy(finding, "Run without --pairs: longer trains measure through batches.");
        return;
    }
    json_t *finding = record_add_finding(
        record, "batched-arrivals", facts->direction,
        "Packets reach %s in batches, one every %s (interrupt coalescing or GRO). The figures "
        "come from whole batches, and the capacity is less exact than usual.",
        facts->receiver, time_phrase(result->batch_period).text);
    finding_set_remedy(finding,
                       "For a sharper capacity, run ethtool -C DEVICE adaptive-rx off rx-usecs 0 "
                       "on %s while measuring.",
                       facts->receiver);
}

static void note_shaper(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    struct phrase sustained = rate_phrase(result->capacity_bps);
    struct phrase bucket = size_phrase(result->bucket_bytes);
    if (isnan(result->peak_bps))
        record_add_finding(record, "shaper", facts->direction,
                           "A token bucket of %s or more holds the path to %s.", bucket.text,
                           sustained.text);
    else
        record_add_finding(record, "shaper", facts->direction,
                           "A token bucket passes a burst of %s or more at %s, then holds the path "
                           "to %s. The figures are those of the sustained rate.",
                           bucket.text, rate_phrase(result->peak_bps).text, sustained.text);
}

static void note_host_limit(json_t *record, const struct abw_facts *facts)
{
    json_t *finding = record_add_finding(
        record, "host-limited", facts->direction,
        "Packets of %zu bytes arrived as fast as %s could send them, so the capacity is at least "
        "%s%s.",
        facts->packet_size, facts->sender, rate_phrase(facts->result->capacity_bps).text,
        facts->result->unsaturated ? ", and the available bandwidth is a lower bound too" : "");
    finding_set_remedy(
        finding, "%s",
        facts->packet_size <= 1500
            ? "Use sonde-tcp. Where the path passes jumbo packets, those reach higher too."
            : "Use sonde-tcp, which can fill a faster path.");
}

static void advise_calmer_hosts(json_t *finding, const struct abw_facts *facts)
{
    finding_set_remedy(finding, "Measure again when %s and %s are less busy.", facts->sender,
                       facts->receiver);
}

static void note_uncertain_capacity(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    json_t *finding = record_add_finding(
        record, "capacity-uncertain", facts->direction,
        "%s, so the capacity may be anything from %s to %s.",
        result->noisy_stamps ? "The arrival times are too uneven to show single gaps"
                             : "Too few packets passed undisturbed",
        rate_phrase(result->capacity_low_bps).text, rate_phrase(result->capacity_high_bps).text);
    if (result->noisy_stamps)
        advise_calmer_hosts(finding, facts);
    else
        finding_set_remedy(finding, "Measure again when the path is less loaded.");
}

static void note_unsettled(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    json_t *finding = NULL;
    if (result->hosts_paused && isfinite(result->available_bps)) {
        finding = record_add_finding(
            record, "not-settled", facts->direction,
            "The hosts paused too often to tell their pauses from other traffic, which leaves the "
            "available bandwidth open between %s and %s.",
            rate_phrase(result->low_bps).text, rate_phrase(result->high_bps).text);
        advise_calmer_hosts(finding, facts);
        return;
    }
    if (isnan(result->available_bps))
        finding = record_add_finding(record, "not-settled", facts->direction,
                                     "Loss or pauses spoiled every paced train, so the available "
                                     "bandwidth is not known.");
    else if (isfinite(result->swing_bps))
        finding = record_add_finding(
            record, "not-settled", facts->direction,
            "The load comes in bursts: what is free swings by about %s from train to train.",
            rate_phrase(result->swing_bps).text);
    else
        finding = record_add_finding(
            record, "not-settled", facts->direction,
            "The trains leave the available bandwidth open between %s and %s.",
            rate_phrase(result->low_bps).text, rate_phrase(result->high_bps).text);
    finding_set_remedy(finding,
                       "Allow a larger --budget, or average several samples with --every.");
}

void diagnose_abw(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    if (result->batched)
        note_batching(record, facts);
    if (isfinite(result->bucket_bytes))
        note_shaper(record, facts);
    if (result->host_limited)
        note_host_limit(record, facts);
    if (result->capacity_doubtful)
        note_uncertain_capacity(record, facts);
    bool tried = facts->finished || isfinite(result->available_bps);
    if (!result->settled && tried && isfinite(result->capacity_bps))
        note_unsettled(record, facts);
    if (facts->packet_size < facts->asked_size)
        record_add_finding(record, "length-reduced", facts->direction,
                           "Packets of %zu bytes do not get from %s to %s, so the test used %zu.",
                           facts->asked_size, facts->sender, facts->receiver, facts->packet_size);
}
