#include "probe/engine.h"

#include "probe/abw/abw.h"
#include "probe/check/check.h"
#include "probe/host.h"
#include "probe/mtu/mtu.h"
#include "probe/rtt/rtt.h"
#include "probe/tcp/tcp.h"
#include "probe/trace/trace.h"
#include "probe/udp/udp.h"

#include <string.h>

static const struct engine *const engines[] = {
    &engine_check, &engine_abw,   &engine_tcp,  &engine_udp, &engine_rtt,
    &engine_mtu,   &engine_trace, &engine_host, NULL,
};

const struct engine *engine_at(size_t index)
{
    return index < COUNT_OF(engines) ? engines[index] : NULL;
}

const struct engine *engine_find(const char *name)
{
    for (size_t i = 0; name && engines[i]; i++)
        if (strcmp(engines[i]->name, name) == 0)
            return engines[i];
    return NULL;
}
