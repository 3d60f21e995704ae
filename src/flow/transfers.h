/* Finished connections in; transfers out, with parallel streams merged. Pure. */
#pragma once

#include "flow/table.h"

struct transfers {
    struct table table;
    nanos window; /* streams of one transfer start within this of each other */
    flow_sink *sink;
    void *context;
};

/* `patience` is how much later than another a stream of the same transfer can be handed in. */
bool transfers_init(struct transfers *transfers, size_t limit, nanos window, nanos patience,
                    flow_sink *sink, void *context);

void transfers_add(struct transfers *transfers, const struct flow *stream);
