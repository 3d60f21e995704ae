#include "flow/sendings.h"

#include "base/macros.h"
#include "flow/policer.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16,
    /* Without losses the list stays short, since memory is what it costs most in time. */
    CAPACITY_WITHOUT_LOSS = 1 << 14,
    MOST_CAPACITY = 1 << 16,
};

void sendings_judge(struct sendings *sendings, size_t *spare)
{
    struct token_bucket policer = {.found = false};
    if (sendings->resent > 0)
        policer = policer_in_sendings(sendings->list, sendings->count, sendings->header_bytes);
    if (policer.found) {
        sendings->policed_bps = (float)policer.rate_bps;
        sendings->policed_error = (float)policer.error;
        sendings->bucket_bytes = (float)policer.bytes;
    }
    free(sendings->list);
    *spare += sendings->capacity;
    sendings->list = NULL;
    sendings->count = sendings->capacity = sendings->resent = 0;
    sendings->is_judged = true;
}

static bool grow(struct sendings *sendings, size_t *spare)
{
    uint32_t more = MAX(sendings->capacity, FIRST_CAPACITY);
    if (sendings->capacity >= (sendings->resent ? MOST_CAPACITY : CAPACITY_WITHOUT_LOSS) ||
        more > *spare)
        return false;
    struct sending *list = realloc(sendings->list, (sendings->capacity + more) * sizeof *list);
    if (!list)
        return false;
    sendings->list = list;
    sendings->capacity += more;
    *spare -= more;
    return true;
}

static void add(struct sendings *sendings, struct sending sending, size_t *spare)
{
    if (sendings->is_judged)
        return;
    if (sendings->count == sendings->capacity && !grow(sendings, spare)) {
        /* Forgetting from a list that ran out of memory would understate the bucket. */
        if (sendings->resent || sendings->capacity < CAPACITY_WITHOUT_LOSS) {
            sendings_judge(sendings, spare);
            return;
        }
        sendings->count /= 2;
        memcpy(sendings->list, sendings->list + sendings->count, sendings->count * sizeof sending);
    }
    sendings->list[sendings->count++] = sending;
}

void sendings_add_data(struct sendings *sendings, const struct packet *packet, bool is_resent,
                       size_t *spare)
{
    sendings->header_bytes = packet->header_bytes;
    add(sendings, (struct sending){packet->time, packet->sequence, packet->payload_bytes}, spare);
    sendings->resent += is_resent && !sendings->is_judged;
}

void sendings_add_acknowledgement(struct sendings *sendings, const struct packet *packet,
                                  size_t *spare)
{
    add(sendings, (struct sending){packet->time, packet->acknowledged, 0}, spare);
}
