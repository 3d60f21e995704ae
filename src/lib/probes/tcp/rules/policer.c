#include "probes/tcp/rules/policer.h"

#include "base/units.h"
#include "record/findings.h"

void diagnose_policer(json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    double bps = record_number(figures, METRIC_CAPACITY_BPS);
    double bytes = record_number(figures, METRIC_BUCKET_BYTES);
    if (!(bps > 0 && bytes > 0))
        return;
    json_t *finding = record_add_finding(
        record, FINDING_POLICER, direction,
        "A policer drops what exceeds %s%s, after a burst of %s: the losses fit that token bucket, "
        "and no queueing delay comes before them.",
        record_get(figures, METRIC_CAPACITY_HIGH_BPS) ? "roughly " : "", rate_phrase(bps).text,
        size_phrase(bytes).text);
    finding_set_remedy(finding, "Pace or shape the sender slightly below that rate, or ask the "
                                "policer's operator for a higher rate or a larger burst.");
}
