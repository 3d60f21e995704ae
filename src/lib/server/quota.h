/* The bytes that each client has moved in its hour, which starts with its first byte. Any thread
 * may call. It owns no clock. */
#pragma once

#include "base/nanos.h"
#include "net/address.h"

#include <pthread.h>

#define QUOTA_PERIOD (3600 * SECOND)

/* With more clients than this in an hour, the one that has moved least is forgotten. */
enum { QUOTA_CLIENTS = 4096 };

struct quota_use {
    int64_t bytes;
    nanos renewed_at;
};

struct quota_account {
    struct in6_addr client;
    struct quota_use use;
};

struct quota {
    pthread_mutex_t lock;
    struct quota_account *accounts;
    size_t count;
};

/* quota_free is safe after a failure. */
bool quota_init(struct quota *quota);
void quota_free(struct quota *quota);

/* Returns the client's use with `bytes` added; 0 only asks. */
struct quota_use quota_charge(struct quota *quota, const union address *client, int64_t bytes,
                              nanos now);
