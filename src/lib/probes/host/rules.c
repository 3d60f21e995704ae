#include "probes/host/rules.h"

#include "base/text.h"
#include "base/units.h"
#include "probes/tcp/rules/buffer.h"
#include "record/findings.h"

#include <stdio.h>
#include <string.h>

enum { UNSCALED_WINDOW = 65535, JUMBO_MTU = 9000 };

/* From these rates up, the work for each packet begins to matter. */
#define FAST_BPS 1e9
#define VERY_FAST_BPS 1e10

struct audit {
    json_t *record, *host;
    const char *name;
    const char *peer_address; /* NULL without a far end */
    const char *interface;    /* NULL unless its name is safe to paste into a shell */
    double bps, rtt, bdp;
};

static double number(const struct audit *audit, enum key key)
{
    return record_number(audit->host, key);
}

static bool is_off(const json_t *host, enum key key)
{
    return json_is_false(record_get(host, key));
}

/* The command becomes the finding's remedy and one of the host's lines to apply. */
PRINTF_LIKE(3)
static void prescribe(const struct audit *audit, json_t *finding, const char *format, ...)
{
    char command[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    finding_set_remedy(finding, "On %s: %s", audit->name, command);
    json_array_append_new(record_get(audit->host, KEY_COMMANDS), json_string(command));
}

#define FIND(audit, code, ...)                                                                     \
    name_host(audit, record_add_finding((audit)->record, code, DIRECTIONS, __VA_ARGS__))

static json_t *name_host(const struct audit *audit, json_t *finding)
{
    record_set_text(finding, KEY_HOST, audit->name);
    return finding;
}

static struct phrase rate_of_window(const struct audit *audit, double bytes)
{
    return rate_phrase(8 * bytes / audit->rtt);
}

static void check_autotuning_limit(const struct audit *audit, enum key key, const char *verb)
{
    const json_t *limits = record_get(audit->host, key);
    double most = record_number(limits, KEY_MAX_BYTES);
    double wanted = buffer_for(audit->bps, audit->rtt);
    if (!(most < fmin(2 * audit->bdp, wanted)))
        return;
    json_t *finding =
        FIND(audit, FINDING_WINDOW_LIMITED,
             "net.ipv4.%s on %s ends at %s, so a stream may %s as little as %s.", key_path(key),
             audit->name, size_phrase(most).text, verb, rate_of_window(audit, most / 2).text);
    prescribe(audit, finding, "sysctl -w net.ipv4.%s='%.0f %.0f %.0f'", key_path(key),
              fmax(record_number(limits, KEY_MIN_BYTES), 4096),
              fmax(record_number(limits, KEY_DEFAULT_BYTES), 4096), wanted);
}

static void check_request_limit(const struct audit *audit, enum key key, const char *sysctl)
{
    /* The kernel doubles what a program asks for. */
    double wanted = buffer_for(audit->bps, audit->rtt) / 2;
    if (!(number(audit, key) < fmin(audit->bdp, wanted)))
        return;
    json_t *finding = FIND(audit, FINDING_WINDOW_CLAMPED,
                           "%s on %s grants %s to programs that size their own buffers, enough "
                           "for about %s.",
                           sysctl, audit->name, size_phrase(number(audit, key)).text,
                           rate_of_window(audit, number(audit, key)).text);
    prescribe(audit, finding, "sysctl -w %s=%.0f", sysctl, wanted);
}

static void check_windows(const struct audit *audit)
{
    if (is_off(audit->host, KEY_WINDOW_SCALING) && audit->bdp > UNSCALED_WINDOW)
        prescribe(audit,
                  FIND(audit, FINDING_WINDOW_LIMITED,
                       "Window scaling is off on %s, which limits a stream to %s.", audit->name,
                       rate_of_window(audit, UNSCALED_WINDOW).text),
                  "sysctl -w net.ipv4.tcp_window_scaling=1");
    double fixed = number(audit, KEY_TCP_RMEM_DEFAULT_BYTES);
    if (is_off(audit->host, KEY_AUTOTUNING) && fixed < 2 * audit->bdp)
        prescribe(audit,
                  FIND(audit, FINDING_WINDOW_LIMITED,
                       "Autotuning is off on %s, so its receive buffers stay at %s.", audit->name,
                       size_phrase(fixed).text),
                  "sysctl -w net.ipv4.tcp_moderate_rcvbuf=1");
    check_autotuning_limit(audit, KEY_TCP_RMEM, "receive");
    check_autotuning_limit(audit, KEY_TCP_WMEM, "send");
    check_request_limit(audit, KEY_RMEM_MAX_BYTES, "net.core.rmem_max");
    check_request_limit(audit, KEY_WMEM_MAX_BYTES, "net.core.wmem_max");
}

static void check_congestion_control(const struct audit *audit)
{
    if (is_off(audit->host, KEY_SACK))
        prescribe(audit,
                  FIND(audit, FINDING_SACK_OFF,
                       "Selective acknowledgements are off on %s, so each lost packet costs a "
                       "round trip.",
                       audit->name),
                  "sysctl -w net.ipv4.tcp_sack=1");

    /* Reno halves its window at a loss, and regains one segment a round trip. */
    double recovery_s = audit->bdp / USUAL_SEGMENT_BYTES / 2 * audit->rtt;
    bool has_bbr = has_word(record_text(audit->host, KEY_CONGESTION_AVAILABLE), "bbr");
    if (has_word(record_text(audit->host, METRIC_CONGESTION), "reno") && recovery_s > 10)
        prescribe(audit,
                  FIND(audit, FINDING_SLOW_STACK,
                       "%s sends with Reno, which needs %s to recover from a loss.", audit->name,
                       time_phrase(recovery_s).text),
                  "sysctl -w net.ipv4.tcp_congestion_control=%s", has_bbr ? "bbr" : "cubic");

    double threshold = number(audit, KEY_CACHED_SSTHRESH_SEGMENTS) * USUAL_SEGMENT_BYTES;
    if (threshold < audit->bdp / 2 && audit->peer_address)
        prescribe(audit,
                  FIND(audit, FINDING_CACHED_METRICS,
                       "%s has cached a loss on this path, so new connections leave slow start at "
                       "about %s.",
                       audit->name, rate_of_window(audit, threshold).text),
                  "ip tcp_metrics delete %s", audit->peer_address);
}

static void check_queue(const struct audit *audit)
{
    const char *per_queue = record_text(audit->host, KEY_INTERFACE_QUEUE_QDISC);
    const char *qdisc = per_queue ? per_queue : record_text(audit->host, KEY_INTERFACE_QDISC);
    if (!has_word(qdisc, "pfifo_fast") && !has_word(qdisc, "pfifo"))
        return;
    if (audit->bps >= FAST_BPS)
        prescribe(audit,
                  FIND(audit, FINDING_FIFO_QDISC,
                       "%s on %s has the qdisc %s, where a transfer's bursts delay all other "
                       "traffic.",
                       audit->interface, audit->name, qdisc),
                  /* One fq at the root would put every queue behind one lock. A new mq takes the
                     default. */
                  per_queue ? "sysctl -w net.core.default_qdisc=fq && tc qdisc replace dev %s root "
                              "handle 5e: mq"
                            : "tc qdisc replace dev %s root fq",
                  audit->interface);
    /* A millisecond covers one pause of the driver. */
    double per_millisecond = audit->bps / 8 / number(audit, KEY_INTERFACE_MTU) / 1000;
    double packets = number(audit, KEY_INTERFACE_TXQUEUELEN);
    if (packets < per_millisecond && isfinite(per_millisecond))
        prescribe(audit,
                  FIND(audit, FINDING_SHORT_TXQUEUE,
                       "The txqueuelen of %s on %s is %.0f, less than a millisecond of packets.",
                       audit->interface, audit->name, packets),
                  "ip link set dev %s txqueuelen %.0f", audit->interface,
                  1000 * ceil(2 * per_millisecond / 1000));
}

static void check_offloads(const struct audit *audit)
{
    static const char *const names[] = {"rx", "tx", "tso", "gso", "gro"};
    char off[64] = "";
    char settings[64] = "";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (json_is_false(json_at(record_get(audit->host, KEY_INTERFACE_OFFLOADS), names[i]))) {
            snprintf(off + strlen(off), sizeof off - strlen(off), "%s%s", *off ? ", " : "",
                     names[i]);
            snprintf(settings + strlen(settings), sizeof settings - strlen(settings), " %s on",
                     names[i]);
        }
    if (*off && audit->bps > FAST_BPS)
        prescribe(audit,
                  FIND(audit, FINDING_OFFLOADS_OFF,
                       "%s on %s has offloads off (%s), so the processor handles every packet. Not "
                       "every driver has them all.",
                       audit->interface, audit->name, off),
                  "ethtool -K %s%s", audit->interface, settings);
}

static void check_link(const struct audit *audit)
{
    double speed = number(audit, KEY_INTERFACE_SPEED_BPS);
    if (speed < audit->bps)
        finding_set_remedy(FIND(audit, FINDING_SLOW_INTERFACE,
                                "%s on %s runs at %s, below the goal.", audit->interface,
                                audit->name, rate_phrase(speed).text),
                           "Check the cable and the negotiated speed, or use a faster interface.");
    /* No line to apply: a larger MTU on one host alone makes a black hole. */
    double mtu = number(audit, KEY_INTERFACE_MTU);
    if (audit->bps >= VERY_FAST_BPS && mtu < JUMBO_MTU && mtu > 0)
        finding_set_remedy(
            FIND(audit, FINDING_SMALL_MTU,
                 "With its MTU of %.0f, %s on %s has to pass %.1f million packets a second.", mtu,
                 audit->interface, audit->name, audit->bps / 8 / mtu / 1e6),
            "If every device on the path takes jumbo frames, set an MTU of 9000 at both ends and "
            "confirm it with sonde-mtu.");
}

/* The far end chose this name, and someone will paste it into a root shell. */
static const char *safe_name(const char *name)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return name && *name && *name != '-' && name[strspn(name, safe)] == '\0' ? name : NULL;
}

static void audit_host(json_t *record, enum key key, enum key name, enum key peer_address)
{
    json_t *host = record_get(record, key);
    if (!host)
        return;
    record_set_json(host, KEY_COMMANDS, json_array());
    const struct audit audit = {.record = record,
                                .host = host,
                                .name = record_text(record, name),
                                .peer_address = record_text(record, peer_address),
                                .interface = safe_name(record_text(host, KEY_INTERFACE_NAME)),
                                .bps = record_number(record, KEY_GOAL_RATE_BPS),
                                .rtt = record_number(record, KEY_GOAL_RTT_S),
                                .bdp = record_number(record, KEY_GOAL_BDP_BYTES)};
    check_windows(&audit);
    check_congestion_control(&audit);
    if (!audit.interface)
        return;
    check_link(&audit);
    check_queue(&audit);
    check_offloads(&audit);
}

/* Either host may be NULL: fmin passes over what is unknown. */
static void set_ceiling(json_t *record, enum direction direction, const json_t *sender,
                        const json_t *receiver)
{
    enum key buffer =
        is_off(receiver, KEY_AUTOTUNING) ? KEY_TCP_RMEM_DEFAULT_BYTES : KEY_TCP_RMEM_MAX_BYTES;
    double window =
        fmin(record_number(sender, KEY_TCP_WMEM_MAX_BYTES), record_number(receiver, buffer)) / 2;
    if (is_off(sender, KEY_WINDOW_SCALING) || is_off(receiver, KEY_WINDOW_SCALING))
        window = fmin(window, UNSCALED_WINDOW);
    double wire = fmin(record_number(sender, KEY_INTERFACE_SPEED_BPS),
                       record_number(receiver, KEY_INTERFACE_SPEED_BPS));
    json_t *figures = record_make_figures(record, direction);
    record_set(figures, METRIC_WINDOW_BYTES, window);
    record_set(figures, METRIC_STREAM_BPS,
               fmin(8 * window / record_number(record, KEY_GOAL_RTT_S), wire));
}

void diagnose_hosts(json_t *record)
{
    double bdp =
        record_number(record, KEY_GOAL_RATE_BPS) / 8 * record_number(record, KEY_GOAL_RTT_S);
    record_set(record, KEY_GOAL_BDP_BYTES, bdp);
    const json_t *source = record_get(record, KEY_SOURCE_HOST);
    const json_t *target = record_get(record, KEY_TARGET_HOST);
    set_ceiling(record, FORWARD, source, target);
    set_ceiling(record, REVERSE, target, source);

    if (2 * bdp > TCP_WINDOW_MOST)
        finding_set_remedy(
            record_add_finding(record, FINDING_WINDOW_LIMITED, DIRECTIONS,
                               "%s in flight is more than one stream's window can reliably cover.",
                               size_phrase(bdp).text),
            "Use at least %.0f streams.", ceil(2 * bdp / TCP_WINDOW_MOST));
    audit_host(record, KEY_SOURCE_HOST, KEY_SOURCE, KEY_TARGET_ADDRESS);
    audit_host(record, KEY_TARGET_HOST, KEY_TARGET, KEY_SOURCE_ADDRESS);
}
