#include "flow/export_values.h"

#include "base/text.h"
#include "base/units.h"
#include "input/times.h"

#include <arpa/inet.h>
#include <ctype.h>

#include <string.h>

#define SECONDS_MOST 4e9

static const struct {
    const char *title;
    const char *names[5];
    bool is_needed;
} fields[FIELDS] = {
    [FIELD_FIRST] = {"start time", {"ts", "firstSeen", "first", "t_first"}, true},
    [FIELD_LAST] = {"end time", {"te", "lastSeen", "last", "t_last"}, false},
    [FIELD_DURATION] = {"duration", {"td", "duration"}, false},
    [FIELD_PROTOCOL] = {"protocol", {"pr", "proto"}, true},
    [FIELD_SOURCE] = {"source address", {"sa", "srcAddr", "src4_addr", "src6_addr"}, true},
    [FIELD_TARGET] = {"destination address", {"da", "dstAddr", "dst4_addr", "dst6_addr"}, true},
    [FIELD_SOURCE_PORT] = {"source port", {"sp", "srcPort", "src_port"}, true},
    [FIELD_TARGET_PORT] = {"destination port", {"dp", "dstPort", "dst_port"}, true},
    [FIELD_PACKETS] = {"packet count", {"ipkt", "packets", "in_packets", "inPackets"}, true},
    [FIELD_BYTES] = {"byte count", {"ibyt", "bytes", "in_bytes", "inBytes"}, true},
    [FIELD_REPLY_PACKETS] = {"reply packet count", {"opkt", "out_packets", "outPackets"}, false},
    [FIELD_REPLY_BYTES] = {"reply byte count", {"obyt", "out_bytes", "outBytes"}, false},
    [FIELD_FLAGS] = {"TCP flags", {"flg", "flags", "tcp_flags"}, false},
    [FIELD_SAMPLED] = {"sampled mark", {"sampled"}, false},
    [FIELD_ROUTER] = {"exporter", {"ra", "routerIP", "ip4_router", "ip6_router"}, false},
};

enum export_field export_field_named(const char *name)
{
    enum export_field field = 0;
    for (; field < FIELDS; field++)
        for (const char *const *known = fields[field].names; *known; known++)
            if (tolower((unsigned char)*name) == **known && strcasecmp(name, *known) == 0)
                return field;
    return field;
}

enum export_field export_field_missing(const bool has[FIELDS])
{
    for (enum export_field field = 0; field < FIELDS; field++)
        if (fields[field].is_needed && !has[field])
            return field;
    return has[FIELD_LAST] || has[FIELD_DURATION] ? FIELDS : FIELD_DURATION;
}

const char *export_field_title(enum export_field field)
{
    return fields[field].title;
}

/* Digits only: "1.2 M", as nfdump prints without -N, has lost the count. A ".0" is a
 * table program's; longer fractions may be thousands. */
static bool read_count(const char *text, int64_t most, int64_t *count)
{
    size_t digits = strspn(text, "0123456789");
    *count = strtoll(text, NULL, 10);
    return digits > 0 && (!text[digits] || strcmp(text + digits, ".0") == 0) && *count <= most;
}

static bool read_seconds(const char *text, nanos *time)
{
    char number[CELL_BYTES];
    text_copy_printable(number, sizeof number, text);
    char *comma = strchr(number, ',');
    if (comma)
        *comma = '.';
    double seconds = 0;
    bool is_read = parse_number(number, &seconds) && seconds < SECONDS_MOST;
    /* To the microsecond, which a double still holds of a date. */
    *time = is_read ? llround(seconds * 1e6) * MICROSECOND : 0;
    return is_read;
}

/* A spreadsheet that has dropped the seconds, or the date's order, has lost the time. */
static bool read_time(const char *text, bool is_utc, nanos *time)
{
    struct written_time written;
    bool is_written = written_time_parse(text, DATE_ORDERS, &written);
    if (is_written)
        *time = MAX(written_time_instant(&written, !is_utc), 0);
    bool is_read =
        is_written
            ? written.has_seconds && (written.has_offset || !written.has_zone_name)
            : epoch_parse(text, time) && (*time < DIGIT_DATES_FROM || !digit_date_forms(text));
    return is_read && nanos_to_seconds(*time) <= SECONDS_MOST;
}

static bool read_protocol(const char *text, uint32_t *protocol)
{
    static const struct {
        const char *name;
        uint32_t number;
    } names[] = {{"TCP", 6},  {"UDP", 17}, {"ICMP", 1},   {"ICMP6", 58}, {"GRE", 47},
                 {"ESP", 50}, {"AH", 51},  {"SCTP", 132}, {"IPIP", 4},   {"IPv6", 41}};
    int64_t number = 0;
    bool is_number = read_count(text, 255, &number);
    /* The other names carry no transfers, and count as the reserved number. */
    *protocol = is_number ? (uint32_t)number : 255;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i].name) == 0)
            *protocol = names[i].number;
    return is_number || isalnum((unsigned char)*text);
}

static bool read_address(const char *text, struct endpoint *end)
{
    uint8_t ipv4[4];
    if (inet_pton(AF_INET, text, ipv4) != 1)
        return inet_pton(AF_INET6, text, end->address) == 1;
    endpoint_set_ipv4(end, ipv4);
    return true;
}

/* ICMP has its type and code here, as "3.1", or nothing. */
static bool read_port(const char *text, uint32_t protocol, struct endpoint *end)
{
    int64_t port = 0;
    bool has_ports = protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP;
    bool is_read = !has_ports || read_count(text, UINT16_MAX, &port);
    end->port = (uint16_t)port;
    return is_read;
}

static uint8_t read_flags(const char *text)
{
    int64_t number = 0;
    if (read_count(text, UINT16_MAX, &number))
        return (uint8_t)number;
    return (uint8_t)((strchr(text, 'F') ? FLAG_FIN : 0) | (strchr(text, 'S') ? FLAG_SYN : 0) |
                     (strchr(text, 'R') ? FLAG_RST : 0));
}

static enum export_field read_key(const struct export_text *text, struct flow_key *key)
{
    if (!read_protocol(text->values[FIELD_PROTOCOL], &key->protocol))
        return FIELD_PROTOCOL;
    for (unsigned i = 0; i < 2; i++) {
        if (!read_address(text->values[FIELD_SOURCE + i], &key->ends[i]))
            return FIELD_SOURCE + i;
        if (!read_port(text->values[FIELD_SOURCE_PORT + i], key->protocol, &key->ends[i]))
            return FIELD_SOURCE_PORT + i;
    }
    for (const char *router = text->values[FIELD_ROUTER]; *router; router++)
        key->place = key->place * 257 + (unsigned char)*router;
    return FIELDS;
}

/* The duration comes first: the old CSV's times have no fraction of a second. */
static enum export_field read_times(const struct export_text *text, struct piece *piece)
{
    if (!read_time(text->values[FIELD_FIRST], text->is_utc, &piece->first))
        return FIELD_FIRST;
    const char *duration = text->values[FIELD_DURATION];
    const char *last = text->values[FIELD_LAST];
    nanos length = 0;
    if (read_seconds(duration, &length))
        piece->last = piece->first + length;
    else if (!read_time(last, text->is_utc, &piece->last))
        return *last ? FIELD_LAST : FIELD_DURATION;
    /* Some exporters' flows end before they begin. Their length is unknown. */
    piece->last = MAX(piece->last, piece->first);
    return FIELDS;
}

enum export_field export_read_values(const struct export_text *text, struct piece *piece)
{
    *piece = (struct piece){.flags = read_flags(text->values[FIELD_FLAGS]),
                            .is_sampled = strpbrk(text->values[FIELD_SAMPLED], "1tT") != NULL};
    int64_t *counts[] = {&piece->packets, &piece->bytes, &piece->reply_packets,
                         &piece->reply_bytes};
    for (unsigned i = 0; i < COUNT_OF(counts); i++) {
        const char *value = text->values[FIELD_PACKETS + i];
        bool may_lack =
            !*value && (text->part == TEXT_JSON || !fields[FIELD_PACKETS + i].is_needed);
        if (!read_count(value, INT64_MAX / 4, counts[i]) && !may_lack)
            return FIELD_PACKETS + i;
    }
    enum export_field bad = read_key(text, &piece->key);
    return bad != FIELDS ? bad : read_times(text, piece);
}
