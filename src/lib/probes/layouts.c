#include "format/layout.h"

#include <string.h>

extern const struct layout layout_abw;
extern const struct layout layout_exec;
extern const struct layout layout_flow;
extern const struct layout layout_host;
extern const struct layout layout_tcp;
extern const struct layout layout_udp;
extern const struct layout layout_rtt;
extern const struct layout layout_mtu;
extern const struct layout layout_trace;
extern const struct layout layout_check;

static const struct layout *const layouts[] = {
    &layout_abw,   &layout_tcp,   &layout_flow, &layout_host, &layout_mtu, &layout_rtt,
    &layout_trace, &layout_check, &layout_exec, &layout_udp,  NULL,
};

const struct layout *layout_find(const char *probe)
{
    for (size_t i = 0; probe && layouts[i]; i++)
        if (strcmp(layouts[i]->probe, probe) == 0)
            return layouts[i];
    return NULL;
}
