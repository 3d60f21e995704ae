#include "emulator/checksum.h"
#include "emulator/packet.h"
#include "support/suite.h"

#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdlib.h>

enum { SEGMENT = 100, PAYLOAD = 350 };

struct tcp_packet {
    struct iphdr ip;
    struct tcphdr tcp;
    unsigned char payload[PAYLOAD];
};

static struct packet *offloaded_tcp(void)
{
    const size_t length = offsetof(struct tcp_packet, payload) + PAYLOAD;
    struct tcp_packet whole = {
        .ip = {.version = 4,
               .ihl = 5,
               .id = htons(7),
               .protocol = IPPROTO_TCP,
               .saddr = htonl(0xc0000201),
               .daddr = htonl(0xc0000202)},
        .tcp = {.th_seq = htonl(UINT32_MAX), .th_off = 5, .th_flags = TH_ACK | TH_FIN},
    };
    for (size_t i = 0; i < PAYLOAD; i++)
        whole.payload[i] = (unsigned char)i;
    const struct virtio_net_hdr offload = {.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
                                           .gso_type = VIRTIO_NET_HDR_GSO_TCPV4,
                                           .gso_size = SEGMENT,
                                           .csum_start = sizeof whole.ip,
                                           .csum_offset = offsetof(struct tcphdr, th_sum)};
    struct packet *packet = packet_copy(&offload, (unsigned char *)&whole, length);
    ck_assert_ptr_nonnull(packet);
    return packet;
}

/* A host trusts an offloaded checksum, so no test on real sockets would notice a wrong one. */
START_TEST(a_slice_has_the_headers_of_its_own_segments)
{
    struct packet *packet = offloaded_tcp();
    ck_assert_uint_eq(packet->segments, 4);
    ck_assert_uint_eq(packet_segment_length(packet, 3), 40 + 50);
    struct packet_slice slice;
    packet_slice(packet, 1, 2, &slice);
    struct tcp_packet part;
    memcpy(&part, slice.headers, slice.header_length);

    ck_assert_uint_eq(ntohs(part.ip.tot_len), 40 + 200);
    ck_assert_uint_eq(ntohs(part.ip.id), 8);
    ck_assert_uint_eq(checksum_add(0, &part.ip, sizeof part.ip), 0xffff);
    ck_assert_uint_eq(ntohl(part.tcp.th_seq), SEGMENT - 1);
    ck_assert_uint_eq(part.tcp.th_flags, TH_ACK);
    ck_assert_uint_eq(ntohs(part.tcp.th_sum), (2 * 0xc000 + 0x0201 + 0x0202 + 6 + 220) % 0xffff);
    ck_assert_uint_eq(slice.rest[0], SEGMENT);
    ck_assert_uint_eq(slice.rest_length, 200);

    packet_slice(packet, 3, 1, &slice);
    memcpy(&part, slice.headers, slice.header_length);
    ck_assert_uint_eq(part.tcp.th_flags, TH_ACK | TH_FIN);
    ck_assert_uint_eq(slice.offload.gso_type, VIRTIO_NET_HDR_GSO_NONE);
    free(packet);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_slice_has_the_headers_of_its_own_segments);
}
