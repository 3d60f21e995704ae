#include "run/measure.h"

#include "archive/archive.h"
#include "base/debug.h"
#include "cli/signals.h"
#include "cli/ssh.h"
#include "exec/exec.h"
#include "net/clock.h"
#include "record/findings.h"
#include "run/activity.h"
#include "session/keys.h"
#include "session/lifecycle.h"

#include <sodium.h>
#include <string.h>

#define LONGEST_LOGIN (60 * SECOND)
/* Enough to open a connection whose first packet was lost. */
#define LEAST_PATIENCE (2 * SECOND)

static json_t *failed_record(const struct task *task, struct failure *failure)
{
    if (!task->job.engine)
        return exec_measure(&(struct exec_call){.options = task->other.values,
                                                .argv = task->argv.list + task->command_at},
                            failure);
    json_t *record = job_record(&task->job);
    record_set_outcome(record, failure);
    return record;
}

/* Returns when the child has exited, or true when it has only waited for that long. */
static bool stalls(struct child *child, nanos patience)
{
    struct activity activity = {.pid = child->pid};
    while (activity_idle_for(&activity) < patience) {
        struct failure failure = {0};
        if (child_wait(child, clock_monotonic() + ACTIVITY_PERIOD, signals_fd(), &failure) ||
            failure.cause != CAUSE_TIMEOUT)
            return false;
    }
    return true;
}

/* The tool keeps to its own --timeout. `turn`, unless NULL, is ended if the tool stalls. */
static json_t *run_tool(const struct task *task, struct turn *turn, nanos patience)
{
    struct child child;
    struct failure failure = {0};
    const struct child_plan plan = {task->argv.list, .output = CHILD_PIPE, .errors = CHILD_PIPE};
    bool has_started = child_start(&child, &plan, &failure);
    if (has_started && turn && stalls(&child, patience)) {
        DEBUG_DECISION("run: %s %s has only waited for %.0f s, and gives up its turn", task->host,
                       task->name, nanos_to_seconds(patience));
        turn_end(turn);
    }
    bool has_exited = has_started && child_wait(&child, NEVER, signals_fd(), &failure);
    child_end(&child);
    if (has_exited)
        child_succeeded(&child, CAUSE_COMMAND, &failure);
    json_t *record =
        child.output.data ? json_from_text(child.output.data, child.output.length, NULL) : NULL;
    child_free(&child);
    if (record && !archive_objection(record))
        return record;
    json_decref(record);
    failure_set(&failure, CAUSE_LOCAL, "%s printed no record", task->argv.list[0]);
    failure.cause = failure.cause == CAUSE_CANCELLED ? CAUSE_CANCELLED : CAUSE_LOCAL;
    return failed_record(task, &failure);
}

static bool ssh_answers(const struct ssh_options *ssh, struct failure *failure)
{
    const char *words[SSH_WORDS + 2] = {0};
    words[ssh_begin_command(ssh, false, words)] = "true";
    struct child child;
    const struct child_plan plan = {(char *const *)words, .errors = CHILD_PIPE};
    bool answers =
        child_run(&child, &plan, NULL, clock_monotonic() + LONGEST_LOGIN, signals_fd(), failure);
    child_free(&child);
    return answers;
}

static bool sonded_answers(const struct job *job, struct failure *failure)
{
    struct keyring keys = {.count = 0};
    const char *key_file = job_settings(job)->key_file;
    if (key_file && !keyring_add_file(&keys, key_file, failure))
        return false;
    struct session session;
    session_init(&session, job_settings(job), true, signals_fd());
    json_t *scratch = json_object();
    bool answers =
        session_connect(&session, &keys, scratch) &&
        (keys.count > 0 ||
         session_expect(&session, "hello", clock_monotonic() + job_settings(job)->silence));
    sodium_memzero(&keys, sizeof keys);
    session_disconnect(&session);
    json_decref(scratch);
    *failure = session.failure;
    /* A refusal comes at once, and holds nobody up. */
    return answers || failure->cause == CAUSE_CONNECTION_REFUSED ||
           cause_status(failure->cause) == SONDE_REFUSED;
}

static bool may_be_alive(const struct task *task, struct failure *failure)
{
    if (!task_has_sonded(task))
        return true;
    const struct ssh_options *ssh = task->other.values;
    return ssh->destination ? ssh_answers(ssh, failure) : sonded_answers(&task->job, failure);
}

/* The record of a host that is dead, or NULL. */
static json_t *rule_out(const struct task *task)
{
    struct failure failure = {0};
    if (task->weight == WEIGHT_LIGHT || may_be_alive(task, &failure))
        return NULL;
    bool is_ssh = ((const struct ssh_options *)task->other.values)->destination;
    if (!is_ssh && (task->weight == WEIGHT_BULK || failure.cause == CAUSE_UNKNOWN_HOST))
        return failed_record(task, &failure);
    /* The tool names ssh's causes, and an idle probe can do without a sonded. Only a failure counts
     * out of turn. */
    json_t *record = run_tool(task, NULL, 0);
    if (strcmp(record_text(record, KEY_STATUS), "error") == 0)
        return record;
    json_decref(record);
    return NULL;
}

static json_t *run_in_turn(struct place *place, struct turn *turn)
{
    const struct task *task = place->task;
    bool is_watched = !task_has_sonded(task) && turn->path_fd >= 0;
    nanos began = clock_monotonic();
    json_t *record =
        run_tool(task, is_watched ? turn : NULL, MAX(LEAST_PATIENCE, 2 * place->usual_wait));
    /* Such as a command whose work is done on another machine. */
    if (is_watched && turn->path_fd < 0 && !record_text_is(record, KEY_STATUS, "error")) {
        place->usual_wait = clock_monotonic() - began;
        record_add_finding(record, FINDING_OVERLAPPED, DIRECTIONS,
                           "It seemed to hang, so other tests may have run beside it. From now on "
                           "they wait longer.");
    }
    return record;
}

json_t *task_measure(const struct lineup *lineup, struct place *place, const struct locks *locks)
{
    const struct task *task = place->task;
    json_t *record = rule_out(task);
    struct turn turn = {-1, -1};
    struct failure failure = {0};
    bool has_turn = !record && lineup_await(lineup, place, &failure) &&
                    turn_begin(locks, task->weight, &turn, &failure);
    lineup_leave(place);
    if (!record)
        record = has_turn ? run_in_turn(place, &turn) : failed_record(task, &failure);
    turn_end(&turn);
    return record;
}
