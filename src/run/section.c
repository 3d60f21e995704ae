#include "run/section.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t list_next(const char **list)
{
    if (!*list)
        return 0;
    *list += strspn(*list, " ,");
    return strcspn(*list, " ,");
}

bool list_has(const char *list, const char *word)
{
    for (size_t length; (length = list_next(&list)); list += length)
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
    return false;
}

bool section_is(const struct ini_section *section, const char *kind)
{
    return strcmp(section->kind, kind) == 0;
}

const struct ini_section *section_find(const struct ini *ini, const char *kind)
{
    for (size_t i = 0; i < ini->count; i++)
        if (section_is(&ini->sections[i], kind))
            return &ini->sections[i];
    return NULL;
}

/* For free(). Probes and commands share their names. */
static char *key_of(const char *kind, const char *name, size_t length)
{
    char *key = NULL;
    if (asprintf(&key, "%s %.*s", strcmp(kind, "command") ? kind : "probe", (int)length, name) < 0)
        return NULL;
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

bool sections_index(struct reading *reading)
{
    const struct ini *ini = &reading->config->ini;
    reading->places = json_object();
    bool fits = true;
    for (size_t i = ini->count; fits && i-- > 0;) {
        const struct ini_section *section = &ini->sections[i];
        char *key = key_of(section->kind, section->name, strlen(section->name));
        fits = json_object_set_new_nocheck(reading->places, key, json_integer((json_int_t)i)) == 0;
        free(key);
    }
    return fits || failure_set(reading->failure, CAUSE_LOCAL, "out of memory");
}

const struct ini_section *section_named(const struct reading *reading, const char *kind,
                                        const char *name, size_t length)
{
    char *key = key_of(kind, name, length);
    const json_t *place = json_object_get(reading->places, key);
    free(key);
    return place ? &reading->config->ini.sections[json_integer_value(place)] : NULL;
}

const char *section_text(const struct ini_section *section, const char *key)
{
    const struct ini_entry *entry = ini_find(section, key);
    return !entry ? NULL : entry->value ? entry->value : "";
}

const char *section_target(const struct ini_section *host)
{
    return section_text(host, "target") ? section_text(host, "target") : host->name;
}

struct host_name section_host_name(const struct ini_section *host)
{
    struct host_name name;
    if (!split_host_port(section_target(host), name.text, sizeof name.text, &(int){0}))
        text_copy_printable(name.text, sizeof name.text, host->name);
    return name;
}

bool section_period(const struct reading *reading, const struct ini_section *section,
                    const char *key, nanos *period)
{
    const char *text = section_text(section, key);
    double period_s = 0;
    if (!text)
        return true;
    if (!text[strspn(text, "0123456789.")] || !parse_time(text, &period_s) || period_s < 1 ||
        period_s > 100 * 366 * 86400.0)
        return FAIL_AT(
            reading, ini_find(section, key)->line,
            "%s takes a time of 1s or more with its unit, such as 5min, 2h or 30d, not '%s'", key,
            text);
    *period = nanos_from_seconds(period_s);
    return true;
}

static bool read_switch(const struct reading *reading, const struct ini_entry *entry, bool *is_on)
{
    *is_on = !entry->value || list_has("yes true on 1", entry->value);
    return *is_on || list_has("no false off 0", entry->value) ||
           FAIL_AT(reading, entry->line, "%s takes yes or no, not '%s'", entry->key, entry->value);
}

bool section_switch(const struct reading *reading, const struct ini_section *section,
                    const char *key, bool *is_on)
{
    return !ini_find(section, key) || read_switch(reading, ini_find(section, key), is_on);
}

/* The last value counts, as it does among the options. */
static void drop_word(struct argv *argv, const struct sonde_option *row)
{
    size_t length = strlen(row->name);
    for (size_t i = 1; row->type != OPTION_LIST && i < argv->count; i++) {
        char *word = argv->list[i];
        if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, row->name, length) != 0 ||
            !strchr("=", word[2 + length]))
            continue;
        memmove(&argv->list[i], &argv->list[i + 1], (argv->count-- - i) * sizeof word);
        free(word);
        return;
    }
}

static bool apply(const struct reading *reading, const struct ini_entry *entry, struct options *set,
                  const struct sonde_option *row, struct argv *argv)
{
    bool is_switch = row->type == OPTION_SWITCH;
    bool is_on = true;
    if (is_switch && !read_switch(reading, entry, &is_on))
        return false;
    if (!is_switch && (!entry->value || !*entry->value))
        return FAIL_AT(reading, entry->line, "%s needs a value: %s = %s", entry->key, entry->key,
                       option_value_name(row));
    struct failure failure = {0};
    if (!options_set(set, row, is_switch ? (is_on ? "true" : "false") : entry->value, &failure))
        return FAIL_AT(reading, entry->line, "%s", failure.message + strspn(failure.message, "-"));
    if (argv)
        drop_word(argv, row);
    if (argv && is_on)
        argv_add(argv, "--%s%s%s", row->name, is_switch ? "" : "=", is_switch ? "" : entry->value);
    return true;
}

static bool take_entry(const struct reading *reading, const struct ini_section *section,
                       const struct ini_entry *entry, const struct destination *to)
{
    struct options *set = NULL;
    const struct sonde_option *row = NULL;
    for (size_t i = 0; !row && i < COUNT_OF(to->sets) && to->sets[i]; i++) {
        set = to->sets[i];
        row = option_find(set->table, entry->key);
    }
    const struct ini_entry *first = ini_find(section, entry->key);
    bool is_skipped = list_has(to->skipped, entry->key);
    if (first != entry && (is_skipped || (row && row->type != OPTION_LIST)))
        return FAIL_AT(reading, entry->line, "%s was set already, in line %zu", entry->key,
                       first->line);
    if (is_skipped || (!row && !to->manual))
        return true;
    if (!row)
        return FAIL_AT(reading, entry->line, "there is no key '%s' here; see %s", entry->key,
                       to->manual);
    return apply(reading, entry, set, row, to->argv);
}

bool section_apply(const struct reading *reading, const struct ini_section *section,
                   const struct destination *to)
{
    for (size_t i = 0; section && i < section->count; i++)
        if (!take_entry(reading, section, &section->entries[i], to))
            return false;
    return true;
}
