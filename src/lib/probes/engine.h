/* A probe is one engine: a table of options and functions. docs/architecture.md has the steps for
 * adding one. */
#pragma once

#include "session/session.h"

struct iperf3_test;
struct job;

/* What a test will take, which the server holds against its limits before it starts. */
struct demand {
    nanos duration;  /* the longest it can run; 0 if unknown, and the limit then ends it */
    int64_t streams; /* per direction */
    double udp_bps;  /* sustained, all streams of a direction together; INFINITY if unpaced */
    double bytes;    /* that it means to move in all; 0 if unknown */
    bool queues;     /* it loads the path or needs it quiet, so it waits its turn */
    bool loads;      /* it disturbs other tests, whose records then say "overlapped" */
};

/* `options` is the struct of the engine's option table. A half fails by setting
 * session->failure. */
struct engine {
    const char *name;
    const char *summary;
    struct option_table options;

    /* Optional: refuses combinations of options with CAUSE_USAGE. Runs at both ends. */
    bool (*validate)(const void *options, const struct settings *settings, struct failure *failure);

    struct demand (*demand)(const void *options, const struct settings *settings);

    /* The client's half, once the server has started the test. It adds its metrics and findings
     * to `record`, and leaves there whatever it had measured when it fails. */
    void (*run)(struct session *session, const void *options, json_t *record);

    /* The server's half, on a thread of its own. */
    void (*serve)(struct session *session, const void *options);

    /* Optional: the same for a stock iperf3 client, whose parameters have become `options`. */
    void (*serve_iperf3)(struct iperf3_test *test, const void *options);

    /* Optional: the client's whole measurement, on a session with no connection yet, for a probe
     * that can do without a sonded or is made of others. It may call job_run_with_sonded. */
    void (*conduct)(const struct job *job, struct session *session, json_t *record);
};

/* NULL if there is none. */
const struct engine *engine_find(const char *name);
const struct engine *engine_at(size_t index);

/* Also finds the tests that are only a part of some probe. */
const struct engine *engine_find_served(const char *name);
