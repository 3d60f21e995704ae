#include "probes/tcp/black_hole.h"

#include "probes/mtu/mtu.h"
#include "probes/tcp/options.h"
#include "record/findings.h"

enum { FIRST_FLIGHT_SEGMENTS = 10, TCP_BEYOND_UDP_HEADER = 12, LARGEST_MSS = 32767 };

double tcp_mss_for(const struct session *session, double mtu)
{
    return fmin(mtu - address_udp_overhead(&session->peer) - TCP_BEYOND_UDP_HEADER, LARGEST_MSS);
}

/* A short segment can slip through a hole and be counted, but no whole flight does. */
static bool has_stalled(const struct session *session, const struct tcp_options *options,
                        const json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    double bytes = record_number(figures, METRIC_BYTES);
    if (!settings_measure(session->settings, direction) || bytes == (double)options->bytes)
        return false;
    return !figures || (record_number(figures, METRIC_RETRANSMITS) > 0 &&
                        bytes < FIRST_FLIGHT_SEGMENTS * record_number(figures, METRIC_MSS_BYTES));
}

/* A failure of the MTU search itself, as where UDP is blocked, is ignored. */
static json_t *measure_mtu(const struct job *tcp, struct session *session)
{
    struct failure kept = session->failure;
    session->failure = (struct failure){0};
    struct job job;
    json_t *record = NULL;
    if (job_init(&job, &engine_mtu) && job_inherit(&job, tcp, true, &session->failure)) {
        record = job_record(&job);
        job_run_test(&job, session, record);
    }
    job_free(&job);
    if (has_failed(&kept) || session->failure.cause != CAUSE_CANCELLED)
        session->failure = kept;
    return record;
}

static void replace_figures(json_t *record, enum direction direction, json_t *finding)
{
    json_object_del(record, direction_name(direction));
    json_t *findings = record_get(record, KEY_FINDINGS);
    for (size_t i = json_array_size(findings); i > 0; i--)
        if (finding_direction(json_array_get(findings, i - 1)) == direction) {
            finding_debug(json_array_get(findings, i - 1), "withdrawn for an MTU black hole");
            json_array_remove(findings, i - 1);
        }
    json_object_update(record_append(record, KEY_FINDINGS), finding);
}

void tcp_explain_stall(const struct job *job, struct session *session, json_t *record)
{
    const struct tcp_options *options = job_options(job);
    enum cause cause = session->failure.cause;
    bool stalled[] = {has_stalled(session, options, record, FORWARD),
                      has_stalled(session, options, record, REVERSE)};
    if ((cause != CAUSE_NONE && cause != CAUSE_NO_DATA && cause != CAUSE_FAR_END) ||
        (!stalled[FORWARD] && !stalled[REVERSE]))
        return;
    json_t *found = measure_mtu(job, session);
    double least = INFINITY;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        json_t *finding = record_finding(found, FINDING_MTU_BLACK_HOLE, direction);
        double mtu = record_number(record_figures(found, direction), METRIC_MTU_BYTES);
        bool fitted =
            options->tuning.mss && (double)options->tuning.mss <= tcp_mss_for(session, mtu);
        if (finding && stalled[direction] && !fitted) {
            replace_figures(record, direction, finding);
            least = fmin(least, mtu);
        }
    }
    json_decref(found);
    if (isinf(least))
        return;
    session->failure = (struct failure){0};
    failure_set(&session->failure, CAUSE_NO_DATA,
                "no data got through an MTU black hole, which drops packets over %.0f bytes; "
                "measure with --mss %.0f",
                least, tcp_mss_for(session, least));
}
