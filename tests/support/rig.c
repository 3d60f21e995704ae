#include "support/rig.h"

#include "net/thread.h"
#include "session/echo.h"
#include "session/keys.h"
#include "session/links.h"
#include "wire/datagram.h"

#include <check.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

struct rig_options {
    int64_t streams;
    nanos time;
    bool linger, light, far_fails;
};

#define AT(member) .offset = offsetof(struct rig_options, member), .traits = OPTION_MEASUREMENT

static const struct sonde_option rows[] = {
    {"streams", .type = OPTION_COUNT, AT(streams), .min = 1, .max = 128, .fallback = "2"},
    {"time", .type = OPTION_TIME, AT(time), .max = 1e6},
    {"linger", .type = OPTION_SWITCH, AT(linger)},
    {"light", .type = OPTION_SWITCH, AT(light)},
    {"far-fails", .type = OPTION_SWITCH, AT(far_fails)},
};

static struct demand demand(const void *values, const struct settings *settings)
{
    (void)settings;
    const struct rig_options *options = values;
    return (struct demand){.duration = options->time,
                           .streams = options->streams,
                           .queues = !options->light,
                           .loads = !options->light};
}

static bool open_links(struct session *session, size_t count)
{
    return links_open(session, LINK_TCP, count, NULL, NULL) &&
           links_open(session, LINK_UDP, count, NULL, NULL) && links_await(session, LINK_TCP) &&
           links_await(session, LINK_UDP);
}

static bool hears_own_number(struct session *session, enum link_kind kind, size_t index)
{
    struct pollfd link = {.fd = links_fd(session, kind, index), .events = POLLIN};
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    struct datagram datagram;
    return session_poll(session, &link, 1, NEVER) == WAKE_READY &&
           recv(link.fd, bytes, sizeof bytes, 0) == sizeof bytes &&
           datagram_decode(bytes, sizeof bytes, &datagram) && datagram.stream == index;
}

static void run(struct session *session, const void *values, json_t *record)
{
    const struct rig_options *options = values;
    size_t count = (size_t)options->streams;
    if (!session_measure_idle_rtt(session, UDP_REQUIRED, record) || !open_links(session, count))
        return;
    for (enum link_kind kind = LINK_TCP; kind < LINK_KINDS; kind++) {
        int64_t right = 0;
        for (size_t i = 0; i < count; i++)
            right += hears_own_number(session, kind, i);
        json_put_count(record, kind == LINK_TCP ? "forward.tcp" : "forward.udp", right);
    }
    session_report_interval(session, FORWARD, json_at(record, "forward"));
    if (options->linger)
        session_poll(session, NULL, 0, NEVER);
    else if (session_send(session, "question", json_object()))
        session_expect(session, "answer", NEVER);
}

static void serve(struct session *session, const void *values)
{
    const struct rig_options *options = values;
    size_t count = (size_t)options->streams;
    if (!open_links(session, count))
        return;
    for (enum link_kind kind = LINK_TCP; kind < LINK_KINDS; kind++)
        for (size_t i = 0; i < count; i++) {
            uint8_t bytes[DATAGRAM_HEADER_BYTES];
            datagram_encode(bytes, &(struct datagram){.kind = DATAGRAM_PROBE,
                                                      .token = session->token,
                                                      .stream = (uint16_t)i});
            send(links_fd(session, kind, i), bytes, sizeof bytes, MSG_NOSIGNAL);
        }
    if (!session_expect(session, "question", NEVER))
        return;
    if (options->far_fails)
        failure_set(&session->failure, CAUSE_LOCAL, "out of luck");
    else
        session_send(session, "answer", json_object());
}

const struct engine engine_rig = {.name = "rig",
                                  .options = OPTION_TABLE(rows, struct rig_options),
                                  .demand = demand,
                                  .run = run,
                                  .serve = serve};

static const struct engine *find_engine(const char *name)
{
    return name && strcmp(name, "rig") == 0 ? &engine_rig : engine_find_served(name);
}

static void set_all(struct options *sets, size_t count, struct keyring *keys,
                    const char *const *options)
{
    struct failure failure = {0};
    for (; *options; options += 2)
        if (strcmp(options[0], "key") == 0)
            keyring_add_text(keys, options[1], &failure);
        else
            options_set_named(sets, count, options[0], options[1], &failure);
    ck_assert_str_eq(failure.message, "");
}

void rig_serve(struct server *server, const char *const *options)
{
    ck_assert(sodium_init() >= 0 && server_init(server));
    server->find_engine = find_engine;
    set_all(&server->options, 1, &server->keys, OPTIONS("port", "0", "bind", "127.0.0.1"));
    set_all(&server->options, 1, &server->keys, options);
    struct failure failure = {0};
    server_start(server, &failure);
    ck_assert_str_eq(failure.message, "");
}

static void note_event(void *context, sonde_event kind, json_t *event)
{
    struct client *client = context;
    if (kind == SONDE_EVENT_INTERVAL)
        client->measuring = true;
    if (json_at(event, "queue_place"))
        client->place = (int)json_number_at(event, "queue_place");
    json_decref(event);
}

void client_init(struct client *client, int port, const char *const *options)
{
    *client = (struct client){.cancel_bell = bell_open()};
    ck_assert(sodium_init() >= 0 && job_init(&client->job, &engine_rig));
    char target[32];
    snprintf(target, sizeof target, "127.0.0.1:%d", port);
    set_all(client->job.sets, JOB_SETS, &client->job.keys, OPTIONS("target", target));
    set_all(client->job.sets, JOB_SETS, &client->job.keys, options);
    session_init(&client->session, job_settings(&client->job), true, client->cancel_bell);
    client->session.listener = note_event;
    client->session.listener_context = client;
}

void client_run(struct client *client)
{
    client->record = job_measure(&client->job, &client->session);
}

static void run_on_thread(void *client)
{
    client_run(client);
}

void client_start(struct client *client)
{
    ck_assert(thread_start(&client->thread, run_on_thread, client));
}

void client_join(struct client *client)
{
    pthread_join(client->thread, NULL);
}

void client_cancel(struct client *client)
{
    bell_ring(client->cancel_bell);
    client_join(client);
}

void client_free(struct client *client)
{
    json_decref(client->record);
    job_free(&client->job);
    close_fd(&client->cancel_bell);
}

json_t *rig_measure(int port, const char *const *options)
{
    struct client client;
    client_init(&client, port, options);
    client_run(&client);
    json_t *record = json_incref(client.record);
    client_free(&client);
    return record;
}
