#include "probes/tcp/rules/middlebox.h"

#include "base/text.h"
#include "base/units.h"
#include "probes/tcp/rules/buffer.h"
#include "record/findings.h"

#include <stdlib.h>

#define HEADER_BYTES 52 /* IPv4, TCP and timestamps */
/* No tunnel needs less: IPv6 must get 1280 bytes through, which leaves 1208 for payload. */
#define NEEDLESS_MSS_BYTES 1100
#define TIMESTAMP_BYTES 12 /* by which two ends differ if only one uses timestamps */

static const json_t *account(const json_t *figures, enum key end, enum key stage)
{
    return record_get(record_get(figures, end), stage);
}

static int ends_with(const json_t *figures, enum key stage, enum key option)
{
    return record_flag(account(figures, KEY_SENDER, stage), option) +
           record_flag(account(figures, KEY_RECEIVER, stage), option);
}

static bool was_stripped(const json_t *figures, enum key option)
{
    return ends_with(figures, KEY_OFFERED, option) == 2 &&
           ends_with(figures, KEY_NEGOTIATED, option) < 2;
}

static double mss_of(const json_t *figures, enum key end, enum key stage)
{
    return record_number(account(figures, end, stage), METRIC_MSS_BYTES);
}

void compare_handshakes(json_t *figures)
{
    static const enum key options[] = {KEY_WINDOW_SCALING, KEY_SACK, METRIC_TIMESTAMPS, KEY_ECN};
    struct text text = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (was_stripped(figures, options[i]))
            text_add(&text, "%s%s", text.length ? " " : "", key_path(options[i]));
    char *words = text_finish(&text);
    record_set_text(figures, KEY_STRIPPED_OPTIONS, words && *words ? words : NULL);
    free(words);

    double sender = mss_of(figures, KEY_SENDER, KEY_OFFERED);
    double receiver = mss_of(figures, KEY_RECEIVER, KEY_OFFERED);
    bool same_options = ends_with(figures, KEY_NEGOTIATED, METRIC_TIMESTAMPS) != 1;
    double used =
        mss_of(figures, KEY_SENDER, KEY_NEGOTIATED) + (same_options ? 0 : TIMESTAMP_BYTES);
    if (used < sender && used < receiver)
        record_set(figures, KEY_UNCLAMPED_MSS_BYTES, fmin(sender, receiver));
}

bool lacks_window_scaling(const json_t *figures)
{
    return json_is_false(
               record_get(account(figures, KEY_SENDER, KEY_NEGOTIATED), KEY_WINDOW_SCALING)) ||
           json_is_false(
               record_get(account(figures, KEY_RECEIVER, KEY_NEGOTIATED), KEY_WINDOW_SCALING));
}

static void advise_on_stripping(json_t *finding, const char *option)
{
    finding_set_remedy(finding,
                       "Have the firewall, load balancer or proxy on the path pass the %s option "
                       "in both SYN and SYN-ACK. Both hosts have it on, so no sysctl will help.",
                       option);
}

static bool find_unscaled_window(json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    if (sender_misreads_window(figures)) {
        advise_on_stripping(
            record_add_finding(
                record, FINDING_TCP_OPTIONS_STRIPPED, direction,
                "A middlebox removed the window scale option in one direction only, so the sender "
                "takes the receive window for a fraction of its size."),
            "window scale");
        return true;
    }
    double window = record_number(figures, METRIC_RECEIVE_WINDOW_BYTES) /
                    fmax(1, (double)json_array_size(record_get(figures, METRIC_STREAMS)));
    /* A smaller window is the buffer's doing, and a larger one was scaled all the same. */
    if (!was_stripped(figures, KEY_WINDOW_SCALING) ||
        !(window >= 0.9 * UNSCALED_WINDOW_BYTES && window <= UNSCALED_WINDOW_BYTES))
        return false;
    double rtt = record_number(figures, METRIC_RTT_MEAN_S), allowed = 8 * window / rtt;
    json_t *finding = record_add_finding(
        record, FINDING_TCP_OPTIONS_STRIPPED, direction,
        "A middlebox removed the window scale option from the handshake, so the window cannot "
        "pass 64 KB; at an RTT of %s that allows a stream at most %s.",
        time_phrase(rtt).text, rate_phrase(allowed).text);
    record_set(finding, KEY_ALLOWED_BPS, allowed);
    advise_on_stripping(finding, "window scale");
    return true;
}

static bool find_missing_sack(json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    double retransmits = record_number(figures, METRIC_RETRANSMITS);
    if (!was_stripped(figures, KEY_SACK) || !(retransmits > 0))
        return false;
    advise_on_stripping(
        record_add_finding(record, FINDING_TCP_OPTIONS_STRIPPED, direction,
                           "A middlebox removed the SACK option from the handshake. Without it "
                           "TCP repairs one lost segment a round trip, or times out; this "
                           "transfer retransmitted %.0f.",
                           retransmits),
        "SACK-permitted");
    return true;
}

static void find_clamped_mss(json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    double used = mss_of(figures, KEY_SENDER, KEY_NEGOTIATED);
    double offered = record_number(figures, KEY_UNCLAMPED_MSS_BYTES);
    if (!(used < NEEDLESS_MSS_BYTES && used < 0.75 * offered))
        return;
    json_t *finding = record_add_finding(
        record, FINDING_MSS_CLAMPED, direction,
        "A middlebox lowered the MSS from %.0f to %.0f bytes. Headers then take at least %.0f%% of "
        "a full link, and under loss the rate falls with the MSS.",
        offered, used, floor(100 * HEADER_BYTES / (used + HEADER_BYTES)));
    finding_set_remedy(finding, "Find the path MTU with sonde-mtu, and have the router or firewall "
                                "clamp the MSS no lower than that needs.");
}

bool diagnose_middlebox(json_t *record, enum direction direction, enum tcp_limit limit)
{
    const json_t *figures = record_figures(record, direction);
    if (limit == LIMIT_OFFERED_RATE || limit == LIMIT_DISK)
        return false;
    if (limit == LIMIT_RECEIVE_WINDOW && find_unscaled_window(record, direction))
        return true;
    /* A full buffer at its largest accounts for the rate, whatever a loss cost. */
    if ((limit == LIMIT_RECEIVE_WINDOW && buffer_cannot_grow(record_get(figures, KEY_RECEIVER))) ||
        (limit == LIMIT_SEND_BUFFER && buffer_cannot_grow(record_get(figures, KEY_SENDER))))
        return false;
    bool lacks_sack = find_missing_sack(record, direction);
    if (limit == LIMIT_PATH)
        find_clamped_mss(record, direction);
    return lacks_sack;
}
