#include "probes/engine.h"

#include "probes/abw/abw.h"
#include "probes/check/check.h"
#include "probes/check/survey/survey.h"
#include "probes/host/host.h"
#include "probes/mtu/mtu.h"
#include "probes/rtt/rtt.h"
#include "probes/tcp/tcp.h"
#include "probes/trace/trace.h"
#include "probes/udp/udp.h"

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

const struct engine *engine_find_served(const char *name)
{
    return name && strcmp(name, engine_survey.name) == 0 ? &engine_survey : engine_find(name);
}
