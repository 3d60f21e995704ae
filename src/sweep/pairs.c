#include "sweep/pairs.h"

#include "cli/signals.h"
#include "net/clock.h"
#include "record/record.h"
#include "sweep/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define LONGEST_LOGIN (60 * SECOND)
#define TICK (20 * MILLISECOND)

struct source {
    const char *name;
    struct child child;
    size_t read; /* of its output */
    nanos delay; /* one way */
    json_t *record;
    struct failure failure;
};

bool pairs_validate(const json_t *pairs, struct failure *failure)
{
    json_each (i, pair, pairs) {
        const char *source = json_text_at(pair, "0");
        const char *target = json_text_at(pair, "1");
        if (!option_find(&ssh_table, "ssh")->accepts(source))
            return failure_set(failure, CAUSE_USAGE, "--pair: '%s' is not [USER@]HOST", source);
        if (!option_find(&settings_table, "target")->accepts(target))
            return failure_set(failure, CAUSE_USAGE, "--pair: '%s' is not a HOST", target);
    }
    return true;
}

static void start(struct source *source, struct ssh_options ssh)
{
    struct text command = {0};
    text_add(&command, "exec");
    text_add_shell_word(&command, ssh.remote_path ? ssh.remote_path : "sonde-sweep");
    text_add(&command, " --pair-end");
    char *line = text_finish(&command);
    const char *words[SSH_WORDS];
    ssh.destination = source->name;
    words[ssh_begin_command(&ssh, false, words)] = line;
    struct child_plan plan = {(char *const *)words, CHILD_PIPE, CHILD_PIPE, .errors = CHILD_PIPE};
    if (line)
        child_start(&source->child, &plan, &source->failure);
    else
        failure_set_errno(&source->failure, "cannot run ssh");
    free(line);
}

/* The next line that has `key`, if it has come. A login script may have printed others. */
static json_t *take_message(struct source *source, const char *key)
{
    const struct text *output = &source->child.output;
    while (source->read < output->length) {
        const char *line = output->data + source->read;
        const char *end = memchr(line, '\n', output->length - source->read);
        if (!end)
            break;
        source->read += (size_t)(end - line) + 1;
        json_t *message = json_from_text(line, (size_t)(end - line), NULL);
        if (json_at(message, key))
            return message;
        json_decref(message);
    }
    if (source->child.has_exited) {
        struct failure reason = {.message = "ssh exited with no output"};
        child_succeeded(&source->child, CAUSE_SSH, &reason);
        failure_set(&source->failure, CAUSE_SSH, "cannot run sonde-sweep on %s: %s", source->name,
                    reason.message);
    }
    return NULL;
}

static void wait_a_little(struct source *source, nanos deadline)
{
    child_poll(&source->child, MIN(deadline, clock_monotonic() + TICK), signals_fd());
    if (signals_caught())
        failure_set(&source->failure, CAUSE_CANCELLED, "interrupted");
    else if (clock_monotonic() >= deadline)
        failure_set(&source->failure, CAUSE_TIMEOUT, "%s did not answer in time", source->name);
}

static void expect(struct source *source, const char *key, nanos deadline)
{
    json_t *message = NULL;
    while (!has_failed(&source->failure) && !(message = take_message(source, key)))
        wait_a_little(source, deadline);
    json_decref(message);
}

/* Takes over `message`. If ssh has gone, its exit says why. */
static void send_to(struct source *source, json_t *message)
{
    char *line = has_failed(&source->failure) ? NULL : json_to_text(message, false);
    if (line) {
        size_t length = strlen(line);
        line[length] = '\n';
        send(source->child.input_fd, line, length + 1, MSG_NOSIGNAL);
    }
    free(line);
    json_decref(message);
}

static json_t *options_for(const struct measurement *measurement, const json_t *pair)
{
    json_t *options = json_copy((json_t *)measurement->options);
    json_array_append_new(options, json_pack("[ss]", "target", json_text_at(pair, "1")));
    return options;
}

static void prepare(struct source *source, const struct measurement *measurement,
                    const json_t *pair)
{
    nanos deadline = MIN(measurement->deadline, source->child.began + LONGEST_LOGIN);
    expect(source, "pair_end", deadline);
    nanos asked = clock_monotonic();
    send_to(source, json_pack("{ss so}", "probe", measurement->probe, "options",
                              options_for(measurement, pair)));
    expect(source, "ready", deadline);
    source->delay = (clock_monotonic() - asked) / 2;
}

static void collect(struct source *sources, size_t count, const struct measurement *measurement)
{
    for (bool waits = true; waits;) {
        waits = false;
        for (struct source *source = sources; source < sources + count; source++) {
            if (source->record || has_failed(&source->failure))
                continue;
            wait_a_little(source, measurement->deadline);
            source->record = take_message(source, "status");
            waits = true;
        }
        if (measurement->observe)
            measurement->observe(measurement->context, SONDE_EVENT_NONE, NULL);
    }
}

json_t *pairs_measure(const json_t *pairs, const struct ssh_options *ssh,
                      const struct measurement *measurement)
{
    struct source sources[PLAN_MAX_PAIRS] = {0};
    size_t count = MIN(json_array_size(pairs), COUNT_OF(sources));
    for (size_t i = 0; i < count; i++) {
        sources[i].name = json_text_at(json_array_get(pairs, i), "0");
        start(&sources[i], *ssh);
    }
    nanos longest = 0;
    const struct failure *obstacle = NULL;
    for (size_t i = 0; i < count && !obstacle; i++) {
        prepare(&sources[i], measurement, json_array_get(pairs, i));
        longest = MAX(longest, sources[i].delay);
        obstacle = has_failed(&sources[i].failure) ? &sources[i].failure : NULL;
    }
    for (size_t i = 0; i < count && !obstacle; i++)
        send_to(&sources[i],
                json_pack("{sf}", "wait_s", nanos_to_seconds(longest - sources[i].delay)));
    if (!obstacle)
        collect(sources, count, measurement);

    json_t *records = json_array();
    for (size_t i = 0; i < count; i++) {
        child_end(&sources[i].child);
        child_free(&sources[i].child);
        if (!sources[i].record) {
            struct measurement failed = *measurement;
            json_t *options = options_for(measurement, json_array_get(pairs, i));
            failed.options = options;
            sources[i].record = measure(&failed, obstacle ? obstacle : &sources[i].failure);
            record_set_text(sources[i].record, KEY_SOURCE, sources[i].name);
            json_decref(options);
        }
        json_array_append_new(records, sources[i].record);
    }
    return records;
}
