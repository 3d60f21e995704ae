#include "run/section.h"

#include "cli/ssh.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct own_options {
    const char *archive, *lock;
    int64_t parallel;
};

#define AT(member) .offset = offsetof(struct own_options, member)
static const struct sonde_option rows[] = {
    {"archive", .type = OPTION_TEXT, AT(archive), .value = "FILE", .fallback = "sonde.db"},
    {"lock", .type = OPTION_TEXT, AT(lock), .value = "FILE"},
    {"parallel", .type = OPTION_COUNT, AT(parallel), .min = 1, .max = MOST_PARALLEL,
     .fallback = "64"},
};
static const struct option_table own_table = OPTION_TABLE(rows, struct own_options);

static bool check_heading(const struct reading *reading, const struct ini_section *section)
{
    bool is_named = list_has("host probe command", section->kind);
    if (!is_named && !list_has("defaults mesh alarms prometheus report prune", section->kind))
        return FAIL_AT(
            reading, section->line,
            "there is no section [%s]; there are [host NAME], [probe NAME], "
            "[command NAME], [defaults], [mesh], [alarms], [prometheus], [report] and [prune]",
            section->kind);
    if (is_named ? !*section->name || strpbrk(section->name, " ,") : *section->name)
        return FAIL_AT(reading, section->line, "[%s] takes %s", section->kind,
                       is_named ? "one name, without spaces" : "no name");
    const struct ini_section *first =
        section_named(reading, section->kind, section->name, strlen(section->name));
    return !first || first == section ||
           FAIL_AT(reading, section->line, "line %zu has that name already", first->line);
}

/* Each of a list's words has to name a section, or a slip would silently measure nothing. */
static bool check_list(const struct reading *reading, const struct ini_entry *entry,
                       const char *kind)
{
    if (!entry)
        return true;
    const char *list = entry->value;
    for (size_t length; (length = list_next(&list)); list += length)
        if (!section_named(reading, kind, list, length))
            return FAIL_AT(reading, entry->line, "there is no [%s %.*s]", kind, (int)length, list);
    return true;
}

static bool check_common_keys(const struct reading *reading, const struct ini_section *section)
{
    struct options sets[2] = {0};
    struct destination to = {{&sets[0], &sets[1]},
                             .skipped = section_is(section, "host") ? "alias probes" : NULL,
                             .manual = "sonde-run(1)"};
    bool is_good = options_init(&sets[0], &settings_table) && options_init(&sets[1], &ssh_table)
                       ? section_apply(reading, section, &to)
                       : failure_set_errno(reading->failure, "cannot start");
    options_free(&sets[0]);
    options_free(&sets[1]);
    return is_good;
}

static bool check_section(const struct reading *reading, const struct ini_section *section)
{
    bool is_common = section_is(section, "host") || section_is(section, "defaults");
    const struct ini_entry *misplaced = ini_find(section, "count");
    if (!misplaced && is_common)
        misplaced = ini_find(section, "every");
    if (misplaced)
        return FAIL_AT(reading, misplaced->line,
                       "a round takes one sample; give each [probe NAME] its own `every`");
    if (!section_is(section, "host") && !section_is(section, "report") &&
        !section_is(section, "alarms") && ini_find(section, "target"))
        return FAIL_AT(reading, ini_find(section, "target")->line,
                       "target belongs under [host NAME]");
    if (section_is(section, "mesh") && section->count > 0)
        return FAIL_AT(reading, section->entries[0].line,
                       "[mesh] takes no keys; each box is a [host NAME]");
    return check_heading(reading, section) &&
           check_list(reading, ini_find(section, "hosts"), "host") &&
           check_list(reading, ini_find(section, "probes"), "probe") &&
           (!is_common || check_common_keys(reading, section));
}

/* As a shell would; a path at the far end is left to that end. */
static bool expand_home(struct ini_section *section)
{
    const char *home = getenv("HOME");
    for (size_t i = 0; home && i < section->count; i++) {
        struct ini_entry *entry = &section->entries[i];
        char *path = NULL;
        if (!entry->value || strncmp(entry->value, "~/", 2) != 0 ||
            !strcmp(entry->key, "remote-path"))
            continue;
        if (asprintf(&path, "%s%s", home, entry->value + 1) < 0)
            return false;
        free(entry->value);
        entry->value = path;
    }
    return true;
}

bool config_read(struct config *config, const char *path, struct failure *failure)
{
    *config = (struct config){0};
    struct ini *ini = &config->ini;
    if (!ini_read(ini, path, failure))
        return false;
    bool fits = options_init(&config->own, &own_table);
    for (size_t i = 0; fits && i < ini->count; i++)
        fits = expand_home(&ini->sections[i]);
    if (!fits)
        return failure_set_errno(failure, "cannot read %s", path);

    struct reading reading = {config, section_find(ini, "defaults"), failure, NULL};
    struct destination to = {{&config->own}, .manual = "sonde-run(1); is a heading missing?"};
    if (!section_apply(&reading, &ini->sections[0], &to))
        return false;
    const struct own_options *own = config->own.values;
    config->archive = own->archive;
    config->lock = own->lock;
    config->parallel = (size_t)own->parallel;
    if (ini->count == 1)
        return FAIL_AT(&reading, 1, "there is nothing to do; add a [host NAME] and a [probe NAME]");
    bool is_good = sections_index(&reading);
    for (size_t i = 1; is_good && i < ini->count; i++)
        is_good = check_section(&reading, &ini->sections[i]);
    is_good = is_good && read_tasks(&reading) && read_maintenance(&reading) &&
              textfile_read(&reading, &config->textfile);
    json_decref(reading.places);
    return is_good;
}

void task_free(struct task *task)
{
    argv_free(&task->argv);
    job_free(&task->job);
    options_free(&task->other);
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < config->task_count; i++)
        task_free(&config->tasks[i]);
    free(config->tasks);
    for (size_t i = 0; i < MAINTENANCE_TASKS; i++)
        argv_free(&config->maintenance[i].argv);
    options_free(&config->own);
    ini_free(&config->ini);
}
