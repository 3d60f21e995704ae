/* A route as one line: its hops' addresses with spaces between, and "*" for a hop that was silent
 * or varied. A trace that did not reach its target ends in "...". */
#pragma once

#include "record/record.h"

enum { ROUTE_HOP_BYTES = 48 };

/* From a direction's "hops". For free(); NULL if it has none. */
char *route_from_figures(const json_t *figures);

/* Copies the next hop and moves `*route` past it. False at the end. */
bool route_next_hop(const char **route, char hop[ROUTE_HOP_BYTES]);

/* Only what both traces saw counts: "*" matches any hop, and "..." any rest. */
bool routes_differ(const char *one, const char *other);

/* For routes that do not differ: all that either knows. For free(). */
char *routes_merge(const char *one, const char *other);

/* A new array of {hop, before, after} for each place where they differ. A route that is too short
 * to have that hop has no key. */
json_t *routes_difference(const char *before, const char *after);
