#include "server/allowance.h"

#include "base/units.h"

#include <inttypes.h>

#define ASK_FOR_LESS "; ask for less, since waiting will not help"

/* A client's sender may run early, and a queue on the path may release its datagrams together. */
#define RATE_TOLERANCE 1.1
#define RATE_HEAD_START SECOND

enum {
    CHARGE_BYTES = 64 << 10, /* less than this is not worth taking the quota's lock for */
    SLACK_BYTES = 1 << 20,   /* for what a test moves beside the data that it announced */
    KNOWN_CLIENT_CONNECTIONS = 512,
};

struct allowance allowance_for(const struct options *config, struct quota *quota,
                               const union address *client, bool is_unauthenticated)
{
    const struct server_config *values = config->values;
    struct allowance allowance = {
        .connections = is_unauthenticated || config_is_given(config, "max-connections")
                           ? values->max_connections
                           : KNOWN_CLIENT_CONNECTIONS,
        .is_unauthenticated = is_unauthenticated,
        .account = is_unauthenticated ? address_subscriber(client) : *client,
        .quota = quota,
    };
    if (values->no_limits)
        return allowance;
    allowance.limits = (struct test_limits){
        .time = values->max_time,
        .streams = values->max_streams,
        .udp_bps = is_unauthenticated || config_is_given(config, "max-rate") ? values->max_rate : 0,
        .hourly_bytes =
            is_unauthenticated || config_is_given(config, "max-bytes") ? values->max_bytes : 0,
    };
    return allowance;
}

static bool fail_quota(const struct allowance *allowance, struct quota_use use, nanos now,
                       struct failure *failure)
{
    int64_t minutes = (use.renewed_at - now + 60 * SECOND - 1) / (60 * SECOND);
    return failure_set(failure, CAUSE_LIMIT,
                       "this client has moved %s of the server's --max-bytes of %s an hour; try "
                       "again in %" PRId64 " min",
                       size_phrase((double)use.bytes).text,
                       size_phrase((double)allowance->limits.hourly_bytes).text, minutes);
}

bool limits_admit(const struct test_limits *limits, const struct demand *demand,
                  struct failure *failure)
{
    if (limits->time && demand->duration > limits->time)
        return failure_set(failure, CAUSE_LIMIT,
                           "%s is longer than the server's --max-time of %s" ASK_FOR_LESS,
                           time_phrase(nanos_to_seconds(demand->duration)).text,
                           time_phrase(nanos_to_seconds(limits->time)).text);
    if (limits->streams && demand->streams > limits->streams)
        return failure_set(
            failure, CAUSE_LIMIT,
            "%" PRId64 " streams are more than the server's --max-streams of %" PRId64 ASK_FOR_LESS,
            demand->streams, limits->streams);
    struct phrase rate = rate_phrase(demand->udp_bps);
    if (limits->udp_bps > 0 && demand->udp_bps > limits->udp_bps)
        return failure_set(
            failure, CAUSE_LIMIT, "UDP at %s is above the server's --max-rate of %s" ASK_FOR_LESS,
            isinf(demand->udp_bps) ? "full speed" : rate.text, rate_phrase(limits->udp_bps).text);
    if (limits->hourly_bytes && demand->bytes > (double)limits->hourly_bytes)
        return failure_set(failure, CAUSE_LIMIT,
                           "%s is more than the server's --max-bytes of %s an hour" ASK_FOR_LESS,
                           size_phrase(demand->bytes).text,
                           size_phrase((double)limits->hourly_bytes).text);
    return true;
}

bool allowance_admits(const struct allowance *allowance, const struct demand *demand, nanos now,
                      struct failure *failure)
{
    if (!limits_admit(&allowance->limits, demand, failure))
        return false;
    if (!allowance->limits.hourly_bytes)
        return true;
    struct quota_use use = quota_charge(allowance->quota, &allowance->account, 0, now);
    double left = (double)(allowance->limits.hourly_bytes - use.bytes);
    return fmax(demand->bytes, 1) <= left || fail_quota(allowance, use, now, failure);
}

static struct quota_use charge(struct allowance *allowance, nanos now)
{
    int64_t bytes = allowance->moved - allowance->charged;
    allowance->charged = allowance->moved;
    return quota_charge(allowance->quota, &allowance->account, bytes, now);
}

static bool keeps_rate(const struct allowance *allowance, nanos now, struct failure *failure)
{
    double bps = allowance->limits.udp_bps;
    double seconds = nanos_to_seconds(now - allowance->started_at + RATE_HEAD_START);
    return !(bps > 0) ||
           (double)allowance->udp_received <= RATE_TOLERANCE * bps / 8 * seconds + SLACK_BYTES ||
           failure_set(failure, CAUSE_LIMIT,
                       "UDP arrived faster than the server's --max-rate of %s; send less",
                       rate_phrase(bps).text);
}

bool allowance_spend(struct allowance *allowance, enum traffic traffic, int64_t bytes, nanos now,
                     struct failure *failure)
{
    allowance->moved += bytes;
    allowance->udp_received += traffic == TRAFFIC_UDP_STREAM_IN ? bytes : 0;
    if (!keeps_rate(allowance, now, failure))
        return false;
    int64_t most = allowance->limits.hourly_bytes;
    bool announced = traffic == TRAFFIC_ANNOUNCED;
    if (!most || (!announced && allowance->moved - allowance->charged < CHARGE_BYTES))
        return true;
    struct quota_use use = charge(allowance, now);
    return use.bytes <= most + (announced ? 0 : SLACK_BYTES) ||
           fail_quota(allowance, use, now, failure);
}

void allowance_settle(struct allowance *allowance, nanos now)
{
    if (allowance->limits.hourly_bytes)
        charge(allowance, now);
}
