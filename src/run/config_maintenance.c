/* [alarms], [prune] and [report]. */
#include "run/section.h"

#include "history/commands/command.h"
#include "report/report.h"

#define MINUTE (60 * SECOND)

/* The section's keys are the command's options. */
static bool pass_options(const struct reading *reading, const struct ini_section *section,
                         const struct command *command, const char *skipped, struct argv *argv)
{
    struct options sets[COMMAND_TABLES] = {0};
    struct destination to = {.argv = argv, .skipped = skipped, .manual = "sonde-run(1)"};
    bool is_good = true;
    for (size_t i = 0, count = 0; command && i < COMMAND_TABLES; i++)
        if (command_table(command, i)) {
            to.sets[count++] = &sets[i];
            is_good &= options_init(&sets[i], command_table(command, i)) ||
                       failure_set_errno(reading->failure, "cannot start");
        }
    is_good = is_good && section_apply(reading, section, &to);
    for (size_t i = 0; i < COMMAND_TABLES; i++)
        options_free(&sets[i]);
    return is_good;
}

static void add_archive(const struct reading *reading, struct argv *argv)
{
    argv_add(argv, "--");
    argv_add(argv, "%s", reading->config->archive);
}

static void add_aliases(const struct config *config, struct argv *argv)
{
    for (size_t i = 0; i < config->ini.count; i++) {
        const struct ini_section *host = &config->ini.sections[i];
        const char *target =
            section_text(host, "target") ? section_text(host, "target") : host->name;
        const char *alias = section_text(host, "alias");
        char name[HOST_NAME_BYTES];
        if (section_is(host, "host") && alias && *alias &&
            split_host_port(target, name, sizeof name, &(int){0}))
            argv_add(argv, "--alias=%s=%s", name, alias);
    }
}

static bool read_alarms(const struct reading *reading, const struct ini_section *section,
                        struct argv *argv)
{
    /* The command's other options are for CSV, or would repeat every alarm in each round. */
    for (size_t i = 0; i < section->count; i++) {
        const struct ini_entry *at = &section->entries[i];
        if (!list_has("every command rule format source target probe direction", at->key))
            return FAIL_AT(reading, at->line, "there is no key '%s' here; see sonde-run(1)",
                           at->key);
    }
    argv_add_tool(argv, "history");
    argv_add(argv, "alarms");
    add_aliases(reading->config, argv);
    if (!pass_options(reading, section, &command_alarms, "every command", argv))
        return false;
    add_archive(reading, argv);
    const struct ini_entry *command = ini_find(section, "command");
    size_t count = argv->count;
    if (command && !argv_add_line(argv, section_text(section, "command"), NULL))
        return FAIL_AT(reading, command->line, "a quote is not closed");
    return !command || argv->count > count ||
           FAIL_AT(reading, command->line, "command needs a value: command = PROGRAM ...");
}

static bool read_prune(const struct reading *reading, const struct ini_section *section,
                       struct argv *argv)
{
    nanos keep = 0;
    if (!pass_options(reading, section, NULL, "every keep", argv) ||
        !section_period(reading, section, "keep", &keep))
        return false;
    if (keep < MINUTE * 60 * 24)
        return FAIL_AT(
            reading, section->line,
            "[prune] needs a line such as `keep = 400d`, with a day or more (m is minutes)");
    argv_add_tool(argv, "history");
    argv_add(argv, "prune");
    argv_add(argv, "--before=%llds", (long long)(keep / SECOND));
    add_archive(reading, argv);
    return true;
}

static bool read_report(const struct reading *reading, const struct ini_section *section,
                        struct argv *argv)
{
    struct config *config = reading->config;
    argv_add_tool(argv, "report");
    if (!pass_options(reading, section, &command_report, "every folder", argv))
        return false;
    config->report_folder = section_text(section, "folder");
    if (!config->report_folder || !*config->report_folder)
        return FAIL_AT(reading, section->line, "[report] needs a line such as `folder = site`");
    add_aliases(config, argv);
    add_archive(reading, argv);
    argv_add(argv, "%s", config->report_folder);
    return true;
}

bool read_maintenance(const struct reading *reading)
{
    static const struct {
        const char *name;
        nanos every;
        bool (*read)(const struct reading *, const struct ini_section *, struct argv *);
    } kinds[MAINTENANCE_TASKS] = {
        [MAINTENANCE_ALARMS] = {"alarms", MINUTE, read_alarms},
        [MAINTENANCE_PRUNE] = {"prune", MINUTE * 60 * 24, read_prune},
        [MAINTENANCE_REPORT] = {"report", 30 * MINUTE, read_report},
    };
    for (size_t i = 0; i < MAINTENANCE_TASKS; i++) {
        const struct ini_section *section = section_find(&reading->config->ini, kinds[i].name);
        struct maintenance_task *job = &reading->config->maintenance[i];
        *job = (struct maintenance_task){.name = kinds[i].name, .every = kinds[i].every};
        if (section && (!section_period(reading, section, "every", &job->every) ||
                        !kinds[i].read(reading, section, &job->argv)))
            return false;
        if (job->argv.failed)
            return failure_set(reading->failure, CAUSE_LOCAL, "out of memory");
    }
    return true;
}
