#include "probes/check/rules/retest.h"

#include "base/text.h"
#include "base/units.h"
#include "probes/check/rules/rules.h"
#include "probes/tcp/rules/path.h"
#include "record/findings.h"
#include "record/hosts.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_STREAMS = 2, MOST_STREAMS = 8 };

#define CLEAR_GAIN 1.2

json_t *retest_candidate(const json_t *record)
{
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (record_get(record, KEY_FINDINGS), index, finding)
        if (finding_code(finding) == FINDING_WINDOW_LIMITED ||
            finding_code(finding) == FINDING_LOSS_LIMITED)
            return finding;
    return NULL;
}

static const json_t *sending_host(const json_t *hosts, enum direction direction)
{
    return record_get(hosts, direction == FORWARD ? KEY_SOURCE_HOST : KEY_TARGET_HOST);
}

/* The largest window that a program can ask for at both ends; 0 if that is not known. */
static double window_without_root(const json_t *hosts, enum direction direction)
{
    const json_t *sender = sending_host(hosts, direction);
    const json_t *receiver = sending_host(hosts, direction == FORWARD ? REVERSE : FORWARD);
    double to_send = record_number(sender, KEY_WMEM_MAX_BYTES);
    double to_receive = record_number(receiver, KEY_RMEM_MAX_BYTES);
    bool scales =
        record_flag(sender, KEY_WINDOW_SCALING) && record_flag(receiver, KEY_WINDOW_SCALING);
    return scales && to_send > 0 && to_receive > 0 ? fmin(to_send, to_receive) : 0;
}

struct retest retest_plan(const json_t *record, json_t *finding, const json_t *hosts)
{
    struct retest retest = {finding, finding_direction(finding), .streams = 1};
    const json_t *figures = record_figures(record, retest.direction);
    double rate = record_number(figures, METRIC_THROUGHPUT_BPS);
    double room = room_for_tcp(figures) / rate;
    double wanted_gain = isfinite(room) ? fmax(room, FEWEST_STREAMS) : MOST_STREAMS;
    double streams = fmin(ceil(wanted_gain), MOST_STREAMS);
    double in_flight = rate / 8 * record_number(figures, METRIC_RTT_MEAN_S);
    double most = window_without_root(hosts, retest.direction);
    if (finding_code(finding) == FINDING_WINDOW_LIMITED &&
        most >= fmin(wanted_gain, streams) * in_flight)
        retest.window_bytes = fmin(most, exp2(ceil(log2(wanted_gain * in_flight))));
    else
        retest.streams = (int64_t)streams;
    return retest;
}

static void advise_congestion_control(struct text *remedy, const json_t *record,
                                      const struct retest *retest, const json_t *hosts)
{
    const json_t *sender = sending_host(hosts, retest->direction);
    const char *allowed = record_text(sender, KEY_CONGESTION_ALLOWED);
    const char *name = record_sender(record, retest->direction);
    if (!allowed || finding_code(retest->finding) != FINDING_LOSS_LIMITED ||
        !tcp_heeds_loss(record_figures(record, retest->direction)))
        return;
    if (strstr(allowed, "bbr"))
        text_add(remedy, " Any program on %s may choose BBR (-C bbr).", name);
    else
        text_add(remedy, " Allowing BBR on %s needs root.", name);
}

static void advise(const json_t *record, const struct retest *retest, const json_t *hosts,
                   bool gained)
{
    struct text remedy = {0};
    if (gained && retest->window_bytes > 0)
        text_add(&remedy,
                 "Without root, have the program set SO_SNDBUF and SO_RCVBUF to %s (-w %.0fK). ",
                 size_phrase(retest->window_bytes).text, floor(retest->window_bytes / 1024));
    else if (gained)
        text_add(&remedy, "Without root, use %d parallel streams (-P %d). ", (int)retest->streams,
                 (int)retest->streams);
    const char *before = record_text(retest->finding, KEY_REMEDY);
    text_add(&remedy, "%s", before ? before : "");
    advise_congestion_control(&remedy, record, retest, hosts);
    char *sentences = text_finish(&remedy);
    record_set_text(retest->finding, KEY_REMEDY, sentences);
    free(sentences);
}

void retest_conclude(json_t *record, const struct retest *retest, const json_t *figures,
                     const json_t *hosts)
{
    json_t *first = record_make_figures(record, retest->direction);
    double before = record_number(first, METRIC_THROUGHPUT_BPS);
    double after = record_number(figures, METRIC_THROUGHPUT_BPS);
    if (!isfinite(after / before))
        return;
    record_set_count(first, KEY_RETEST_STREAMS, retest->streams);
    record_set(first, KEY_RETEST_WINDOW_BYTES,
               retest->window_bytes > 0 ? retest->window_bytes : NAN);
    record_set(first, METRIC_RETEST_THROUGHPUT_BPS, after);
    record_set(first, METRIC_RETEST_GAIN_RATIO, after / before);

    struct text message = {0};
    text_add(&message, "%s A retest with ", record_text(retest->finding, KEY_MESSAGE));
    if (retest->window_bytes > 0)
        text_add(&message, "a window of %s", size_phrase(retest->window_bytes).text);
    else
        text_add(&message, "%d streams", (int)retest->streams);
    bool gained = after >= CLEAR_GAIN * before;
    text_add(&message, " gave %s, ", rate_phrase(after).text);
    if (gained)
        text_add(&message, "%.1f times as much.", after / before);
    else
        text_add(&message, "no clear gain, so something else limits the rate as well.");
    char *sentences = text_finish(&message);
    record_set_text(retest->finding, KEY_MESSAGE, sentences);
    free(sentences);
    advise(record, retest, hosts, gained);
}
