/* One invocation of sonde-run: the tasks that are due, and then the maintenance tasks. */
#pragma once

#include "archive/archive.h"
#include "run/lineup.h"
#include "run/locks.h"

#include <pthread.h>

/* Starts zeroed but for the first four members. */
struct schedule_round {
    const struct config *config;
    bool runs_all;   /* due or not */
    bool is_verbose; /* prints a line for each task */
    bool is_trial;   /* stores nothing, and counts failures as obstacles */
    size_t obstacles;
    struct failure failure; /* the first that kept the round from its work */

    struct locks locks;
    struct archive *archive;
    struct failure of_archive;
    char group[40];
    nanos began; /* since the epoch */
    pthread_mutex_t mutex;
    struct lineup lineup; /* of the tasks that are due */
};

/* Opens the archive and the locks. Close it after a failure too. */
bool round_open(struct schedule_round *round);
void round_measure(struct schedule_round *round);
void round_do_maintenance(struct schedule_round *round);
void round_close(struct schedule_round *round);
