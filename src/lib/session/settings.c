#include "session/settings.h"

#include "base/text.h"
#include "net/address.h"
#include "session/session.h"

#include <net/if.h>
#include <string.h>

#define AT(member) .offset = offsetof(struct settings, member)

enum { YEAR_S = 366 * 86400 };

static bool is_target(const char *text)
{
    char host[HOST_NAME_BYTES];
    int port = 0;
    if (!split_host_port(text, host, sizeof host, &port) || !text_is_printable(host))
        return false;
    /* The resolver would read "10.1" or "010.0.0.1" as some other host's address. */
    bool must_be_numeric = strchr(host, ':') || host[strspn(host, "0123456789.")] == '\0';
    return must_be_numeric ? address_is_valid(host) : *host != '-' && !strpbrk(host, " /@");
}

static bool is_device(const char *text)
{
    return strlen(text) < IF_NAMESIZE;
}

/* IANA's registry of code points, with the usual short forms. */
static const struct option_word classes[] = {
    {"af41", "34"}, {"af11", "10"},        {"af12", "12"}, {"af13", "14"}, {"af21", "18"},
    {"af22", "20"}, {"af23", "22"},        {"af31", "26"}, {"af32", "28"}, {"af33", "30"},
    {"af42", "36"}, {"af43", "38"},        {"cs0", "0"},   {"cs1", "8"},   {"cs2", "16"},
    {"cs3", "24"},  {"cs4", "32"},         {"cs5", "40"},  {"cs6", "48"},  {"cs7", "56"},
    {"be", "0"},    {"df", "0"},           {"ef", "46"},   {"le", "1"},    {"nqb", "45"},
    {"va", "44"},   {"voice-admit", "44"}, {NULL, NULL}};

static const struct sonde_option rows[] = {
    {"target", .letter = "c", .type = OPTION_TEXT, AT(target), .value = "HOST",
     .accepts = is_target, .example = "far.example.org, 192.0.2.1:5210 or [2001:db8::1]:5210",
     .help = "the far end; the same as the HOST argument"},
    {"port", .letter = "p", .type = OPTION_COUNT, AT(port), .min = 1, .max = 65535,
     .example = "5210", .help = "the server's port, unless HOST names one (default 5210)"},
    {"ipv4", "version4", .letter = "4", .type = OPTION_SWITCH, AT(ipv4), .traits = OPTION_RECORDED,
     .help = "use IPv4 only"},
    {"ipv6", "version6", .letter = "6", .type = OPTION_SWITCH, AT(ipv6), .traits = OPTION_RECORDED,
     .help = "use IPv6 only"},
    {"bind", .letter = "B", .type = OPTION_TEXT, AT(bind), .value = "ADDRESS",
     .accepts = address_is_valid, .example = "192.0.2.1", .help = "send from this local address"},
    {"bind-dev", .type = OPTION_TEXT, AT(bind_device), .value = "INTERFACE", .accepts = is_device,
     .example = "eth0", .help = "send through this interface"},
    {"tos", .letter = "S", .type = OPTION_COUNT, AT(tos), .max = 255, .example = "0x20",
     .traits = OPTION_MEASUREMENT, .help = "mark the test's packets with this TOS byte"},
    {"dscp", .type = OPTION_COUNT, AT(dscp), .max = 63, .example = "46", .words = classes,
     .traits = OPTION_MEASUREMENT,
     .help = "mark them with this DSCP: a number, or a name such as ef or af41"},
    {"reverse", .letter = "R", .type = OPTION_SWITCH, AT(reverse), .traits = OPTION_MEASUREMENT,
     .help = "the far end sends"},
    {"bidir", .type = OPTION_SWITCH, AT(bidir), .traits = OPTION_MEASUREMENT,
     .help = "measure both directions"},
    {"every", .type = OPTION_TIME, AT(every), .min = 0.01, .max = YEAR_S, .example = "1min",
     .help = "keep measuring, a sample this often"},
    {"count", .type = OPTION_COUNT, AT(count), .min = 1, .max = 1e12, .example = "10",
     .help = "stop after this many samples"},
    {"label", .type = OPTION_LIST, AT(labels), .value = "KEY=VALUE", .accepts = is_label,
     .example = "site_name=Geneva", .help = "add a label to the record; may be repeated"},
    {"timeout", .type = OPTION_TIME, AT(timeout), .min = 0.001, .max = YEAR_S, .example = "30s",
     .help = "hard limit on the whole run"},
    {"max-wait", .type = OPTION_TIME, AT(max_wait), .max = 86400, .fallback = "60s",
     .help = "limit on the wait in the server's queue"},
    {"silence", .type = OPTION_TIME, AT(silence), .min = 1, .max = 120, .fallback = "10s",
     .traits = OPTION_SHARED, .help = "give up when the far end is silent this long"},
    {"key-file", .type = OPTION_TEXT, AT(key_file), .value = "FILE",
     .help = "authenticate with the shared key in this file"},
};

const struct option_table settings_table = OPTION_TABLE(rows, struct settings);

static bool refuse_both(struct failure *failure, const char *one, const char *other)
{
    return failure_set(failure, CAUSE_USAGE, "%s and %s contradict each other; give one", one,
                       other);
}

bool settings_validate(const struct settings *settings, struct failure *failure)
{
    if (settings->ipv4 && settings->ipv6)
        return refuse_both(failure, "-4", "-6");
    if (settings->reverse && settings->bidir)
        return refuse_both(failure, "--reverse", "--bidir");
    if (settings->tos && settings->dscp)
        return refuse_both(failure, "--tos", "--dscp");
    return true;
}

bool settings_measure(const struct settings *settings, enum direction direction)
{
    return settings->bidir || settings->reverse == (direction == REVERSE);
}

int settings_tos(const struct settings *settings)
{
    return (int)(settings->dscp ? settings->dscp << 2 : settings->tos);
}
