#include "support/embedded.h"

#include <check.h>
#include <poll.h>
#include <stdio.h>

sonde_server *start_server(const char *key)
{
    sonde_server *server = sonde_server_new();
    ck_assert_ptr_nonnull(server);
    ck_assert_int_eq(sonde_server_set(server, "bind", "127.0.0.1"), SONDE_OK);
    ck_assert_int_eq(sonde_server_set(server, "port", "0"), SONDE_OK);
    if (key)
        ck_assert_int_eq(sonde_server_add_key(server, key), SONDE_OK);
    ck_assert_int_eq(sonde_server_start(server), SONDE_OK);
    return server;
}

sonde_probe *new_probe(const char *name, const sonde_server *server, const char *const *options)
{
    sonde_probe *probe = sonde_probe_new(name);
    ck_assert_ptr_nonnull(probe);
    char target[32];
    snprintf(target, sizeof target, "localhost:%d", sonde_server_port(server));
    ck_assert_int_eq(sonde_probe_set(probe, "target", target), SONDE_OK);
    ck_assert_int_eq(sonde_probe_set(probe, "ipv4", NULL), SONDE_OK);
    for (; *options; options += 2)
        sonde_probe_set(probe, options[0], options[1]);
    ck_assert_str_eq(sonde_probe_error(probe), "");
    return probe;
}

sonde_event await_event(sonde_probe *probe, const sonde_record **record)
{
    struct pollfd ready = {.fd = sonde_probe_fd(probe), .events = POLLIN};
    ck_assert_int_eq(poll(&ready, 1, -1), 1);
    sonde_event event = sonde_probe_next(probe, record);
    ck_assert_int_ne(event, SONDE_EVENT_NONE);
    return event;
}
