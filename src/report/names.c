#include "report/names.h"

#include "format/fields.h"
#include "history/passive_match.h"
#include "probes/engine.h"

#include <stdlib.h>
#include <string.h>

const char *names_show(const struct names *names, const char *kind, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = names->aliases->count; i-- > 0;) {
        const char *alias = names->aliases->items[i];
        if (strncasecmp(alias, name, length) == 0 && alias[length] == '=')
            return alias + length + 1;
    }
    if (!names->redacts || !name[strspn(name, "*.")]) /* "*" and "..." are silent hops */
        return *name ? name : "unnamed";
    json_t *given = json_object_at(names->given, kind);
    if (!json_object_get(given, name))
        json_object_set_new_nocheck(given, name,
                                    json_sprintf("%s %zu", kind, json_object_size(given) + 1));
    const char *stand_in = json_string_value(json_object_get(given, name));
    return stand_in ? stand_in : kind;
}

const char *names_show_probe(const struct names *names, const char *probe)
{
    bool is_known = has_word("exec csv " PASSIVE_PROBE, probe) || engine_find(probe);
    return is_known || !names->redacts ? probe : names_show(names, "probe", probe);
}

void text_add_settings(struct text *text, const struct names *names, const char *family,
                       const json_t *record)
{
    json_t *shown = json_object();
    json_each_member (key, value, record_get(record, KEY_OPTIONS))
        if (!names->redacts || !json_is_string(value))
            json_object_set(record_object(shown, KEY_OPTIONS), key, value);
    char *options = record_options_text(shown);
    json_decref(shown);
    bool is_family = !strcmp(family, "ipv4") || !strcmp(family, "ipv6");
    text->failed |= !options;
    if (options)
        text_add(text, "%s%s%s", is_family ? family : "", is_family && *options ? " " : "",
                 options);
    free(options);
}
