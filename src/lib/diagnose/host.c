#include "diagnose/host.h"

#include "base/units.h"
#include "diagnose/buffer.h"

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

static double number(const struct audit *audit, const char *key)
{
    return record_number(audit->host, key);
}

static bool is_off(const json_t *host, const char *key)
{
    return json_is_false(record_get(host, key));
}

static bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; at && (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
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
    json_array_append_new(record_get(audit->host, "commands"), json_string(command));
}

#define FIND(audit, code, ...)                                                                     \
    name_host(audit, record_add_finding((audit)->record, code, DIRECTIONS, __VA_ARGS__))

static json_t *name_host(const struct audit *audit, json_t *finding)
{
    record_set_text(finding, "host", audit->name);
    return finding;
}

static struct phrase rate_of_window(const struct audit *audit, double bytes)
{
    return rate_phrase(8 * bytes / audit->rtt);
}

static void check_autotuning_limit(const struct audit *audit, const char *key, const char *verb)
{
    const json_t *limits = record_get(audit->host, key);
    double most = record_number(limits, "max_bytes");
    double wanted = buffer_for(audit->bps, audit->rtt);
    if (!(most < fmin(2 * audit->bdp, wanted)))
        return;
    json_t *finding =
        FIND(audit, "window-limited",
             "net.ipv4.%s on %s ends at %s, so a stream may %s as little as %s.", key, audit->name,
             size_phrase(most).text, verb, rate_of_window(audit, most / 2).text);
    prescribe(audit, finding, "sysctl -w net.ipv4.%s='%.0f %.0f %.0f'", key,
              fmax(record_number(limits, "min_bytes"), 4096),
              fmax(record_number(limits, "default_bytes"), 4096), wanted);
}

static void check_request_limit(const struct audit *audit, const char *key, const char *sysctl)
{
    /* The kernel doubles what a program asks for. */
    double wanted = buffer_for(audit->bps, audit->rtt) / 2;
    if (!(number(audit, key) < fmin(audit->bdp, wanted)))
        return;
    json_t *finding = FIND(audit, "window-clamped",
                           "%s on %s grants %s to programs that size their own buffers, enough "
                           "for about %s.",
                           sysctl, audit->name, size_phrase(number(audit, key)).text,
                           rate_of_window(audit, number(audit, key)).text);
    prescribe(audit, finding, "sysctl -w %s=%.0f", sysctl, wanted);
}

static void check_windows(const struct audit *audit)
{
    if (is_off(audit->host, "window_scaling") && audit->bdp > UNSCALED_WINDOW)
        prescribe(audit,
                  FIND(audit, "window-limited",
                       "Window scaling is off on %s, which holds a stream to %s.", audit->name,
                       rate_of_window(audit, UNSCALED_WINDOW).text),
                  "sysctl -w net.ipv4.tcp_window_scaling=1");
    double fixed = number(audit, "tcp_rmem.default_bytes");
    if (is_off(audit->host, "autotuning") && fixed < 2 * audit->bdp)
        prescribe(audit,
                  FIND(audit, "window-limited",
                       "Autotuning is off on %s, so its receive buffers stay at %s.", audit->name,
                       size_phrase(fixed).text),
                  "sysctl -w net.ipv4.tcp_moderate_rcvbuf=1");
    check_autotuning_limit(audit, "tcp_rmem", "receive");
    check_autotuning_limit(audit, "tcp_wmem", "send");
    check_request_limit(audit, "rmem_max_bytes", "net.core.rmem_max");
    check_request_limit(audit, "wmem_max_bytes", "net.core.wmem_max");
}

static void check_stack(const struct audit *audit)
{
    if (is_off(audit->host, "sack"))
        prescribe(audit,
                  FIND(audit, "sack-off",
                       "Selective acknowledgements are off on %s, so each lost packet costs a "
                       "round trip.",
                       audit->name),
                  "sysctl -w net.ipv4.tcp_sack=1");

    /* Reno halves its window at a loss, and regains one segment a round trip. */
    double recovery_s = audit->bdp / USUAL_SEGMENT_BYTES / 2 * audit->rtt;
    bool has_bbr = has_word(record_text(audit->host, "congestion_available"), "bbr");
    if (has_word(record_text(audit->host, "congestion"), "reno") && recovery_s > 10)
        prescribe(audit,
                  FIND(audit, "slow-stack",
                       "%s sends with Reno, which needs %s to get over a loss.", audit->name,
                       time_phrase(recovery_s).text),
                  "sysctl -w net.ipv4.tcp_congestion_control=%s", has_bbr ? "bbr" : "cubic");

    double threshold = number(audit, "cached.ssthresh_segments") * USUAL_SEGMENT_BYTES;
    if (threshold < audit->bdp / 2 && audit->peer_address)
        prescribe(audit,
                  FIND(audit, "cached-metrics",
                       "%s remembers a loss on this path, so new connections leave slow start at "
                       "about %s.",
                       audit->name, rate_of_window(audit, threshold).text),
                  "ip tcp_metrics delete %s", audit->peer_address);
}

static void check_queue(const struct audit *audit)
{
    const char *qdisc = record_text(audit->host, "interface.qdisc");
    if (!has_word(qdisc, "pfifo_fast") && !has_word(qdisc, "pfifo"))
        return;
    if (audit->bps >= FAST_BPS)
        prescribe(audit,
                  FIND(audit, "fifo-qdisc",
                       "%s on %s has the qdisc %s, where a transfer's bursts delay all other "
                       "traffic.",
                       audit->interface, audit->name, qdisc),
                  "tc qdisc replace dev %s root fq", audit->interface);
    /* A millisecond covers one pause of the driver. */
    double per_millisecond = audit->bps / 8 / number(audit, "interface.mtu_bytes") / 1000;
    double packets = number(audit, "interface.txqueuelen");
    if (packets < per_millisecond && isfinite(per_millisecond))
        prescribe(audit,
                  FIND(audit, "short-txqueue",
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
        if (is_off(record_get(audit->host, "interface.offloads"), names[i])) {
            snprintf(off + strlen(off), sizeof off - strlen(off), "%s%s", *off ? ", " : "",
                     names[i]);
            snprintf(settings + strlen(settings), sizeof settings - strlen(settings), " %s on",
                     names[i]);
        }
    if (*off && audit->bps > FAST_BPS)
        prescribe(audit,
                  FIND(audit, "offloads-off",
                       "%s on %s has offloads off (%s), so the processor handles every packet. Not "
                       "every driver has them all.",
                       audit->interface, audit->name, off),
                  "ethtool -K %s%s", audit->interface, settings);
}

static void check_link(const struct audit *audit)
{
    double speed = number(audit, "interface.speed_bps");
    if (speed < audit->bps)
        finding_set_remedy(FIND(audit, "slow-interface", "%s on %s runs at %s, below the goal.",
                                audit->interface, audit->name, rate_phrase(speed).text),
                           "Check the cable and the negotiated speed, or use a faster interface.");
    /* No line to apply: a larger MTU on one host alone makes a black hole. */
    double mtu = number(audit, "interface.mtu_bytes");
    if (audit->bps >= VERY_FAST_BPS && mtu < JUMBO_MTU && mtu > 0)
        finding_set_remedy(
            FIND(audit, "small-mtu",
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

static void audit_host(json_t *record, const char *key, const char *name, const char *peer_address)
{
    json_t *host = record_get(record, key);
    if (!host)
        return;
    record_set_json(host, "commands", json_array());
    const struct audit audit = {.record = record,
                                .host = host,
                                .name = record_text(record, name),
                                .peer_address = record_text(record, peer_address),
                                .interface = safe_name(record_text(host, "interface.name")),
                                .bps = record_number(record, "goal.rate_bps"),
                                .rtt = record_number(record, "goal.rtt_s"),
                                .bdp = record_number(record, "goal.bdp_bytes")};
    check_windows(&audit);
    check_stack(&audit);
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
    const char *buffer =
        is_off(receiver, "autotuning") ? "tcp_rmem.default_bytes" : "tcp_rmem.max_bytes";
    double window =
        fmin(record_number(sender, "tcp_wmem.max_bytes"), record_number(receiver, buffer)) / 2;
    if (is_off(sender, "window_scaling") || is_off(receiver, "window_scaling"))
        window = fmin(window, UNSCALED_WINDOW);
    double wire = fmin(record_number(sender, "interface.speed_bps"),
                       record_number(receiver, "interface.speed_bps"));
    json_t *figures = record_object(record, direction_name(direction));
    record_set(figures, "window_bytes", window);
    record_set(figures, "stream_bps", fmin(8 * window / record_number(record, "goal.rtt_s"), wire));
}

void diagnose_hosts(json_t *record)
{
    double bdp = record_number(record, "goal.rate_bps") / 8 * record_number(record, "goal.rtt_s");
    record_set(record, "goal.bdp_bytes", bdp);
    const json_t *source = record_get(record, "source_host");
    const json_t *target = record_get(record, "target_host");
    set_ceiling(record, FORWARD, source, target);
    set_ceiling(record, REVERSE, target, source);

    if (2 * bdp > TCP_WINDOW_MOST)
        finding_set_remedy(
            record_add_finding(record, "window-limited", DIRECTIONS,
                               "%s in flight is more than one stream can be sure of.",
                               size_phrase(bdp).text),
            "Use at least %.0f streams.", ceil(2 * bdp / TCP_WINDOW_MOST));
    audit_host(record, "source_host", "source", "target_address");
    audit_host(record, "target_host", "target", "source_address");
}
