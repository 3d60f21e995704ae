#include "flow/analysis.h"

/* No transfer has so many streams that connections this much under --min-bytes could reach it. */
enum { STREAMS_MOST = 1024 };

/* A pause ends a transfer, but a connection stays the same one for as long as it can be held. */
#define TRANSFER_IDLE (45 * SECOND)
#define CONNECTION_IDLE (900 * SECOND)

static void show(void *context, const struct flow *flow)
{
    struct analysis *analysis = context;
    if (flow_bytes(flow) < analysis->plan.min_bytes) {
        analysis->tally.hidden++;
        return;
    }
    analysis->tally.shown++;
    analysis->sink(analysis->context, flow);
}

static void take_connection(void *context, const struct flow *flow)
{
    struct analysis *analysis = context;
    const struct analysis_plan *plan = &analysis->plan;
    if (plan->by_connection || plan->merge_window == 0 ||
        flow_bytes(flow) <= plan->min_bytes / STREAMS_MOST)
        show(analysis, flow);
    else
        transfers_add(&analysis->transfers, flow);
}

bool analysis_init(struct analysis *analysis, const struct analysis_plan *plan, flow_sink *sink,
                   void *context)
{
    *analysis = (struct analysis){.plan = *plan, .sink = sink, .context = context};
    size_t limit = (size_t)plan->max_flows;
    nanos idle = plan->idle ? plan->idle : plan->by_connection ? CONNECTION_IDLE : TRANSFER_IDLE;
    return connections_init(&analysis->connections, limit, idle, take_connection, analysis) &&
           transfers_init(&analysis->transfers, limit, plan->merge_window, idle, show, analysis);
}

void analysis_tick(struct analysis *analysis, nanos now)
{
    table_expire(&analysis->connections.captured, now);
    table_expire(&analysis->transfers.table, now);
}

void analysis_flush(struct analysis *analysis)
{
    connections_flush(&analysis->connections);
    table_flush(&analysis->transfers.table);
}

void analysis_free(struct analysis *analysis)
{
    connections_free(&analysis->connections);
    table_free(&analysis->transfers.table);
    overlap_free(&analysis->overlap);
}

int64_t analysis_evicted(const struct analysis *analysis)
{
    return analysis->connections.captured.evicted + analysis->connections.exported.evicted +
           analysis->transfers.table.evicted;
}

bool analysis_ran_out_of_memory(const struct analysis *analysis)
{
    return analysis->connections.captured.out_of_memory ||
           analysis->connections.exported.out_of_memory || analysis->transfers.table.out_of_memory;
}
