#include "server/access.h"

#include "session/keys.h"

#include <sodium.h>
#include <sys/stat.h>

bool access_allows(const struct server *server, const union address *client)
{
    const struct option_list *allowed = &server_config(server)->allowed;
    for (size_t i = 0; i < allowed->count; i++) {
        struct subnet subnet;
        if (subnet_parse(allowed->items[i], &subnet) && subnet_contains(&subnet, client))
            return true;
    }
    return allowed->count == 0;
}

bool access_is_open(const struct server *server)
{
    return server->keys.count == 0 && server_config(server)->allowed.count == 0;
}

bool access_is_unauthenticated(struct server *server, const union address *client)
{
    return access_is_open(server) && !neighbours_include(&server->neighbours, client);
}

/* Opening a pipe would block the loop. */
static bool reread(struct keyring *keys, const char *path, struct failure *failure)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return failure_set(failure, CAUSE_INPUT, "%s is not a regular file", path);
    return keyring_add_file(keys, path, failure);
}

void access_reload_keys(struct server *server)
{
    const struct option_list *files = &server_config(server)->key_files;
    struct keyring keys = server->keys_without_file;
    struct failure failure = {0};
    for (size_t i = 0; i < files->count && reread(&keys, files->items[i], &failure); i++)
        continue;
    if (files->count == 0) {
        log_line(&server->log, LOG_ALWAYS, NULL, "there is no --key-file to reload");
    } else if (has_failed(&failure)) {
        log_line(&server->log, LOG_ALWAYS, NULL, "keeping the old keys: %s", failure.message);
    } else {
        server->keys = keys;
        log_line(&server->log, LOG_ALWAYS, NULL, "reloaded the keys: %zu in use", keys.count);
    }
    sodium_memzero(&keys, sizeof keys);
}
