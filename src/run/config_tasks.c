/* Each host with each of its probes and commands. */
#include "run/section.h"

#include "base/array.h"
#include "cli/ssh.h"
#include "exec/exec.h"

#include <string.h>

/* So that nothing that hangs keeps the others from their turn for good. */
#define DEFAULT_TIMEOUT "10min"

/* Keys that are no option of the probe, those that need ssh, and those that need a sonded. */
#define OWN_KEYS "every hosts probe target"
#define SSH_KEYS " remote-path ssh-config"
#define SONDED_KEYS SSH_KEYS " ssh key-file"

static enum weight weight_of(const struct job *job)
{
    const char *name = job->engine->name;
    if (list_has("trace mtu host", name))
        return WEIGHT_LIGHT;
    const struct engine *engine = job->engine;
    bool is_bulk = !strcmp(name, "check") || !engine->demand ||
                   engine->demand(job_options(job), job_settings(job)).queues;
    return is_bulk ? WEIGHT_BULK : WEIGHT_IDLE;
}

static void begin_words(struct task *task, const char *tool)
{
    argv_add_tool(&task->argv, tool);
    argv_add(&task->argv, "--format=jsonl");
    argv_add(&task->argv, "--timeout=" DEFAULT_TIMEOUT);
}

/* What a host and the defaults say of its sonded does not keep it from having an iperf server too,
 * and what the defaults say of ssh is for the hosts that use it. */
static bool apply_probe_keys(const struct reading *reading, const struct ini_section *host,
                             const struct ini_section *section, struct task *task)
{
    bool is_iperf3 = false, is_iperf2 = false;
    if (!section_switch(reading, section, "iperf3", &is_iperf3) ||
        !section_switch(reading, section, "iperf2", &is_iperf2))
        return false;
    task->is_for_iperf = is_iperf3 || is_iperf2;
    struct destination own = {
        {&task->job.sets[JOB_SETTINGS], &task->other, &task->job.sets[JOB_OWN]},
        &task->argv,
        OWN_KEYS,
        "the probe's --help"};
    struct destination of_host = own;
    of_host.manual = NULL;
    of_host.skipped = task->is_for_iperf ? OWN_KEYS SONDED_KEYS : OWN_KEYS;
    struct destination of_defaults = of_host;
    if (!task->is_for_iperf && !ini_find(host, "ssh") && !ini_find(section, "ssh") &&
        !ini_find(reading->defaults, "ssh"))
        of_defaults.skipped = OWN_KEYS SSH_KEYS;
    if (!section_apply(reading, reading->defaults, &of_defaults) ||
        !section_apply(reading, section, &own) || !section_apply(reading, host, &of_host))
        return false;
    const struct ini_entry *entry =
        ini_find(section, ini_find(section, "ssh") ? "ssh" : "key-file");
    return !task->is_for_iperf || !entry ||
           FAIL_AT(reading, entry->line, "%s is for a sonded, and not for iperf's server",
                   entry->key);
}

static bool read_probe(const struct reading *reading, const struct ini_section *host,
                       const struct ini_section *section, struct task *task)
{
    const struct engine *engine = NULL;
    const char *name =
        section_text(section, "probe") ? section_text(section, "probe") : section->name;
    for (size_t i = 0; engine_at(i); i++)
        engine = strcasecmp(engine_at(i)->name, name) == 0 ? engine_at(i) : engine;
    if (!engine)
        return FAIL_AT(reading, section->line,
                       "there is no probe '%s'; say which it is with a line such as `probe = tcp`",
                       name);
    if (!job_init(&task->job, engine) || !options_init(&task->other, &ssh_table))
        return failure_set_errno(reading->failure, "cannot start");
    begin_words(task, engine->name);
    if (!apply_probe_keys(reading, host, section, task))
        return false;
    argv_add(&task->argv, "--target=%s", section_target(host));
    struct failure failure = {0};
    if (!options_set_named(task->job.sets, JOB_SETS, "target", section_target(host), &failure))
        return FAIL_AT(reading, host->line, "%s", failure.message + strspn(failure.message, "-"));
    if (!job_validate(&task->job, &failure) || !ssh_validate(task->other.values, &failure))
        return FAIL_AT(reading, section->line, "for %s: %s", host->name, failure.message);
    task->weight = weight_of(&task->job);
    return true;
}

static bool read_command(const struct reading *reading, const struct ini_section *host,
                         const struct ini_section *section, struct task *task)
{
    if (!options_init(&task->other, &exec_table))
        return failure_set_errno(reading->failure, "cannot start");
    char target[HOST_NAME_BYTES] = "";
    if (host && !split_host_port(section_target(host), target, sizeof target, &(int){0}))
        return FAIL_AT(reading, host->line, "'%s' is not a host's name or address",
                       section_target(host));
    begin_words(task, "exec");
    argv_add(&task->argv, "--name=%s", section->name);
    /* Of a host's keys only the labels and the timeout mean anything to a command. */
    struct destination common = {{&task->other}, &task->argv, "target reverse", NULL};
    struct destination own = {
        {&task->other}, &task->argv, "every hosts light run", "sonde-exec --help"};
    bool is_light = false;
    if (!section_apply(reading, reading->defaults, &common) ||
        !section_apply(reading, section, &own) || !section_apply(reading, host, &common) ||
        !section_switch(reading, section, "light", &is_light))
        return false;
    task->weight = is_light ? WEIGHT_LIGHT : WEIGHT_BULK;
    struct failure failure = {0};
    options_set_named(&task->other, 1, "name", section->name, &failure);
    if (host && options_set_named(&task->other, 1, "target", target, &failure))
        argv_add(&task->argv, "--target=%s", target);
    argv_add(&task->argv, "--");
    task->command_at = task->argv.count;
    const char *line = section_text(section, "run");
    if (line && !argv_add_line(&task->argv, line, target))
        return FAIL_AT(reading, ini_find(section, "run")->line, "a quote is not closed");
    if (task->argv.count == task->command_at)
        return FAIL_AT(reading, section->line, "a command needs a line `run = PROGRAM ...`");
    struct exec_call call = {.options = task->other.values,
                             .argv = task->argv.list + task->command_at};
    return exec_validate(&call, &failure) || FAIL_AT(reading, section->line, "%s", failure.message);
}

static bool add_task(const struct reading *reading, const struct ini_section *host,
                     const struct ini_section *section)
{
    struct config *config = reading->config;
    struct task *task = ARRAY_APPEND(config->tasks, config->task_count);
    if (!task)
        return failure_set_errno(reading->failure, "cannot start");
    *task = (struct task){host ? host->name : "", section->name, .line = section->line,
                          .host_section = host};
    if (host && section_target(host)[*section_target(host) == '['] == '-')
        return FAIL_AT(reading, host->line, "'%s' starts with a dash, as no host's name does",
                       section_target(host));
    if (!ini_find(section, "every"))
        return FAIL_AT(reading, section->line,
                       "say how often, with a line such as `every = 10min`");
    return section_period(reading, section, "every", &task->every) &&
           (host && section_is(section, "probe") ? read_probe : read_command)(reading, host,
                                                                              section, task) &&
           (!task->argv.failed || failure_set(reading->failure, CAUSE_LOCAL, "out of memory"));
}

static bool is_for_hosts(const struct ini_section *section)
{
    const char *line = section_text(section, "run");
    return section_is(section, "probe") ||
           (section_is(section, "command") &&
            (ini_find(section, "hosts") || (line && strstr(line, "{host}"))));
}

/* A host and what measures it. A command for no host is in both places. */
struct pair {
    const struct ini_section *host, *work;
};

struct pairs {
    struct pair *items;
    size_t count;
    bool failed;
};

static void add_pair(struct pairs *pairs, const struct ini_section *host,
                     const struct ini_section *work)
{
    struct pair *pair = ARRAY_APPEND(pairs->items, pairs->count);
    pairs->failed |= !pair;
    if (pair)
        *pair = (struct pair){host, work};
}

/* Those that the section's own list names, unless a list at the other end leaves them out. */
static void add_named_pairs(const struct reading *reading, const struct ini_section *one,
                            struct pairs *pairs)
{
    bool is_host = section_is(one, "host");
    const char *list = section_text(one, is_host ? "probes" : "hosts");
    for (size_t length; (length = list_next(&list)); list += length) {
        const struct ini_section *other =
            section_named(reading, is_host ? "probe" : "host", list, length);
        if (!other)
            pairs->failed = true;
        else if (is_host && is_for_hosts(other) && !ini_find(other, "hosts"))
            add_pair(pairs, one, other);
        else if (!is_host &&
                 (!ini_find(other, "probes") || list_has(section_text(other, "probes"), one->name)))
            add_pair(pairs, other, one);
    }
}

static int in_file_order(const void *first, const void *second)
{
    const struct pair *one = first;
    const struct pair *other = second;
    if (one->host != other->host)
        return one->host < other->host ? -1 : 1;
    return (one->work > other->work) - (one->work < other->work);
}

/* It follows the lists, since trying each host with each section is slow for thousands. */
static void find_pairs(const struct reading *reading, struct pairs *pairs)
{
    const struct ini *ini = &reading->config->ini;
    const struct ini_section *end = ini->sections + ini->count;
    struct pairs for_all = {0};
    for (const struct ini_section *one = ini->sections; one != end; one++) {
        if (is_for_hosts(one) && !ini_find(one, "hosts"))
            add_pair(&for_all, NULL, one);
        else if (is_for_hosts(one) || section_is(one, "host"))
            add_named_pairs(reading, one, pairs);
        else if (section_is(one, "command"))
            add_pair(pairs, one, one);
    }
    for (const struct ini_section *one = ini->sections; one != end; one++)
        if (section_is(one, "host") && !ini_find(one, "probes"))
            for (size_t i = 0; i < for_all.count; i++)
                add_pair(pairs, one, for_all.items[i].work);
    pairs->failed |= for_all.failed;
    free(for_all.items);
    if (pairs->count)
        qsort(pairs->items, pairs->count, sizeof *pairs->items, in_file_order);
}

static bool add_tasks(const struct reading *reading, const struct pairs *pairs, bool *is_used)
{
    const struct ini *ini = &reading->config->ini;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->items[i];
        bool is_repeated = i > 0 && in_file_order(pair - 1, pair) == 0;
        is_used[pair->host - ini->sections] = is_used[pair->work - ini->sections] = true;
        if (!is_repeated &&
            !add_task(reading, pair->host == pair->work ? NULL : pair->host, pair->work))
            return false;
    }
    for (size_t i = 0; i < ini->count; i++) {
        const struct ini_section *one = &ini->sections[i];
        if (is_for_hosts(one) && !is_used[i])
            return FAIL_AT(reading, one->line, "no [host NAME] is measured with this");
        if (section_is(one, "host") && !ini_find(one, "probes") && !is_used[i])
            return FAIL_AT(reading, one->line, "no [probe NAME] measures this host");
    }
    return true;
}

bool read_tasks(const struct reading *reading)
{
    struct pairs pairs = {0};
    find_pairs(reading, &pairs);
    bool *is_used = calloc(reading->config->ini.count, sizeof *is_used);
    bool is_good = is_used && !pairs.failed
                       ? add_tasks(reading, &pairs, is_used)
                       : failure_set(reading->failure, CAUSE_LOCAL, "out of memory");
    free(is_used);
    free(pairs.items);
    return is_good;
}
