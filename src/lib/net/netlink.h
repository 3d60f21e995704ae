/* Questions to the kernel over netlink. None needs privileges. */
#pragma once

#include "net/address.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct netlink_request {
    int protocol;
    uint16_t type;
    bool is_dump;
    uint8_t body[128]; /* the family's own header, then attributes */
    size_t length;
};

/* Bytes inside a reply: a message's body, or an attribute's value. Empty if absent. */
struct netlink_span {
    const uint8_t *bytes;
    size_t length;
};

struct netlink_request netlink_request(int protocol, uint16_t type, const void *header,
                                       size_t size);
void netlink_add(struct netlink_request *request, uint16_t type, const void *value, size_t size);

/* Calls `take` with the body of each reply. False if the kernel refused. */
bool netlink_ask(const struct netlink_request *request,
                 void (*take)(struct netlink_span body, void *context), void *context);

/* Among the attributes that follow `header_size` bytes. */
struct netlink_span netlink_find(struct netlink_span within, size_t header_size, uint16_t type);

/* An unsigned value of 2, 4 or 8 bytes; NAN otherwise. */
double netlink_number(struct netlink_span value);

void netlink_text(struct netlink_span value, char *text, size_t size);

/* The host part of an address, as an attribute holds it. */
struct netlink_span address_bytes(const union address *address);
