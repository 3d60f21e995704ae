#include "run/mesh.h"

#include "history/exposition.h"
#include "run/section.h"
#include "run/this_box.h"

/* Each box goes backwards through the hosts from its own place, so boxes that start together are at
 * different servers. Forwards, a box that starts one test later would join the one before it at
 * every server. */
static size_t steps_to(const struct config *config, const struct ini_section *host)
{
    return host < config->self ? (size_t)(config->self - host)
                               : config->ini.count - (size_t)(host - config->self);
}

static void take_share(struct config *config)
{
    size_t boxes = 0, place = 0;
    for (size_t i = 0; i < config->ini.count; i++) {
        const struct ini_section *one = &config->ini.sections[i];
        place = one == config->self ? boxes : place;
        boxes += section_is(one, "host");
    }
    size_t kept = 0;
    for (size_t i = 0; i < config->task_count; i++) {
        struct task *task = &config->tasks[i];
        if (task->host_section == config->self) {
            task_free(task);
            continue;
        }
        task->order = task->host_section ? steps_to(config, task->host_section) : 0;
        if (task->weight == WEIGHT_BULK && place > 0)
            task->phase = task->every / SECOND * (nanos)place / (nanos)boxes * SECOND;
        config->tasks[kept++] = *task;
    }
    config->task_count = kept;
}

bool mesh_join(struct config *config, const char *name, struct failure *failure)
{
    if (!section_find(&config->ini, "mesh"))
        return !name ||
               failure_set(failure, CAUSE_USAGE, "--as needs a [mesh] in %s", config->ini.path);
    config->self = this_box_find(&config->ini, name, failure);
    if (config->self)
        take_share(config);
    return config->self;
}

static void add_alias(json_t *record, const char *label, const struct ini_section *host)
{
    const char *alias = section_text(host, "alias");
    if (alias && *alias)
        json_put_text(record, label, alias);
}

void mesh_name_ends(const struct config *config, const struct task *task, json_t *record)
{
    if (config->self) {
        record_set_text(record, KEY_SOURCE, section_host_name(config->self).text);
        add_alias(record, SOURCE_ALIAS, config->self);
    }
    if (config->self || config->textfile.path)
        add_alias(record, TARGET_ALIAS, task->host_section);
}
