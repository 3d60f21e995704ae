#include "flow/packet.h"

#include "base/macros.h"

#include <netinet/in.h>
#include <pcap/dlt.h>
#include <string.h>

enum { ETHER_IPV4 = 0x0800, ETHER_IPV6 = 0x86dd, NO_ETHER_TYPE = -1 };

/* What is left of a frame. Never fewer bytes were on the wire than were captured. */
struct cursor {
    const uint8_t *bytes;
    size_t captured, wire;
};

static const struct link {
    int type;
    int ether_type_at;
    size_t header_bytes;
    size_t tap_at, tap_words; /* the interface and the direction, in Linux's cooked headers */
} links[] = {
    {DLT_EN10MB, 12, 14, 0, 0},         {DLT_LINUX_SLL, 14, 16, 0, 1},
    {DLT_LINUX_SLL2, 0, 20, 4, 2},      {DLT_NULL, NO_ETHER_TYPE, 4, 0, 0},
    {DLT_LOOP, NO_ETHER_TYPE, 4, 0, 0}, {DLT_RAW, NO_ETHER_TYPE, 0, 0, 0},
    {DLT_IPV4, NO_ETHER_TYPE, 0, 0, 0}, {DLT_IPV6, NO_ETHER_TYPE, 0, 0, 0},
};

static const struct link *find_link(int type)
{
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (links[i].type == type)
            return &links[i];
    return NULL;
}

bool link_type_is_known(int link_type)
{
    return find_link(link_type) != NULL;
}

void endpoint_set_ipv4(struct endpoint *endpoint, const void *address)
{
    memset(endpoint->address, 0, 10);
    memset(endpoint->address + 10, 0xff, 2);
    memcpy(endpoint->address + 12, address, 4);
}

/* NULL if that much was not captured. */
static const uint8_t *take(struct cursor *cursor, size_t length)
{
    if (length > cursor->captured)
        return NULL;
    cursor->bytes += length;
    cursor->captured -= length;
    cursor->wire -= length;
    return cursor->bytes - length;
}

/* Drops the link's padding. A length of 0 is that of a packet too large for the field, or one that
 * the interface will cut up: the frame's own length stands for it. */
static void limit(struct cursor *cursor, size_t length)
{
    if (length == 0)
        return;
    cursor->wire = length;
    cursor->captured = MIN(cursor->captured, length);
}

static uint16_t field16(const uint8_t *header, size_t at)
{
    uint16_t value = 0;
    memcpy(&value, header + at, sizeof value);
    return ntohs(value);
}

static uint32_t field32(const uint8_t *header, size_t at)
{
    uint32_t value = 0;
    memcpy(&value, header + at, sizeof value);
    return ntohl(value);
}

static uint32_t mix(uint32_t hash, const uint8_t *bytes, size_t words)
{
    for (size_t i = 0; i < words; i++)
        hash = ((hash << 13 | hash >> 19) ^ field32(bytes, 4 * i)) * 2654435761U;
    return hash;
}

static enum packet_verdict decode_transport(struct cursor *cursor, struct packet *packet)
{
    bool is_tcp = packet->key.protocol == IPPROTO_TCP;
    if (!is_tcp && packet->key.protocol != IPPROTO_UDP)
        return PACKET_OTHER;
    size_t length = cursor->wire;
    const uint8_t *header = take(cursor, is_tcp ? 20 : 8);
    if (!header)
        return PACKET_UNREADABLE;
    packet->key.ends[0].port = field16(header, 0);
    packet->key.ends[1].port = field16(header, 2);

    size_t header_bytes = is_tcp ? (size_t)(header[12] >> 4) * 4 : 8;
    /* A first fragment's UDP length covers the later ones too. */
    if (!is_tcp && field16(header, 4) != 0)
        length = field16(header, 4);
    if (header_bytes > length || (is_tcp && header_bytes < 20) || length > INT32_MAX)
        return PACKET_UNREADABLE;
    packet->payload_bytes = (uint32_t)(length - header_bytes);
    if (!is_tcp)
        return PACKET_TCP_OR_UDP;

    packet->header_bytes += (uint32_t)header_bytes;
    packet->sequence = field32(header, 4);
    packet->acknowledged = field32(header, 8);
    packet->flags = header[13];
    packet->has_zero_window = field16(header, 14) == 0;
    /* With the options, whose timestamp tells a retransmission where there is no IP id. */
    packet->fingerprint = mix(packet->fingerprint + packet->payload_bytes, header + 4, 3);
    packet->fingerprint =
        mix(packet->fingerprint, header + 20, MIN(MIN(header_bytes - 20, cursor->captured) / 4, 3));
    return PACKET_TCP_OR_UDP;
}

static enum packet_verdict decode_ipv4(struct cursor *cursor, struct packet *packet)
{
    if (cursor->captured < 20)
        return PACKET_UNREADABLE;
    const uint8_t *header = cursor->bytes;
    size_t header_bytes = (size_t)(header[0] & 15) * 4;
    limit(cursor, field16(header, 2));
    if (header_bytes < 20 || !take(cursor, header_bytes))
        return PACKET_UNREADABLE;
    if (field16(header, 6) & 0x1fff)
        return PACKET_OTHER;
    endpoint_set_ipv4(&packet->key.ends[0], header + 12);
    endpoint_set_ipv4(&packet->key.ends[1], header + 16);
    packet->key.protocol = header[9];
    packet->fingerprint = (uint32_t)field16(header, 4) << 16;
    packet->tap += header[8];
    packet->header_bytes = (uint32_t)header_bytes;
    return decode_transport(cursor, packet);
}

static bool is_extension(uint32_t next)
{
    return next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS ||
           next == IPPROTO_FRAGMENT || next == IPPROTO_AH;
}

static enum packet_verdict decode_ipv6(struct cursor *cursor, struct packet *packet)
{
    const uint8_t *header = take(cursor, 40);
    if (!header)
        return PACKET_UNREADABLE;
    limit(cursor, field16(header, 4));
    memcpy(packet->key.ends[0].address, header + 8, 16);
    memcpy(packet->key.ends[1].address, header + 24, 16);
    packet->tap += header[7];

    uint32_t next = header[6];
    while (is_extension(next)) {
        const uint8_t *extension = take(cursor, 8);
        if (!extension)
            return PACKET_UNREADABLE;
        if (next == IPPROTO_FRAGMENT && field16(extension, 2) >> 3)
            return PACKET_OTHER;
        size_t unit = next == IPPROTO_AH ? 4 : 8;
        if (next != IPPROTO_FRAGMENT && !take(cursor, extension[1] * unit))
            return PACKET_UNREADABLE;
        next = extension[0];
    }
    packet->key.protocol = next;
    packet->header_bytes = (uint32_t)(cursor->bytes - header);
    return decode_transport(cursor, packet);
}

static bool is_vlan_tag(uint32_t ether_type)
{
    return ether_type == 0x8100 || ether_type == 0x88a8 || ether_type == 0x9100;
}

enum packet_verdict packet_decode(int link_type, const uint8_t *bytes, size_t captured,
                                  size_t wire_length, struct packet *packet)
{
    *packet = (struct packet){.time = 0};
    struct cursor cursor = {bytes, captured, MAX(captured, wire_length)};
    const struct link *link = find_link(link_type);
    if (!link || !take(&cursor, link->header_bytes))
        return PACKET_UNREADABLE;
    packet->tap = mix(0, bytes + link->tap_at, link->tap_words);

    if (link->ether_type_at != NO_ETHER_TYPE) {
        uint32_t ether_type = field16(bytes, (size_t)link->ether_type_at);
        for (const uint8_t *tag; is_vlan_tag(ether_type); ether_type = field16(tag, 2)) {
            tag = take(&cursor, 4);
            if (!tag)
                return PACKET_UNREADABLE;
            packet->key.place = packet->key.place << 12 | (field16(tag, 0) & 0xfffU);
        }
        if (ether_type != ETHER_IPV4 && ether_type != ETHER_IPV6)
            return PACKET_OTHER;
    }
    int version = cursor.captured > 0 ? cursor.bytes[0] >> 4 : 0;
    if (version == 4)
        return decode_ipv4(&cursor, packet);
    return version == 6 ? decode_ipv6(&cursor, packet) : PACKET_UNREADABLE;
}
