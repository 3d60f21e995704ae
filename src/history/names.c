#include "history/names.h"

#include "history/passive_match.h"
#include "probes/engine.h"

#include <stdlib.h>
#include <string.h>

bool is_alias(const char *text)
{
    const char *sign = strchr(text, '=');
    return sign && sign != text && sign[1] && text_is_printable(text) && strlen(sign) < 200;
}

bool is_alias_label(const char *name)
{
    return strcmp(name, "source_alias") == 0 || strcmp(name, "target_alias") == 0;
}

json_t *names_recorded(struct archive *archive, const struct series_list *list)
{
    static const char *const labels[] = {"labels.source_alias", "labels.target_alias"};
    json_t *aliases = json_object();
    json_t *times = json_object(); /* a series that has stopped may have an outdated alias */
    for (const struct series *series = list->items; series != list->items + list->count; series++) {
        json_t *record = archive_last_record(archive, series);
        const char *const ends[] = {series->source, series->target};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            const char *alias = json_text_or(record, labels[i], "");
            if (!*alias || !text_is_printable(alias) ||
                series->last < json_integer_value(json_object_get(times, ends[i])))
                continue;
            json_object_set_new(aliases, ends[i], json_string(alias));
            json_object_set_new(times, ends[i], json_integer(series->last));
        }
        json_decref(record);
    }
    json_decref(times);
    return aliases;
}

const char *names_show(const struct names *names, const char *kind, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = names->aliases ? names->aliases->count : 0; i-- > 0;) {
        const char *alias = names->aliases->items[i];
        if (strncasecmp(alias, name, length) == 0 && alias[length] == '=')
            return alias + length + 1;
    }
    const char *recorded = json_string_value(json_object_get(names->recorded, name));
    if (recorded && !names->redacts)
        return recorded;
    if (!names->redacts || !name[strspn(name, "*.")]) /* "*" and "..." are silent hops */
        return name;
    json_t *given = json_object_at(names->given, kind);
    if (!json_object_get(given, name))
        json_object_set_new_nocheck(given, name,
                                    json_sprintf("%s %zu", kind, json_object_size(given) + 1));
    const char *stand_in = json_string_value(json_object_get(given, name));
    return stand_in ? stand_in : kind;
}

void text_add_ends(struct text *text, const struct names *names, const char *source,
                   const char *arrow, const char *target)
{
    text_add(text, "%s%s", *source && !*target ? "from " : "",
             names_show(names, NAME_OF_HOST, source));
    if (*source && *target)
        text_add(text, " %s ", arrow);
    text_add(text, "%s", names_show(names, NAME_OF_HOST, target));
}

const char *names_show_probe(const struct names *names, const char *probe)
{
    static const char *const words[][2] = {{"abw", "packet trains"},
                                           {"check", "path check"},
                                           {"csv", "imported"},
                                           {"exec", "command"},
                                           {"host", "host settings"},
                                           {"mtu", "path MTU"},
                                           {"rtt", "ping"},
                                           {"tcp", "TCP"},
                                           {"trace", "traceroute"},
                                           {"udp", "UDP"},
                                           {PASSIVE_PROBE, "captured TCP"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(words[i][0], probe) == 0)
            return words[i][1];
    return engine_find(probe) || !names->redacts ? probe : names_show(names, "probe", probe);
}

static void add_separator(struct text *text)
{
    text_add(text, "%s", text->length ? ", " : "");
}

static void add_setting(struct text *text, const char *key, const json_t *value)
{
    enum quantity quantity = json_is_number(value) ? key_quantity(key) : QUANTITY_NUMBER;
    char words[80];
    text_copy_printable(words, sizeof words, key);
    if (quantity != QUANTITY_NUMBER && strrchr(words, '_'))
        *strrchr(words, '_') = '\0';
    for (char *at = words; (at = strchr(at, '_'));)
        *at = ' ';
    double number = json_number_value(value);
    struct phrase amount =
        quantity == QUANTITY_SIZE ? size_phrase(number) : quantity_phrase(quantity, number);
    add_separator(text);
    if (json_is_string(value))
        text_add(text, "%s %s", words, json_string_value(value));
    else if (!json_is_number(value))
        text_add(text, "%s%s", json_is_false(value) ? "no " : "", words);
    else if (has_word("streams packets", key))
        text_add(text, "%s %.*s", amount.text, (int)strlen(words) - (number == 1), words);
    else
        text_add(text, "%s %s", words, amount.text);
}

void text_add_settings(struct text *text, const struct names *names, const char *family,
                       json_t *options)
{
    if (has_word("ipv4 ipv6", family)) {
        add_separator(text);
        text_add(text, "IP%s", family + 2);
    }
    json_each_member (key, value, options)
        if (!names->redacts || !json_is_string(value))
            add_setting(text, key, value);
}

/* Takes from `options` those that every rival shares. Returns the family if a rival has another. */
static const char *keep_differences(json_t *options, struct archive *archive,
                                    const struct series *series, const struct series *path,
                                    size_t count)
{
    json_t *apart = json_object();
    const char *family = "";
    for (const struct series *rival = path; rival != path + count; rival++) {
        if (rival->id == series->id || strcmp(rival->probe, series->probe) != 0 ||
            strcmp(rival->direction, series->direction) != 0)
            continue;
        if (*rival->family && strcmp(rival->family, series->family) != 0)
            family = series->family;
        json_t *record = archive_last_record(archive, rival);
        json_each_member (key, value, options)
            if (!json_equal(value, json_object_get(record_get(record, KEY_OPTIONS), key)))
                json_object_set(apart, key, value);
        json_decref(record);
    }
    json_object_clear(options);
    json_object_update(options, apart);
    json_decref(apart);
    return family;
}

struct series_name names_show_series(const struct names *names, struct archive *archive,
                                     const struct series *series, const struct series *path,
                                     size_t count)
{
    json_t *record = archive_last_record(archive, series);
    json_t *options = record_get(record, KEY_OPTIONS);
    /* A column or a program says more than "csv" or "exec". */
    const char *own_key = strcmp(series->probe, "csv") == 0    ? "column"
                          : strcmp(series->probe, "exec") == 0 ? "program"
                                                               : "";
    const char *own = json_string_value(json_object_get(options, own_key));
    struct text text = {0};
    text_add(&text, "%s",
             own && *own && !names->redacts ? own : names_show_probe(names, series->probe));
    json_object_del(options, own_key);
    json_object_del(options, "reverse");

    struct text settings = {0};
    if (strcmp(series->direction, "reverse") == 0)
        text_add(&settings, "reverse");
    const char *family = keep_differences(options, archive, series, path, count);
    text_add_settings(&settings, names, family, options);
    if (settings.length)
        text_add(&text, " (%s)", settings.data);
    struct series_name name;
    text_copy_printable(name.text, sizeof name.text, text.data);
    free(text.data);
    free(settings.data);
    json_decref(record);
    return name;
}

const char *metric_label(const char *key)
{
    const struct metric *metric = metric_find(key);
    return metric && metric->title ? metric->title : key;
}

const char *cause_label(const char *code)
{
    static const char *const words[CAUSE_COUNT] = {
        [CAUSE_UNKNOWN_HOST] = "unknown host",
        [CAUSE_CONNECTION_REFUSED] = "connection refused",
        [CAUSE_NO_ROUTE] = "no route to host",
        [CAUSE_NO_ANSWER] = "no answer",
        [CAUSE_NOT_SONDED] = "another service on the port",
        [CAUSE_UDP_BLOCKED] = "UDP blocked",
        [CAUSE_SSH] = "ssh failed",
        [CAUSE_KEY] = "key refused",
        [CAUSE_CERTIFICATE] = "bad certificate",
    };
    enum cause cause = code ? cause_from_code(code) : CAUSE_NONE;
    return cause == CAUSE_NONE ? NULL : words[cause] ? words[cause] : code;
}
