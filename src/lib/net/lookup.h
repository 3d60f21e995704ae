/* Name resolution that can be abandoned: getaddrinfo cannot, so it runs on a thread of its own. */
#pragma once

#include "net/address.h"

enum { LOOKUP_ADDRESSES = 8 };

struct lookup;

struct addresses {
    union address list[LOOKUP_ADDRESSES];
    size_t count;
};

/* `family` may be AF_UNSPEC. NULL with errno set. */
struct lookup *lookup_start(const char *name, int family);

/* The name of an address instead. */
struct lookup *lookup_start_reverse(const union address *address);

/* Readable once the answer is in. */
int lookup_fd(const struct lookup *lookup);

/* Only once the answer is in. Returns NULL, or why there is no address. */
const char *lookup_answer(struct lookup *lookup, struct addresses *addresses);

/* The same for a reverse lookup: the name, until the release; or NULL. */
const char *lookup_name(struct lookup *lookup);

/* At any time. */
void lookup_release(struct lookup *lookup);
