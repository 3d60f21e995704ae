#include "server/server.h"
#include "api/handles.h"
#include "session/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct sonde_server {
    struct server server;
    struct failure failure;
};

sonde_server *sonde_server_new(void)
{
    sonde_server *server = library_is_ready() ? calloc(1, sizeof *server) : NULL;
    if (!server || server_init(&server->server))
        return server;
    int error = errno;
    sonde_server_free(server);
    errno = error;
    return NULL;
}

void sonde_server_free(sonde_server *server)
{
    if (server)
        server_free(&server->server);
    free(server);
}

/* Begins a call that is allowed only before the start. */
static bool may_change(sonde_server *server)
{
    server->failure = (struct failure){0};
    return !server->server.started ||
           failure_set(&server->failure, CAUSE_USAGE, "the server has been started");
}

sonde_status sonde_server_set(sonde_server *server, const char *name, const char *value)
{
    name = name ? name : "";
    bool names_keys = strcmp(name, "key-file") == 0 && value && *value;
    if (may_change(server) &&
        (!names_keys || keyring_add_file(&server->server.keys, value, &server->failure)))
        options_set_named(&server->server.options, 1, name, value, &server->failure);
    return cause_status(server->failure.cause);
}

sonde_status sonde_server_add_key(sonde_server *server, const char *key)
{
    if (may_change(server) && keyring_add_text(&server->server.keys, key, &server->failure))
        keyring_add_text(&server->server.keys_without_file, key, &server->failure);
    return cause_status(server->failure.cause);
}

void sonde_server_set_log(sonde_server *server, sonde_log_function *log, void *context)
{
    if (!may_change(server))
        return;
    server->server.log.write = log;
    server->server.log.context = context;
}

sonde_status sonde_server_start(sonde_server *server)
{
    if (may_change(server))
        server_start(&server->server, &server->failure);
    return cause_status(server->failure.cause);
}

int sonde_server_port(const sonde_server *server)
{
    return server->server.started ? server->server.port.number : 0;
}

void sonde_server_stop(sonde_server *server)
{
    server_stop(&server->server);
}

void sonde_server_reload_keys(sonde_server *server)
{
    server_reload_keys(&server->server);
}

void sonde_server_wait(sonde_server *server)
{
    server_wait(&server->server);
}

const char *sonde_server_error(const sonde_server *server)
{
    return server->failure.message;
}
