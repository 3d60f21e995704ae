/* What sonde-run's configuration asks for; sonde-run(1) has the format. */
#pragma once

#include "probes/job.h"
#include "run/argv.h"
#include "run/ini.h"
#include "run/textfile.h"

/* What a measurement may run beside. */
enum weight {
    WEIGHT_LIGHT, /* anything */
    WEIGHT_IDLE,  /* anything that does not load the path */
    WEIGHT_BULK,  /* light ones only */
};

/* One probe or command, for one host. */
struct task {
    const char *host; /* "" for a command that has none */
    const char *name;
    size_t line;
    const struct ini_section *host_section; /* or NULL */
    nanos every, phase;                     /* its periods begin `phase` after those of the clock */
    size_t order; /* among tasks that are otherwise alike, the least goes first */
    enum weight weight;
    bool is_for_iperf; /* its server is no sonded */
    struct argv argv;

    /* The same options, parsed. */
    struct job job;       /* without an engine for a command */
    struct options other; /* of ssh_table, or of exec_table for a command */
    size_t command_at;    /* where the command starts in `argv` */
};

/* Only then can its host be checked beforehand: nothing says where a command goes, and iperf's
 * servers take any connection for a test. */
static inline bool task_has_sonded(const struct task *task)
{
    return task->job.engine && !task->is_for_iperf;
}

void task_free(struct task *task);

/* A run of another tool after the measurements. It has no words unless it is asked for. */
struct maintenance_task {
    const char *name;
    nanos every;
    struct argv argv;
};

enum { MAINTENANCE_ALARMS, MAINTENANCE_PRUNE, MAINTENANCE_REPORT, MAINTENANCE_TASKS };
enum { MOST_PARALLEL = 96 }; /* each takes several descriptors, of the usual 1024 */

struct config {
    struct ini ini;
    struct options own;
    const char *archive, *lock, *report_folder;
    size_t parallel;
    struct task *tasks; /* host by host */
    size_t task_count;
    struct maintenance_task maintenance[MAINTENANCE_TASKS];
    struct textfile textfile;
    const struct ini_section *self; /* this box's [host], after mesh_join; or NULL */
};

/* Paths in it are relative to its folder. Free it after a failure too. */
bool config_read(struct config *config, const char *path, struct failure *failure);
void config_free(struct config *config);
