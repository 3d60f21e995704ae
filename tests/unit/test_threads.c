/* Servers and probes in many threads of one process. scripts/sanitize runs it under
 * ThreadSanitizer. */
#include "support/embedded.h"
#include "support/rig.h"
#include "support/suite.h"

static const struct {
    const char *probe, *figure, *options[9];
} jobs[] = {
    /* So few packets give no capacity if they happen to arrive in batches. */
    {"abw", "forward.received", {"pairs", "6"}},
    {"abw", "reverse.capacity_bps", {"budget", "300K", "bidir", "true"}},
    {"tcp", "forward.bytes", {"bytes", "4M", "streams", "4"}},
    {"tcp", "reverse.bytes", {"time", "0.3", "streams", "3", "bidir", "true", "rate", "50M"}},
};

enum { SERVERS = 3, WORKERS = SERVERS * COUNT_OF(jobs) };

struct worker {
    pthread_t thread;
    size_t job;
    const sonde_server *shared;
    const char *key;
};

static void measure(const struct worker *worker, const sonde_server *server)
{
    sonde_probe *probe = new_probe(jobs[worker->job].probe, server, jobs[worker->job].options);
    sonde_probe_set_key(probe, worker->key);
    sonde_probe_run(probe);
    ck_assert_str_eq(sonde_probe_error(probe), "");
    char *json = sonde_record_format(sonde_probe_result(probe), "json");
    sonde_record *record = sonde_record_parse(json, NULL);
    double figure = 0;
    sonde_record_number(record, jobs[worker->job].figure, &figure);
    ck_assert_msg(figure > 0, "%s", json);
    sonde_record_free(record);
    sonde_free(json);
    sonde_probe_free(probe);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    sonde_server *own = start_server(worker->key);
    measure(worker, own);
    sonde_server_free(own);
    measure(worker, worker->shared);
    return NULL;
}

START_TEST(handles_do_not_affect_each_other)
{
    char *key = sonde_key_generate();
    sonde_server *servers[SERVERS];
    struct worker workers[WORKERS];
    for (size_t i = 0; i < SERVERS; i++)
        servers[i] = start_server(key);
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] =
            (struct worker){.job = i / SERVERS, .shared = servers[i % SERVERS], .key = key};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < SERVERS; i++)
        sonde_server_free(servers[i]);
    sonde_free(key);
}

static void *cancel(void *probe)
{
    sonde_probe_cancel(probe);
    return NULL;
}

static void *stop(void *server)
{
    sonde_server_stop(server);
    return NULL;
}

START_TEST(another_thread_can_end_either_side)
{
    sonde_server *server = start_server(NULL);
    sonde_probe *probe =
        new_probe("tcp", server, OPTIONS("time", "60", "interval", "0.1", "rate", "10M"));
    sonde_probe_start(probe);
    for (sonde_event event; (event = await_event(probe, NULL)) != SONDE_EVENT_INTERVAL;)
        ck_assert_int_eq(event, SONDE_EVENT_PROGRESS);
    pthread_t thread;
    pthread_create(&thread, NULL, _i ? stop : cancel, _i ? (void *)server : (void *)probe);
    while (await_event(probe, NULL) != SONDE_EVENT_DONE)
        continue;
    pthread_join(thread, NULL);
    ck_assert_int_eq(sonde_probe_status(probe), SONDE_PARTIAL);
    sonde_probe_free(probe);
    sonde_server_free(server);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, handles_do_not_affect_each_other);
    tcase_add_loop_test(tests, another_thread_can_end_either_side, 0, 2);
}
