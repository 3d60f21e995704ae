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
    &engine_abw,   &engine_tcp,   &engine_host, &engine_mtu, &engine_rtt,
    &engine_trace, &engine_check, &engine_udp,  NULL,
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
