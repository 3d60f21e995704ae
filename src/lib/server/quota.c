#include "server/quota.h"

#include <stdlib.h>
#include <string.h>

bool quota_init(struct quota *quota)
{
    *quota = (struct quota){.accounts = calloc(QUOTA_CLIENTS, sizeof *quota->accounts)};
    pthread_mutex_init(&quota->lock, NULL);
    return quota->accounts != NULL;
}

void quota_free(struct quota *quota)
{
    free(quota->accounts);
    pthread_mutex_destroy(&quota->lock);
}

static struct quota_account *find(struct quota *quota, const struct in6_addr *client)
{
    for (size_t i = 0; i < quota->count; i++)
        if (memcmp(&quota->accounts[i].client, client, sizeof *client) == 0)
            return &quota->accounts[i];
    return NULL;
}

static struct quota_account *make_room(struct quota *quota, nanos now)
{
    struct quota_account *least = quota->accounts;
    for (struct quota_account *each = least; each != quota->accounts + quota->count; each++) {
        if (now >= each->use.renewed_at)
            return each;
        if (each->use.bytes < least->use.bytes)
            least = each;
    }
    return quota->count < QUOTA_CLIENTS ? &quota->accounts[quota->count++] : least;
}

struct quota_use quota_charge(struct quota *quota, const union address *client, int64_t bytes,
                              nanos now)
{
    struct quota_account updated = {address_as_ipv6(client), {bytes, now + QUOTA_PERIOD}};
    pthread_mutex_lock(&quota->lock);
    struct quota_account *account = find(quota, &updated.client);
    if (account && now < account->use.renewed_at)
        updated.use = (struct quota_use){account->use.bytes + bytes, account->use.renewed_at};
    if (bytes > 0)
        *(account ? account : make_room(quota, now)) = updated;
    pthread_mutex_unlock(&quota->lock);
    return updated.use;
}
