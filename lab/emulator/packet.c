#include "emulator/packet.h"

#include "base/macros.h"
#include "emulator/checksum.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdlib.h>

static bool is_udp(const struct packet *packet)
{
    return packet->offload.gso_type == VIRTIO_NET_HDR_GSO_UDP_L4;
}

/* Returns 0 for a packet that is not to be divided. The offload header's own length is a hint
 * about the kernel's buffers, and may include payload. */
static size_t find_header_length(const struct packet *packet)
{
    const struct virtio_net_hdr *offload = &packet->offload;
    size_t length = offload->csum_start;
    if (offload->gso_type == VIRTIO_NET_HDR_GSO_NONE || !offload->gso_size ||
        !(offload->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
        return 0;
    if (is_udp(packet)) {
        length += sizeof(struct udphdr);
    } else if (length + sizeof(struct tcphdr) <= packet->length) {
        struct tcphdr tcp;
        memcpy(&tcp, packet->bytes + length, sizeof tcp);
        length += 4 * (size_t)tcp.th_off;
    } else {
        return 0;
    }
    return length <= PACKET_MAX_HEADERS && length < packet->length ? length : 0;
}

struct packet *packet_copy(const struct virtio_net_hdr *offload, const unsigned char *bytes,
                           size_t length)
{
    struct packet *packet = malloc(sizeof *packet + length);
    if (!packet)
        return NULL;
    *packet = (struct packet){.offload = *offload, .segments = 1, .length = length};
    memcpy(packet->bytes, bytes, length);
    packet->header_length = find_header_length(packet);
    if (packet->header_length)
        packet->segments += (length - packet->header_length - 1) / offload->gso_size;
    return packet;
}

static size_t payload_length(const struct packet *packet, size_t first, size_t count)
{
    size_t size = packet->offload.gso_size;
    return MIN(count * size, packet->length - packet->header_length - first * size);
}

size_t packet_segment_length(const struct packet *packet, size_t index)
{
    if (packet->segments == 1)
        return packet->length;
    return packet->header_length + payload_length(packet, index, 1);
}

/* Each returns the sum of the two addresses, for the pseudo-header. */
static uint16_t rewrite_ipv4(unsigned char *headers, size_t first, size_t length)
{
    struct iphdr ip;
    memcpy(&ip, headers, sizeof ip);
    ip.tot_len = htons((uint16_t)length);
    ip.id = htons((uint16_t)(ntohs(ip.id) + first));
    ip.check = 0;
    uint16_t options = checksum_add(0, headers + sizeof ip, 4 * (size_t)ip.ihl - sizeof ip);
    ip.check = (uint16_t)~checksum_add(options, &ip, sizeof ip);
    memcpy(headers, &ip, sizeof ip);
    return checksum_add(0, headers + offsetof(struct iphdr, saddr), 2 * sizeof ip.saddr);
}

static uint16_t rewrite_ipv6(unsigned char *headers, size_t length)
{
    uint16_t payload = htons((uint16_t)(length - sizeof(struct ip6_hdr)));
    memcpy(headers + offsetof(struct ip6_hdr, ip6_plen), &payload, sizeof payload);
    return checksum_add(0, headers + offsetof(struct ip6_hdr, ip6_src),
                        2 * sizeof(struct in6_addr));
}

static void rewrite_tcp(unsigned char *header, size_t skipped, bool is_last)
{
    struct tcphdr tcp;
    memcpy(&tcp, header, sizeof tcp);
    tcp.th_seq = htonl(ntohl(tcp.th_seq) + (uint32_t)skipped);
    if (!is_last)
        tcp.th_flags &= (uint8_t) ~(TH_FIN | TH_PUSH);
    memcpy(header, &tcp, sizeof tcp);
}

void packet_slice(const struct packet *packet, size_t first, size_t count,
                  struct packet_slice *slice)
{
    size_t skipped = first * packet->offload.gso_size;
    slice->offload = packet->offload;
    slice->header_length = packet->header_length;
    slice->rest = packet->bytes + packet->header_length + skipped;
    slice->rest_length = packet->length;
    if (!packet->header_length)
        return;
    slice->rest_length = payload_length(packet, first, count);
    slice->offload.hdr_len = (uint16_t)packet->header_length;
    if (count == 1) {
        slice->offload.gso_type = VIRTIO_NET_HDR_GSO_NONE;
        slice->offload.gso_size = 0;
    }

    memcpy(slice->headers, packet->bytes, packet->header_length);
    size_t length = slice->header_length + slice->rest_length;
    uint16_t sum = packet->bytes[0] >> 4 == 4 ? rewrite_ipv4(slice->headers, first, length)
                                              : rewrite_ipv6(slice->headers, length);
    unsigned char *transport = slice->headers + packet->offload.csum_start;
    uint16_t transport_length = htons((uint16_t)(length - packet->offload.csum_start));
    if (is_udp(packet))
        memcpy(transport + offsetof(struct udphdr, len), &transport_length, sizeof(uint16_t));
    else
        rewrite_tcp(transport, skipped, first + count == packet->segments);

    /* An offloaded checksum holds the pseudo-header's sum, for a later device to complete. */
    const uint16_t pseudo[] = {htons(is_udp(packet) ? IPPROTO_UDP : IPPROTO_TCP), transport_length};
    sum = checksum_add(sum, pseudo, sizeof pseudo);
    memcpy(transport + packet->offload.csum_offset, &sum, sizeof sum);
}
