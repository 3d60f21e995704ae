#include "history/watch/event.h"

#include "history/phrases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED = 5 };

enum watched watched_for_quantity(enum quantity quantity)
{
    static const enum watched by_quantity[QUANTITY_DATE + 1] = {
        [QUANTITY_RATE] = WATCH_RATE, [QUANTITY_TIME] = WATCH_DELAY, [QUANTITY_RATIO] = WATCH_LOSS};
    return by_quantity[quantity];
}

enum watched watched_for(const char *metric)
{
    return strcmp(metric, REACHABILITY) == 0 ? WATCH_REACH
                                             : watched_for_quantity(key_quantity(metric));
}

void event_set_alarm(json_t *detail, const struct alarm *alarm, struct alarm_query query)
{
    bool has_choice = query.watched != WATCH_LOSS && query.watched != WATCH_REACH;
    json_put_text(detail, "rule", alarm_rule_name(has_choice ? query.rule : RULE_STEP));
    json_put_time(detail, "last_good", alarm->last_good);
    json_put_time(detail, "began", alarm->began);
    json_put_time(detail, "raised", alarm->raised);
    if (alarm->cleared)
        json_put_time(detail, "cleared", alarm->cleared);
    /* What is left of a loss of 0 after rounding. */
    double least = query.watched == WATCH_LOSS ? 1e-12 : 0;
    json_put_number(detail, "expected", alarm->expected > least ? alarm->expected : 0);
    json_put_number(detail, "observed", alarm->observed);
}

void event_keep_recovery(json_t *detail, const struct alarm *alarm)
{
    json_t *levels = json_array();
    for (size_t i = 0; i < WEEK_HOURS; i++)
        json_array_append_new(levels, json_real(alarm->recovery[i]));
    json_put(detail, "recovery", levels);
}

void event_get_alarm(const json_t *detail, struct alarm *alarm)
{
    *alarm = (struct alarm){.expected = json_number_at(detail, "expected"),
                            .observed = json_number_at(detail, "observed")};
    json_time_at(detail, "last_good", &alarm->last_good);
    json_time_at(detail, "began", &alarm->began);
    json_time_at(detail, "raised", &alarm->raised);
    const json_t *levels = json_at(detail, "recovery");
    for (size_t i = 0; i < json_array_size(levels) && i < WEEK_HOURS; i++)
        alarm->recovery[i] = json_number_value(json_array_get(levels, i));
}

static struct phrase moment_at(const json_t *object, const char *path)
{
    nanos time = 0;
    json_time_at(object, path, &time);
    return minute_phrase(time);
}

static const char *address_at(const struct names *names, const json_t *hop, const char *key)
{
    return json_text_at(hop, key) ? names_show(names, NAME_OF_HOP, json_text_at(hop, key)) : "none";
}

static void add_hop_change(struct text *text, const struct names *names, const json_t *hop)
{
    text_add(text, "hop %.0f from %s to %s", record_number(hop, KEY_HOP),
             address_at(names, hop, "before"), address_at(names, hop, "after"));
}

static void add_probe_name(struct text *text, const struct names *names, const json_t *probe)
{
    text_add(text, "%s%s", names_show_probe(names, record_text_or(probe, KEY_PROBE, "")),
             record_text_is(probe, KEY_DIRECTION, "reverse") ? " (reverse)" : "");
}

static void add_probe(struct text *text, const struct names *names, const json_t *probe)
{
    text_add(text, "%s by ", metric_label(json_text_or(probe, "metric", "")));
    add_probe_name(text, names, probe);
}

static void add_path(struct text *text, const struct names *names, const json_t *path)
{
    text_add_ends(text, names, record_text_or(path, KEY_SOURCE, ""), "->",
                  record_text_or(path, KEY_TARGET, ""));
    const json_t *hops = json_at(path, "shared_hops");
    json_each (i, hop, hops)
        text_add(text, "%s%s%s", i ? ", " : " (sharing ",
                 names_show(names, NAME_OF_HOP, json_is_string(hop) ? json_string_value(hop) : ""),
                 i + 1 == json_array_size(hops) ? ")" : "");
}

static void add_list(struct text *text, const struct names *names, const char *lead,
                     const json_t *list, size_t unlisted,
                     void (*add_item)(struct text *, const struct names *, const json_t *))
{
    size_t count = json_array_size(list);
    for (size_t i = 0; i < MIN(count, LISTED); i++) {
        text_add(text, "%s", i ? ", " : lead);
        add_item(text, names, json_array_get(list, i));
    }
    if (count > LISTED)
        text_add(text, " and %zu more", count - LISTED + unlisted);
    text_add(text, "%s", count ? "." : "");
}

void text_add_context(struct text *text, const struct names *names, const json_t *detail)
{
    const char *route = json_text_or(detail, "route.state", "");
    if (strcmp(route, "changed") == 0) {
        text_add(text, " The route had changed by %s", moment_at(detail, "route.time").text);
        add_list(text, names, ": ", json_at(detail, "route.hops"), 0, add_hop_change);
    } else if (*route) {
        text_add(text, strcmp(route, "same") == 0 ? " The route is the same."
                                                  : " The route was not traced before and after.");
    }
    add_list(text, names, " Also worse: ", json_at(detail, "agreeing"), 0, add_probe);
    add_list(text, names, " No alarm from: ", json_at(detail, "quiet"), 0, add_probe);
    add_list(text, names, " Paths that alarmed with it: ", json_at(detail, "paths"),
             (size_t)json_integer_value(json_at(detail, "more_paths")), add_path);
}

void text_add_trouble(struct text *text, const json_t *detail, const char *metric,
                      enum quantity quantity)
{
    double expected = json_number_at(detail, "expected");
    double observed = json_number_at(detail, "observed");
    const char *cause = cause_label(json_text_at(detail, "cause"));
    text_add(text, "%s", metric_label(metric));
    if (strcmp(metric, REACHABILITY) == 0)
        text_add(text, " was lost");
    else
        text_add(text, " %s from %s to %s", observed < expected ? "fell" : "rose",
                 quantity_phrase(quantity, expected).text,
                 quantity_phrase(quantity, observed).text);
    text_add(text, " at %s UTC%s%s.", moment_at(detail, "began").text, cause ? ": " : "",
             cause ? cause : "");
}

void event_describe(json_t *detail, const struct names *names, enum quantity quantity)
{
    const char *metric = json_text_or(detail, "metric", "");
    struct text text = {0};
    if (record_get(detail, KEY_PROBE)) {
        text_add_ends(&text, names, record_text_or(detail, KEY_SOURCE, ""), "->",
                      record_text_or(detail, KEY_TARGET, ""));
        text_add(&text, "%s", text.length ? ", " : "");
        if (json_text_at(detail, "series"))
            text_add(&text, "%s", json_text_at(detail, "series"));
        else
            add_probe_name(&text, names, detail);
        text_add(&text, ": ");
    }
    json_put(detail, "subject",
             json_sprintf("%s%s", text.data ? text.data : "", metric_label(metric)));
    text_add_trouble(&text, detail, metric, quantity);
    text_add_context(&text, names, detail);
    char *message = text_finish(&text);
    record_set_text(detail, KEY_MESSAGE, message);
    free(message);
}

json_t *alarm_event_new(const json_t *detail, bool is_clearing)
{
    bool is_accepted = json_flag_at(detail, "accepted");
    const char *ending = is_accepted ? "accepted" : "cleared";
    json_t *event = json_pack("{ss}", "event", is_clearing ? ending : "raised");
    json_t *copy = json_deep_copy(detail);
    json_object_update(event, copy);
    json_decref(copy);
    json_object_del(event, "recovery");
    json_object_del(event, "accepted");
    if (!is_clearing) {
        json_object_del(event, "cleared");
        return event;
    }
    char message[1024];
    snprintf(message, sizeof message, "%s %s %s UTC, after trouble since %s.",
             json_text_or(detail, "subject", ""),
             is_accepted ? "has not recovered, and counts as normal from" : "was back to normal by",
             moment_at(detail, "cleared").text, moment_at(detail, "began").text);
    record_set_text(event, KEY_MESSAGE, message);
    return event;
}

bool event_print(const json_t *event, bool as_json)
{
    const char *kind = record_text_or(event, KEY_EVENT, "");
    const char *ending = strcmp(kind, "accepted") == 0 ? "ACCEPTED" : "CLEARED";
    if (!as_json)
        return printf("%s %s\n", strcmp(kind, "raised") == 0 ? "ALARM" : ending,
                      record_text_or(event, KEY_MESSAGE, "")) > 0;
    char *line = json_to_text(event, false);
    bool is_printed = line && puts(line) >= 0;
    free(line);
    return is_printed;
}
