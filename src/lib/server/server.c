#include "server/server.h"

#include "net/disk.h"
#include "net/thread.h"
#include "server/access.h"
#include "server/connection.h"
#include "server/test.h"

#include <sodium.h>

enum { TICK_US = 100000 };

bool server_init(struct server *server)
{
    *server = (struct server){
        .bell = bell_open(), .stop_bell = bell_open(), .find_engine = engine_find_served};
    TAILQ_INIT(&server->connections);
    TAILQ_INIT(&server->tests);
    port_init(&server->port, server, &dialect_sonde);
    port_init(&server->iperf3_port, server, &dialect_iperf3);
    randombytes_buf(server->cookie_key.bytes, SHARED_KEY_BYTES);
    return quota_init(&server->quota) && server->bell >= 0 && server->stop_bell >= 0 &&
           options_init(&server->options, &server_config_table);
}

void server_need_tick(struct server *server)
{
    if (!evtimer_pending(server->tick, NULL))
        evtimer_add(server->tick, &(struct timeval){.tv_usec = TICK_US});
}

static void on_tick(evutil_socket_t fd, short events, void *argument)
{
    (void)fd, (void)events;
    struct server *server = argument;
    port_resume(&server->port);
    port_resume(&server->iperf3_port);
    tests_release_held(server);
    connections_tick(server);
    if (log_catch_up(&server->log, false) || !TAILQ_EMPTY(&server->connections))
        server_need_tick(server);
}

static void on_bell(evutil_socket_t fd, short events, void *argument)
{
    (void)events;
    struct server *server = argument;
    bell_clear(fd);
    if (atomic_exchange(&server->reloading, false))
        access_reload_keys(server);
    connections_reap_tests(server);
    if (!atomic_load(&server->stopping))
        connections_advance_queue(server);
    else if (TAILQ_EMPTY(&server->tests))
        event_base_loopbreak(server->base);
}

static void close_loop(struct server *server)
{
    connections_close_all(server);
    port_close(&server->port);
    port_close(&server->iperf3_port);
    if (server->tick)
        event_free(server->tick);
    if (server->bell_event)
        event_free(server->bell_event);
    if (server->base)
        event_base_free(server->base);
    server->tick = server->bell_event = NULL;
    server->base = NULL;
}

static void run_loop(void *argument)
{
    struct server *server = argument;
    if (access_is_open(server))
        log_line(&server->log, LOG_ALWAYS, NULL,
                 "open to anyone who reaches the port%s; --key-file or --allow would restrict it",
                 server_config(server)->no_limits ? ", without limits" : "");
    if (server->iperf3_port.number)
        log_line(&server->log, LOG_ALWAYS, NULL, "listening on port %d, and for iperf3 on port %d",
                 server->port.number, server->iperf3_port.number);
    else
        log_line(&server->log, LOG_ALWAYS, NULL, "listening on port %d", server->port.number);
    event_base_dispatch(server->base);
    server_stop(server);
    close_loop(server);
    log_catch_up(&server->log, true);
}

/* libevent exits the process if it cannot make a base's pipe, so look first. */
static struct event_base *new_base(void)
{
    struct event_config *config = event_config_new();
    if (!config)
        return NULL;
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *base = descriptors_are_free() ? event_base_new_with_config(config) : NULL;
    event_config_free(config);
    return base;
}

static bool open_loop(struct server *server)
{
    server->base = new_base();
    if (!server->base)
        return false;
    server->tick = evtimer_new(server->base, on_tick, server);
    server->bell_event =
        event_new(server->base, server->bell, EV_READ | EV_PERSIST, on_bell, server);
    return server->tick && server->bell_event && event_add(server->bell_event, NULL) == 0;
}

static bool serves_iperf3(const struct server *server)
{
    return server_config(server)->iperf3 || config_is_given(&server->options, "iperf3-port");
}

static bool validate(const struct server *server, struct failure *failure)
{
    const struct server_config *config = server_config(server);
    if (config->ipv4 && config->ipv6)
        return failure_set(failure, CAUSE_USAGE, "-4 and -6 contradict each other; give one");
    struct disk *trial = config->scratch ? disk_open_scratch(config->scratch, 0) : NULL;
    if (config->scratch && !trial)
        return failure_set_errno(failure, "--scratch: cannot write in %s", config->scratch);
    disk_close(trial);
    if (!serves_iperf3(server))
        return true;
    if (server->keys.count > 0 && config->allowed.count == 0)
        return failure_set(failure, CAUSE_USAGE,
                           "iperf3 clients have no key, so --iperf3 would let anyone past "
                           "--key-file; name their addresses with --allow");
    return config->port == 0 || config->port != config->iperf3_port ||
           failure_set(failure, CAUSE_USAGE, "--port and --iperf3-port must differ");
}

static bool open_ports(struct server *server, struct failure *failure)
{
    const struct server_config *config = server_config(server);
    return port_open(&server->port, (int)config->port, failure) &&
           (!serves_iperf3(server) ||
            port_open(&server->iperf3_port, (int)config->iperf3_port, failure));
}

bool server_start(struct server *server, struct failure *failure)
{
    if (!validate(server, failure))
        return false;
    queue_init(&server->queue, (size_t)server_config(server)->concurrent);
    server->started = open_loop(server) && open_ports(server, failure) &&
                      thread_start(&server->thread, run_loop, server);
    if (server->started)
        return true;
    failure_set_errno(failure, "cannot start the server");
    close_loop(server);
    return false;
}

void server_stop(struct server *server)
{
    atomic_store(&server->stopping, true);
    bell_ring(server->stop_bell);
    bell_ring(server->bell);
}

void server_reload_keys(struct server *server)
{
    atomic_store(&server->reloading, true);
    bell_ring(server->bell);
}

void server_wait(struct server *server)
{
    if (server->started && !server->joined)
        pthread_join(server->thread, NULL);
    server->joined = server->started;
}

void server_free(struct server *server)
{
    server_stop(server);
    server_wait(server);
    close_fd(&server->bell);
    close_fd(&server->stop_bell);
    options_free(&server->options);
    quota_free(&server->quota);
    neighbours_free(&server->neighbours);
    sodium_memzero(&server->keys, sizeof server->keys);
    sodium_memzero(&server->keys_without_file, sizeof server->keys_without_file);
}
