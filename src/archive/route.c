#include "archive/route.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static const char any_hop[] = "*", any_rest[] = "...";

char *route_from_figures(const json_t *figures)
{
    const json_t *hops = record_get(figures, KEY_HOPS);
    if (json_array_size(hops) == 0)
        return NULL;
    struct text text = {0};
    json_each (index, hop, hops) {
        const char *address = record_text(hop, KEY_ADDRESS);
        size_t length = address ? strspn(address, "0123456789abcdefABCDEF.:") : 0;
        bool is_known = length > strlen(any_rest) - 1 && length < ROUTE_HOP_BYTES &&
                        !address[length] && *address != '.' && !record_flag(hop, KEY_VARIES);
        text_add(&text, "%s%s", index ? " " : "", is_known ? address : any_hop);
    }
    if (!record_get(figures, METRIC_HOP_COUNT))
        text_add(&text, " %s", any_rest);
    return text_finish(&text);
}

bool route_next_hop(const char **route, char hop[ROUTE_HOP_BYTES])
{
    size_t length = strcspn(*route, " ");
    snprintf(hop, ROUTE_HOP_BYTES, "%.*s", (int)length, *route);
    *route += length + strspn(*route + length, " ");
    return length > 0;
}

/* Two routes in step. A hop is "" past its route's end. */
struct walk {
    const char *rests[2];
    char hops[2][ROUTE_HOP_BYTES];
};

static bool is(const char *hop, const char *wanted)
{
    return strcmp(hop, wanted) == 0;
}

/* "..." stands for every later hop, so it stays. */
static bool step(struct walk *walk)
{
    bool has_more = false;
    for (size_t i = 0; i < 2; i++)
        if (!is(walk->hops[i], any_rest))
            has_more |= route_next_hop(&walk->rests[i], walk->hops[i]);
    return has_more;
}

static bool hops_differ(const char *one, const char *other)
{
    if (is(one, other) || is(one, any_rest) || is(other, any_rest))
        return false;
    /* Silence after the end of a shorter route says nothing: the target may have been down. */
    return !is(one, any_hop) && !is(other, any_hop);
}

bool routes_differ(const char *one, const char *other)
{
    for (struct walk walk = {.rests = {one, other}}; step(&walk);)
        if (hops_differ(walk.hops[0], walk.hops[1]))
            return true;
    return false;
}

static int knowledge(const char *hop)
{
    return is(hop, any_rest) ? 0 : is(hop, any_hop) ? 1 : 2;
}

char *routes_merge(const char *one, const char *other)
{
    struct text text = {0};
    for (struct walk walk = {.rests = {one, other}}; step(&walk);) {
        const char *hop = walk.hops[knowledge(walk.hops[1]) > knowledge(walk.hops[0])];
        if (!*hop)
            break;
        text_add(&text, "%s%s", text.length ? " " : "", hop);
    }
    return text_finish(&text);
}

json_t *routes_difference(const char *before, const char *after)
{
    json_t *places = json_array();
    struct walk walk = {.rests = {before, after}};
    for (int64_t hop = 1; step(&walk); hop++) {
        if (!hops_differ(walk.hops[0], walk.hops[1]))
            continue;
        json_t *place = json_object();
        record_set_count(place, KEY_HOP, hop);
        json_put_text(place, "before", *walk.hops[0] ? walk.hops[0] : NULL);
        json_put_text(place, "after", *walk.hops[1] ? walk.hops[1] : NULL);
        json_array_append_new(places, place);
    }
    return places;
}
