#include "run/round.h"

#include "cli/child.h"
#include "cli/signals.h"
#include "net/clock.h"
#include "net/thread.h"
#include "run/measure.h"
#include "run/mesh.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_MAINTENANCE (3600 * SECOND)

struct work_name {
    char text[2 * HOST_NAME_BYTES];
};

/* The name under which the archive keeps a fact about some work. */
static struct work_name fact_name(const char *fact, const char *name, const char *host)
{
    struct work_name work;
    snprintf(work.text, sizeof work.text, "%s %s %s", fact, name, host);
    return work;
}

static struct work_name work_name(const char *name, const char *host)
{
    return fact_name("ran", name, host);
}

/* Passes on what the archive has to say, and leaves it ready for another try. */
static void note_archive(struct schedule_round *round)
{
    failure_pass(&round->failure, &round->of_archive);
    round->of_archive = (struct failure){0};
}

/* Work is due once in each period of the clock, so cron's jitter neither skips a round nor lets
 * the times drift. An invocation that is early by a moment counts as on time. */
static int64_t period_of(nanos time, nanos every, nanos phase)
{
    return (time + (every - phase) + MIN(every / 20, SECOND)) / every;
}

static bool claim_if_due(struct schedule_round *round, const char *work, nanos every, nanos phase)
{
    if (round->is_trial)
        return true;
    if (!locks_claim(&round->locks, work))
        return false;
    int64_t ran = 0;
    archive_get_state(round->archive, work, &ran);
    note_archive(round);
    /* Later than this invocation began: one that overlapped did it. Later than now: the clock was
     * set back. */
    bool was_done = ran > round->began && ran <= clock_wall();
    bool is_new_period =
        ran == 0 || period_of(ran, every, phase) != period_of(round->began, every, phase);
    if (round->runs_all || (is_new_period && !was_done))
        return true;
    locks_release(&round->locks, work);
    return false;
}

static void recall(struct schedule_round *round, struct place *place)
{
    const struct task *task = place->task;
    if (!round->archive || task_has_sonded(task))
        return;
    int64_t failed = 0;
    archive_get_state(round->archive, fact_name("failed", task->name, task->host).text, &failed);
    archive_get_state(round->archive, fact_name("waits", task->name, task->host).text,
                      &place->usual_wait);
    place->failed_last = failed;
    note_archive(round);
}

static bool remember(struct archive *archive, const struct place *place, const json_t *record)
{
    const struct task *task = place->task;
    return task_has_sonded(task) ||
           (archive_set_state(archive, fact_name("failed", task->name, task->host).text,
                              record_text_is(record, KEY_STATUS, "error")) &&
            archive_set_state(archive, fact_name("waits", task->name, task->host).text,
                              place->usual_wait));
}

static void store(struct schedule_round *round, const struct place *place, json_t *record)
{
    const struct task *task = place->task;
    mesh_name_ends(round->config, task, record);
    struct work_name work = work_name(task->name, task->host);
    record_set_text(record, KEY_GROUP, round->group);
    bool is_stored = archive_begin(round->archive);
    if (is_stored) {
        if (archive_add(round->archive, record, NULL, NULL) &&
            remember(round->archive, place, record))
            archive_set_state(round->archive, work.text, round->began);
        is_stored = archive_commit(round->archive);
    }
    note_archive(round);
    char *text = is_stored ? NULL : json_to_text(record, false);
    if (text)
        puts(text);
    free(text);
}

static void print_result(const struct task *task, const json_t *record)
{
    const char *message = record_text(record, KEY_ERROR_MESSAGE);
    printf("%s%s%s: ", task->host, *task->host ? " " : "", task->name);
    if (message)
        printf("%s: %s\n", record_text(record, KEY_ERROR_CODE), message);
    else
        printf("ok\n");
}

/* No news of the path, so no alarm need ever bring it. */
static bool is_own_trouble(const json_t *record)
{
    sonde_status status = record_status(record);
    return status == SONDE_USAGE || status == SONDE_FAILED;
}

static void conclude(struct schedule_round *round, const struct place *place, json_t *record)
{
    /* A shutdown says nothing about the path, and the task stays due. */
    if (signals_caught() && strcmp(record_text(record, KEY_STATUS), "error") == 0)
        return;
    pthread_mutex_lock(&round->mutex);
    if (round->is_verbose || round->is_trial || is_own_trouble(record))
        print_result(place->task, record);
    if (round->is_trial)
        round->obstacles += record_status(record) != SONDE_OK;
    else
        store(round, place, record);
    fflush(stdout);
    pthread_mutex_unlock(&round->mutex);
}

static void work(void *context)
{
    struct schedule_round *round = context;
    for (struct place *place; !signals_caught() && (place = lineup_take(&round->lineup));) {
        const struct task *task = place->task;
        json_t *record = task_measure(&round->lineup, place, &round->locks);
        conclude(round, place, record);
        json_decref(record);
        locks_release(&round->locks, work_name(task->name, task->host).text);
    }
}

void round_measure(struct schedule_round *round)
{
    const struct config *config = round->config;
    struct lineup *lineup = &round->lineup;
    for (size_t i = 0; i < config->task_count; i++) {
        const struct task *task = &config->tasks[i];
        if (!claim_if_due(round, work_name(task->name, task->host).text, task->every, task->phase))
            continue;
        lineup->places[lineup->count].task = task;
        recall(round, &lineup->places[lineup->count++]);
    }
    lineup_sort(lineup);
    pthread_t threads[MOST_PARALLEL];
    size_t count = 0;
    while (count + 1 < MIN(lineup->count, config->parallel) &&
           thread_start(&threads[count], work, round))
        count++;
    work(round);
    while (count > 0)
        pthread_join(threads[--count], NULL);
}

static void maintain(struct schedule_round *round, const struct maintenance_task *job,
                     bool shows_output)
{
    struct work_name work = work_name(job->name, "(chore)");
    if (!job->argv.count || signals_caught() || !claim_if_due(round, work.text, job->every, 0))
        return;
    const struct child_plan plan = {job->argv.list, .errors = CHILD_INHERIT,
                                    .output = shows_output ? CHILD_INHERIT : CHILD_NULL};
    struct child child;
    struct failure failure = {0};
    if (!child_run(&child, &plan, NULL, clock_monotonic() + LONGEST_MAINTENANCE, signals_fd(),
                   &failure))
        failure_set(&round->failure, CAUSE_LOCAL, "[%s] failed: %s", job->name, failure.message);
    child_free(&child);
    /* After a failure too, or cron would mail it every minute. */
    if (!signals_caught())
        archive_set_state(round->archive, work.text, round->began);
    note_archive(round);
    locks_release(&round->locks, work.text);
}

void round_do_maintenance(struct schedule_round *round)
{
    const struct config *config = round->config;
    maintain(round, &config->maintenance[MAINTENANCE_ALARMS], true);
    /* With the new alarms, and before what can take minutes. */
    if (config->textfile.path)
        textfile_write(&config->textfile, round->archive, &round->failure);
    note_archive(round);
    for (size_t i = MAINTENANCE_ALARMS + 1; i < MAINTENANCE_TASKS; i++)
        maintain(round, &config->maintenance[i], round->is_verbose);
}

bool round_open(struct schedule_round *round)
{
    round->locks.claims_fd = -1;
    round->began = clock_wall();
    pthread_mutex_init(&round->mutex, NULL);
    json_t *holder = json_object();
    record_set_new_id(holder, KEY_ID);
    text_copy_printable(round->group, sizeof round->group, record_text(holder, KEY_ID));
    json_decref(holder);
    round->lineup.places = calloc(round->config->task_count + 1, sizeof *round->lineup.places);
    if (!round->lineup.places)
        return failure_set_errno(&round->failure, "cannot start");
    round->archive = archive_open(round->config->archive, ARCHIVE_CREATE, &round->of_archive);
    note_archive(round);
    return round->archive && locks_open(&round->locks, round->config, &round->failure);
}

void round_close(struct schedule_round *round)
{
    archive_close(round->archive);
    locks_close(&round->locks);
    free(round->lineup.places);
    pthread_mutex_destroy(&round->mutex);
}
