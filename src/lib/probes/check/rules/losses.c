/* Packets that the path drops although it has room: the large ones, those of some flows, or any.
 * Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */
#include "probes/check/rules/causes.h"
#include "probes/tcp/rules/path.h"

/* Of what is available: loss that leaves TCP more is not worth the name. */
static const double COSTLY_SHARE = 0.7;
/* With a hundred probes a second, rarer loss cannot be placed in a few seconds. */
static const double LEAST_PLACED_LOSS = 0.008;
/* Losses that a survey would have met, with a chance of 2% that it met none. */
static const double SURELY_SEEN = 4;

static bool is_routed(const struct path_case *path, enum experiment_kind kind)
{
    return path->outcomes[kind].worked &&
           case_number(path, METRIC_HOP_COUNT) == (double)path->outcomes[kind].hops.count + 1;
}

enum judgement judge_black_hole(const struct path_case *path, unsigned *wanted)
{
    if (!case_finding(path, FINDING_MTU_BLACK_HOLE))
        return record_get(path->figures, METRIC_MTU_BYTES) ? CAUSE_RULED_OUT : CAUSE_UNTESTED;
    *wanted |= WANT(BLACK_HOLE_HOP);
    return CAUSE_SHOWN;
}

void name_black_hole(struct path_case *path)
{
    if (is_routed(path, EXPERIMENT_BLACK_HOLE_HOP))
        case_place(path, case_finding(path, FINDING_MTU_BLACK_HOLE),
                   place_loss(&path->outcomes[EXPERIMENT_BLACK_HOLE_HOP].hops, 1));
}

enum judgement judge_uneven_paths(const struct path_case *path, unsigned *wanted)
{
    *wanted |= WANT(SURVEY);
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    return !survey ? CAUSE_UNTESTED : survey->lossy_flows > 0 ? CAUSE_SHOWN : CAUSE_RULED_OUT;
}

void name_uneven_paths(struct path_case *path)
{
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    json_t *finding = record_add_finding(
        path->record, FINDING_UNEVEN_PATHS, path->direction,
        "Of %d UDP flows that differ only in their source port, %.0f lost %s of their packets and "
        "the others next to none. So a transfer is fast or slow by the chance of its port.",
        SURVEY_MOST_FLOWS, survey->lossy_flows, percent_phrase(survey->lossy_flow_loss).text);
    finding_set_remedy(finding, "Ask the operator to check each member of the ECMP groups and LAGs "
                                "on the route for errors; sonde-trace --branches lists the former. "
                                "Until then, reconnect a slow transfer, or use several streams.");
}

bool case_only_tcp_loses(const struct path_case *path)
{
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    double segments = case_number(path, METRIC_BYTES) / case_number(path, METRIC_MSS_BYTES);
    return survey && survey->lost == 0 &&
           case_number(path, METRIC_CONGESTION_EVENTS) / segments * survey->sent > SURELY_SEEN;
}

static double allowed_by(const struct path_case *path, double loss)
{
    return path->diagnosis->streams *
           tcp_rate_under_loss(path->figures, loss, case_number(path, METRIC_RTT_MEAN_S));
}

static double large_packet_loss(const struct arrivals *mixed)
{
    return (mixed->lost - mixed->lost_small) / (mixed->sent - mixed->sent_small);
}

static bool spares_small_packets(const struct arrivals *mixed)
{
    return mixed->lost_small / mixed->sent_small < large_packet_loss(mixed) / SURELY_SEEN;
}

static struct place place_of_loss(const struct path_case *path)
{
    const struct arrivals *mixed = case_udp(path, EXPERIMENT_LOSS_HOP);
    if (!mixed || !is_routed(path, EXPERIMENT_LOSS_HOP) || !(large_packet_loss(mixed) > 0))
        return (struct place){0};
    struct hop_table hops = path->outcomes[EXPERIMENT_LOSS_HOP].hops;
    if (case_udp(path, EXPERIMENT_LOSS_HOP_AGAIN))
        hop_table_add(&hops, &path->outcomes[EXPERIMENT_LOSS_HOP_AGAIN].hops);
    double loss = large_packet_loss(mixed);
    struct place place = place_loss(&hops, loss);
    /* The routers' answers may be what is lost, on their way back. A clean hop is still clean. */
    if (!(case_random_loss(case_opposite(path)) < loss / SURELY_SEEN) &&
        !spares_small_packets(mixed))
        return (struct place){.after = place.after, .by = hops.count + 1};
    return place;
}

/* A second of TCP can miss loss that cripples a long transfer, so the survey's count decides
 * whether a longer one is run. And loss that only TCP meets comes from its own bursts. */
enum judgement judge_loss(const struct path_case *path, unsigned *wanted)
{
    *wanted |= WANT(SURVEY);
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    bool found = case_finding(path, FINDING_LOSS_LIMITED);
    double loss = case_random_loss(path);
    if (isnan(loss))
        return found ? CAUSE_SHOWN : CAUSE_UNTESTED;
    double room = room_for_tcp(path->figures);
    if (!found &&
        !(allowed_by(path, loss) < COSTLY_SHARE * room && tcp_heeds_loss(path->figures)) &&
        !(case_is_slow(path) && allowed_by(path, loss) < room))
        return CAUSE_RULED_OUT;
    *wanted |= loss >= LEAST_PLACED_LOSS ? WANT(LOSS_HOP) : 0;
    *wanted |= place_of_loss(path).undecided ? WANT(LOSS_HOP_AGAIN) : 0;
    if (survey->lost_unqueued >= 2 * SURELY_SEEN && case_throughput(path) < COSTLY_SHARE * room)
        return CAUSE_SHOWN;
    *wanted |= WANT(LONGER);
    const json_t *longer = path->outcomes[EXPERIMENT_LONGER].tcp;
    if (!longer)
        return found && survey->lost_unqueued > 0 ? CAUSE_SHOWN : CAUSE_UNTESTED;
    return case_throughput(path) < (loss > 0 ? COSTLY_SHARE : 0.5) * room &&
                   record_number(longer, METRIC_CONGESTION_EVENTS) >= 2 &&
                   !tcp_met_queue(path->record, longer)
               ? CAUSE_SHOWN
               : CAUSE_RULED_OUT;
}

static void add_sizes_and_place(const struct path_case *path, json_t *finding)
{
    const struct arrivals *mixed = case_udp(path, EXPERIMENT_LOSS_HOP);
    if (mixed && mixed->lost >= 2 * SURELY_SEEN && spares_small_packets(mixed))
        finding_add_sentence(finding,
                             "Small packets lost %s, which points to bit errors on a link.",
                             percent_phrase(mixed->lost_small / mixed->sent_small).text);
    case_place(path, finding, place_of_loss(path));
}

void name_loss(struct path_case *path)
{
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    json_t *finding = case_finding(path, FINDING_LOSS_LIMITED);
    double events = case_number(path, METRIC_CONGESTION_EVENTS);
    double segments = case_number(path, METRIC_BYTES) / case_number(path, METRIC_MSS_BYTES);
    if (!finding) {
        double loss = (survey->lost_unqueued + events) / (survey->sent + segments);
        double allowed = allowed_by(path, loss) / path->diagnosis->streams;
        finding = record_add_finding(
            path->record, FINDING_LOSS_LIMITED, path->direction,
            "The path drops about 1 packet in %.0f with no queueing delay. At an RTT of %s, that "
            "limits a long %s transfer to about %s a stream.",
            1 / loss, time_at(path->figures, METRIC_RTT_MEAN_S).text,
            record_text_or(path->figures, METRIC_CONGESTION, "TCP"), rate_phrase(allowed).text);
        record_set(finding, KEY_ALLOWED_BPS, allowed);
    }
    if (survey)
        finding_add_sentence(finding, "Paced UDP at %s lost %.0f of %.0f packets.",
                             rate_phrase(survey->sent_bps).text, survey->lost, survey->sent);
    finding_set_remedy(
        finding, "%s%s",
        case_only_tcp_loses(path)
            ? "Only TCP's bursts are dropped: look for a switch or firewall with too "
              "small a buffer, or pace the sender (tc qdisc fq)."
            : "Ask the operator to check the interfaces on the route for errors and drops.",
        tcp_heeds_loss(path->figures) ? " BBR on the sender mostly ignores such loss." : "");
    add_sizes_and_place(path, finding);
}
