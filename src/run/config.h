/* What sonde-run's configuration asks for; sonde-run(1) has the format. */
#pragma once

#include "probes/job.h"
#include "run/argv.h"
#include "run/ini.h"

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
    nanos every;
    enum weight weight;
    bool is_for_iperf; /* its server is no sonded */
    struct argv argv;

    /* The same options, parsed. */
    struct job job;       /* without an engine for a command */
    struct options other; /* of ssh_table, or of exec_table for a command */
    size_t command_at;    /* where the command starts in `argv` */
};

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
};

/* Paths in it are relative to its folder. Free it after a failure too. */
bool config_read(struct config *config, const char *path, struct failure *failure);
void config_free(struct config *config);
