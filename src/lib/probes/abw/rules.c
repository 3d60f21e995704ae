#include "probes/abw/rules.h"

#include "base/text.h"
#include "base/units.h"
#include "record/findings.h"

#include <stdlib.h>

static void note_batching(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    json_t *finding = record_add_finding(
        record, FINDING_BATCHED_ARRIVALS, facts->direction,
        "Packets reach %s in batches%s%s (interrupt coalescing or GRO). The figures come from "
        "whole batches, and the capacity is less exact than usual.",
        facts->receiver, isfinite(result->step) ? ", one every " : "",
        isfinite(result->step) ? time_phrase(result->step).text : "");
    if (result->capacity_uncertain)
        finding_set_remedy(finding,
                           "For a more exact capacity, allow a larger --budget, or run ethtool -C "
                           "DEVICE adaptive-rx off rx-usecs 0 on %s while measuring.",
                           facts->receiver);
}

static void note_variable_rate(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    struct text how = {0};
    if (isfinite(result->step))
        text_add(&how, " It delivers packets in steps about %s apart.",
                 time_phrase(result->step).text);
    if (isfinite(result->variation_bps))
        text_add(&how, " Its rate varied with a standard deviation of %s.",
                 rate_phrase(result->variation_bps).text);
    char *details = text_finish(&how);
    record_add_finding(record, FINDING_VARIABLE_RATE, facts->direction,
                       "The narrow link has no fixed packet rate, as on Wi-Fi, cellular, satellite "
                       "or cable.%s The figures are averages over the run, and other users of a "
                       "shared channel lower the capacity instead of showing as cross traffic.",
                       details ? details : "");
    free(details);
}

static void note_shaper(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    struct phrase sustained = rate_phrase(result->capacity_bps);
    struct phrase bucket = size_phrase(result->bucket_bytes);
    if (result->policed)
        record_add_finding(
            record, FINDING_POLICER, facts->direction,
            "A policer drops what exceeds %s%s, after a burst of %s. The figures are what it "
            "passed of the probes; any other traffic through it is not seen.",
            result->settled ? "" : "roughly ", sustained.text, bucket.text);
    else if (isnan(result->peak_bps))
        record_add_finding(record, FINDING_SHAPER, facts->direction,
                           "A token bucket of %s or more limits the path to %s.", bucket.text,
                           sustained.text);
    else
        record_add_finding(record, FINDING_SHAPER, facts->direction,
                           "A token bucket passes a burst of %s or more at %s, then limits the "
                           "path to %s. The figures are those of the sustained rate.",
                           bucket.text, rate_phrase(result->peak_bps).text, sustained.text);
}

static void advise_faster_sender(json_t *finding, const struct abw_facts *facts)
{
    if (facts->old_server)
        finding_set_remedy(finding,
                           "The far end's sonded is too old for segmentation offload, so packets "
                           "went one at a time. Upgrade it, or use sonde-tcp.");
    else if (facts->lacks_offload)
        finding_set_remedy(
            finding,
            "Packets went one at a time, because %s lacks UDP segmentation offload, "
            "which needs Linux 5.0 and a device with checksum offload. Use sonde-tcp.",
            facts->lacks_offload);
    else
        finding_set_remedy(finding, "Use sonde-tcp with several streams, which can fill a faster "
                                    "path. With --pairs, run without it first.");
}

static void note_host_limit(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    static const char *const evidence[][2] = {
        [LIMIT_SENDER] = {"The sender,", "could not send faster than the path carried its packets"},
        [LIMIT_RECEIVER] = {"The receiver,",
                            "or a software router before it, took small packets no "
                            "faster than large ones, as no link would"},
        [LIMIT_SOCKET] = {"The receiver,", "dropped packets because its socket buffer was full"},
    };
    const char *host = result->limit == LIMIT_SENDER ? facts->sender : facts->receiver;
    json_t *finding = record_add_finding(
        record, FINDING_HOST_LIMITED, facts->direction,
        "%s %s, %s. So the capacity is at least %s%s.", evidence[result->limit][0], host,
        evidence[result->limit][1], rate_phrase(result->capacity_bps).text,
        result->unsaturated ? ", and the available bandwidth is a lower bound too" : "");
    record_set_text(finding, KEY_HOST, host);
    if (result->limit == LIMIT_SOCKET)
        finding_set_remedy(finding, "Run sysctl -w net.core.rmem_max=33554432 on %s.", host);
    else if (result->limit == LIMIT_SENDER || facts->old_server || facts->lacks_offload)
        advise_faster_sender(finding, facts);
    else
        finding_set_remedy(
            finding, "Run ethtool -K DEVICE gro on at %s, or use sonde-tcp with several streams.",
            host);
}

static void note_uncertain_capacity(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    if (result->fair_share) {
        record_add_finding(record, FINDING_CAPACITY_UNCERTAIN, facts->direction,
                           "The link seems busy and to queue each flow separately, as fq_codel and "
                           "CAKE do. A new flow gets %s of it, and its capacity is up to %s.",
                           rate_phrase(result->available_bps).text,
                           rate_phrase(result->capacity_high_bps).text);
        return;
    }
    json_t *finding = record_add_finding(
        record, FINDING_CAPACITY_UNCERTAIN, facts->direction,
        "Too few packets passed undisturbed, so the capacity may be anything from %s to %s.",
        rate_phrase(result->capacity_low_bps).text, rate_phrase(result->capacity_high_bps).text);
    finding_set_remedy(finding,
                       "Allow a larger --budget, or measure again when the path is less loaded.");
}

static void note_unsettled(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    json_t *finding = NULL;
    if (result->hosts_paused && isfinite(result->available_bps)) {
        finding = record_add_finding(
            record, FINDING_NOT_SETTLED, facts->direction,
            "Scheduling pauses on the hosts could not be separated from cross traffic, so the "
            "available bandwidth may be anything between %s and %s.",
            rate_phrase(result->low_bps).text, rate_phrase(result->high_bps).text);
        finding_set_remedy(finding, "Measure again when %s and %s are less busy.", facts->sender,
                           facts->receiver);
        return;
    }
    if (result->held_to_bps > 0) {
        finding = record_add_finding(
            record, FINDING_NOT_SETTLED, facts->direction,
            "A train got through at only %s. Loss or a burst of cross traffic can do that, but so "
            "can a policer or shaper, and the capacity above is then only that of the link in "
            "front of it.",
            rate_phrase(result->held_to_bps).text);
        finding_set_remedy(finding, "Run sonde check, or allow a larger --budget.");
        return;
    }
    if (isnan(result->available_bps))
        finding = record_add_finding(record, FINDING_NOT_SETTLED, facts->direction,
                                     "Loss or host pauses affected every paced train, so the "
                                     "available bandwidth is not known.");
    else if (isfinite(result->variation_bps) && !result->variable_rate)
        finding = record_add_finding(record, FINDING_NOT_SETTLED, facts->direction,
                                     "The cross traffic is bursty: the available bandwidth varies "
                                     "by about %s from train to train.",
                                     rate_phrase(result->variation_bps).text);
    else
        finding = record_add_finding(
            record, FINDING_NOT_SETTLED, facts->direction,
            "The available bandwidth could only be narrowed to between %s and %s.",
            rate_phrase(result->low_bps).text, rate_phrase(result->high_bps).text);
    finding_set_remedy(finding,
                       "Allow a larger --budget, or average several samples with --every.");
}

void diagnose_abw(json_t *record, const struct abw_facts *facts)
{
    const struct bandwidth *result = facts->result;
    if (result->batched)
        note_batching(record, facts);
    if (result->variable_rate)
        note_variable_rate(record, facts);
    if (isfinite(result->bucket_bytes))
        note_shaper(record, facts);
    if (result->limit)
        note_host_limit(record, facts);
    if (result->capacity_uncertain)
        note_uncertain_capacity(record, facts);
    bool tried = facts->finished || isfinite(result->available_bps);
    if (!result->settled && tried && isfinite(result->capacity_bps))
        note_unsettled(record, facts);
    if (facts->packet_size < facts->asked_size)
        record_add_finding(record, FINDING_LENGTH_REDUCED, facts->direction,
                           "Packets of %zu bytes do not get from %s to %s, so the test used %zu.",
                           facts->asked_size, facts->sender, facts->receiver, facts->packet_size);
}
