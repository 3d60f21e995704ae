#include "run/trial.h"

#include "base/units.h"
#include "cli/child.h"
#include "cli/signals.h"
#include "report/site.h"
#include "run/round.h"
#include "session/keys.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#define LEAST_FREE_BYTES (20.0 * 1024 * 1024)

static bool check_keys(const struct ini *ini, struct failure *failure)
{
    for (size_t i = 0; i < ini->count && !has_failed(failure); i++) {
        const struct ini_entry *entry = ini_find(&ini->sections[i], "key-file");
        struct keyring keys = {.count = 0};
        struct failure of_file = {0};
        if (entry && !keyring_add_file(&keys, entry->value, &of_file))
            ini_fail(ini, entry->line, failure, "%s", of_file.message);
        sodium_memzero(&keys, sizeof keys);
    }
    return !has_failed(failure);
}

static void print_work(const char *host, const char *name, nanos every, nanos phase,
                       const struct argv *argv)
{
    printf("%s%s%s, every %lld s", host, *host ? " " : "", name, (long long)(every / SECOND));
    if (phase)
        printf(" from %lld s", (long long)(phase / SECOND));
    printf(": %s", basename(argv->list[0]));
    for (size_t i = 1; i < argv->count; i++)
        printf(strchr(argv->list[i], ' ') ? " '%s'" : " %s", argv->list[i]);
    printf("\n");
}

bool config_check(const struct config *config, struct failure *failure)
{
    if (!check_keys(&config->ini, failure))
        return false;
    if (config->self)
        printf("this box is %s\n", config->self->name);
    for (size_t i = 0; i < config->task_count; i++) {
        const struct task *task = &config->tasks[i];
        print_work(task->host, task->name, task->every, task->phase, &task->argv);
    }
    for (const struct maintenance_task *job = config->maintenance;
         job != config->maintenance + MAINTENANCE_TASKS; job++)
        if (job->argv.count)
            print_work("", job->name, job->every, 0, &job->argv);
    if (config->textfile.path)
        printf("prometheus, after each round: %s\n", config->textfile.path);
    return true;
}

static bool print_check(const char *what, const struct failure *failure)
{
    printf("%s: %s\n", what, has_failed(failure) ? failure->message : "ok");
    return !has_failed(failure);
}

static bool test_archive(struct schedule_round *round)
{
    if (!round_open(round))
        return print_check("archive", &round->failure);
    struct statvfs disk;
    const char *path = round->config->archive;
    archive_set_state(round->archive, "tested", round->began);
    double free_bytes =
        statvfs(path, &disk) == 0 ? (double)disk.f_bavail * (double)disk.f_frsize : NAN;
    if (free_bytes < LEAST_FREE_BYTES)
        failure_set(&round->of_archive, CAUSE_LOCAL, "the disk of %s has only %s free", path,
                    size_phrase(free_bytes).text);
    return print_check("archive", &round->of_archive);
}

static bool test_report(const char *folder)
{
    struct failure failure = {0};
    struct site site;
    site_open(&site, folder, &failure);
    site_close(&site);
    struct child child;
    const struct child_plan plan = {(char *[]){"gnuplot", "--version", NULL}, .errors = CHILD_PIPE};
    child_run(&child, &plan, NULL, NEVER, signals_fd(), &failure);
    child_free(&child);
    return print_check("report", &failure);
}

static bool test_textfile(const struct textfile *textfile)
{
    struct failure failure = {0};
    textfile_check(textfile, &failure);
    return print_check("prometheus", &failure);
}

bool config_test(const struct config *config, struct failure *failure)
{
    struct schedule_round round = {config, .is_trial = true};
    round.obstacles += !test_archive(&round);
    if (config->report_folder)
        round.obstacles += !test_report(config->report_folder);
    if (config->textfile.path)
        round.obstacles += !test_textfile(&config->textfile);
    /* Without the locks the hosts can still be tried, one at a time. */
    struct config serial = *config;
    serial.parallel = 1;
    if (round.locks.claims_fd < 0)
        round.config = &serial;
    fflush(stdout);
    if (round.lineup.places)
        round_measure(&round);
    round_close(&round);
    return round.obstacles == 0 ||
           failure_set(failure, CAUSE_LOCAL, "%zu of these failed", round.obstacles);
}
