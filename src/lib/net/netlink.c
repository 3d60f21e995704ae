#include "net/netlink.h"

#include "base/macros.h"
#include "net/thread.h"

#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { REPLY_BYTES = 32768 };

static void append(struct netlink_request *request, const void *bytes, size_t size)
{
    if (request->length + NLMSG_ALIGN(size) > sizeof request->body)
        return;
    memcpy(request->body + request->length, bytes, size);
    request->length += NLMSG_ALIGN(size);
}

struct netlink_request netlink_request(int protocol, uint16_t type, const void *header, size_t size)
{
    struct netlink_request request = {.protocol = protocol, .type = type};
    append(&request, header, size);
    return request;
}

void netlink_add(struct netlink_request *request, uint16_t type, const void *value, size_t size)
{
    struct nlattr attribute = {.nla_len = (uint16_t)(sizeof attribute + size), .nla_type = type};
    append(request, &attribute, sizeof attribute);
    append(request, value, size);
}

static bool send_request(int fd, const struct netlink_request *request)
{
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)(sizeof header + request->length),
                              .nlmsg_type = request->type,
                              .nlmsg_flags = NLM_F_REQUEST | (request->is_dump ? NLM_F_DUMP : 0)};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)request->body, request->length}};
    return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) > 0;
}

bool netlink_ask(const struct netlink_request *request,
                 void (*take)(struct netlink_span body, void *context), void *context)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, request->protocol);
    bool refused = fd < 0 || !send_request(fd, request);
    uint8_t reply[REPLY_BYTES];
    /* The kernel answers inside the send and each read, so there is never anything to wait for. */
    for (ssize_t got; !refused && (got = recv(fd, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        struct nlmsghdr header;
        for (size_t at = 0; at + sizeof header <= (size_t)got;
             at += NLMSG_ALIGN(header.nlmsg_len)) {
            memcpy(&header, reply + at, sizeof header);
            refused = header.nlmsg_type == NLMSG_ERROR || header.nlmsg_len < sizeof header ||
                      header.nlmsg_len > (size_t)got - at;
            if (refused || header.nlmsg_type == NLMSG_DONE)
                break;
            take(
                (struct netlink_span){reply + at + sizeof header, header.nlmsg_len - sizeof header},
                context);
        }
    }
    close_fd(&fd);
    return !refused;
}

struct netlink_span netlink_find(struct netlink_span within, size_t header_size, uint16_t type)
{
    struct nlattr attribute;
    for (size_t at = NLMSG_ALIGN(header_size); at + sizeof attribute <= within.length;
         at += NLMSG_ALIGN(attribute.nla_len)) {
        memcpy(&attribute, within.bytes + at, sizeof attribute);
        if (attribute.nla_len < sizeof attribute || attribute.nla_len > within.length - at)
            break;
        if ((attribute.nla_type & NLA_TYPE_MASK) == type)
            return (struct netlink_span){within.bytes + at + sizeof attribute,
                                         attribute.nla_len - sizeof attribute};
    }
    return (struct netlink_span){NULL, 0};
}

double netlink_number(struct netlink_span value)
{
    union {
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } number;
    if (value.length != 2 && value.length != 4 && value.length != 8)
        return NAN;
    memcpy(&number, value.bytes, value.length);
    if (value.length == 8)
        return (double)number.eight;
    return value.length == 4 ? number.four : number.two;
}

void netlink_text(struct netlink_span value, char *text, size_t size)
{
    snprintf(text, size, "%.*s", (int)MIN(value.length, size),
             value.bytes ? (const char *)value.bytes : "");
}

struct netlink_span address_bytes(const union address *address)
{
    if (address_is_ipv4(address))
        return (struct netlink_span){(const uint8_t *)&address->v4.sin_addr, 4};
    return (struct netlink_span){address->v6.sin6_addr.s6_addr, 16};
}
