/* Who is served, and who among them counts as unauthenticated. */
#pragma once

#include "server/server.h"

/* Whether --allow has the client, or is not in use. */
bool access_allows(const struct server *server, const union address *client);

/* With neither a key nor an address list. */
bool access_is_open(const struct server *server);

/* For a client that has been let in: it was asked for no key, is on no list and is not on-link. */
bool access_is_unauthenticated(struct server *server, const union address *client);

/* Reads the key files again, all or none, and logs the outcome. */
void access_reload_keys(struct server *server);
