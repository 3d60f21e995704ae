/* A pass reads without a lock, and stores each series' findings in a transaction that first checks
 * that no other pass has been there meanwhile. A thread judges one series while the next is read.
 */
#include "history/watch/watch.h"

#include "base/array.h"
#include "history/phrases.h"
#include "history/watch/context.h"
#include "history/watch/event.h"
#include "net/clock.h"
#include "net/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_METRICS = 32 };

/* A sample dated later than this waits its turn, or it would hide all that come before it. */
#define CLOCK_SLACK HOUR

struct pass {
    struct archive *archive;
    struct failure *failure;
    enum alarm_rule rule;
    nanos now;
};

struct finding {
    const char *metric;
    struct alarms alarms; /* those that were open come first */
};

struct visit {
    const struct series *series; /* NULL if there is nothing to do */
    enum alarm_rule rule;
    char state_name[48];
    nanos stored_after; /* how far the last pass judged */
    nanos after;
    struct stored_alarms stored;
    struct finding findings[MOST_METRICS];
    size_t count;
    struct samples *samples; /* for each finding but the last, which is reachability */
    pthread_t thread;
    bool has_thread, is_judged;
};

/* An accepted alarm is followed on in silence, so that its level raises no other. */
static bool is_open_on(const struct stored_alarm *stored, const char *metric)
{
    return json_at(stored->detail, "recovery") && strcmp(stored->metric, metric) == 0;
}

static bool judge_metric(const struct visit *visit, struct finding *finding,
                         const struct samples *samples)
{
    for (size_t i = 0; i < visit->stored.count; i++) {
        if (!is_open_on(&visit->stored.items[i], finding->metric))
            continue;
        struct alarm *alarm = ARRAY_APPEND(finding->alarms.items, finding->alarms.count);
        if (!alarm)
            return false;
        event_get_alarm(visit->stored.items[i].detail, alarm);
    }
    struct alarm_query query = {visit->rule, watched_for(finding->metric), visit->after};
    return alarms_find(samples, query, &finding->alarms);
}

/* Touches nothing but the visit. */
static void judge_series(void *argument)
{
    struct visit *visit = argument;
    visit->is_judged = true;
    for (size_t i = 0; visit->is_judged && i < visit->count; i++)
        visit->is_judged =
            judge_metric(visit, &visit->findings[i], &visit->samples[i + 1 < visit->count ? i : 0]);
}

static bool load_series(const struct pass *pass, struct visit *visit)
{
    /* Any metric brings along the flags, which are all that reachability needs. */
    const char *keys[MOST_METRICS] = {"value"};
    size_t count = 0;
    for (size_t i = 0; watched_metric(i); i++)
        if (series_is_watched(visit->series, watched_metric(i)))
            keys[count++] = watched_metric(i);
    for (; visit->count <= count; visit->count++)
        visit->findings[visit->count].metric =
            visit->count < count ? keys[visit->count] : REACHABILITY;
    struct span span = {MAX(0, visit->after - ALARM_HISTORY), pass->now + CLOCK_SLACK};
    return archive_list_alarms(pass->archive, visit->series->id, &visit->stored) &&
           archive_load_several(pass->archive, visit->series, keys, MAX(count, 1), span,
                                visit->samples);
}

static bool store_new(struct pass *pass, const struct series *series, const char *metric,
                      const struct alarm *alarm)
{
    struct stored_alarm stored = {.series = series->id,
                                  .raised = alarm->raised,
                                  .cleared = alarm->cleared,
                                  .detail = json_object()};
    text_copy_printable(stored.metric, sizeof stored.metric, metric);
    char id[128];
    snprintf(id, sizeof id, "%lld/%s/%lld", (long long)series->id, metric,
             (long long)(alarm->raised / MILLISECOND));
    record_set_text(stored.detail, KEY_ID, id);
    record_set_series(stored.detail, series);
    json_put_text(stored.detail, "metric", metric);
    event_set_alarm(stored.detail, alarm,
                    (struct alarm_query){pass->rule, .watched = watched_for(metric)});
    if (!alarm->cleared)
        event_keep_recovery(stored.detail, alarm);
    bool is_stored = archive_store_alarm(pass->archive, &stored);
    json_decref(stored.detail);
    return is_stored;
}

static bool store_clearing(struct pass *pass, const struct visit *visit, const char *metric,
                           const struct alarm *alarm)
{
    for (size_t i = 0; alarm->cleared && i < visit->stored.count; i++) {
        struct stored_alarm *stored = &visit->stored.items[i];
        if (!is_open_on(stored, metric) || stored->raised != alarm->raised)
            continue;
        stored->cleared = stored->cleared ? stored->cleared : alarm->cleared;
        json_put_time(stored->detail, "cleared", stored->cleared);
        json_object_del(stored->detail, "recovery");
        return archive_store_alarm(pass->archive, stored);
    }
    return true;
}

static bool store_findings(struct pass *pass, struct visit *visit)
{
    int64_t after = -1;
    /* They may have been notified since they were read. */
    stored_alarms_free(&visit->stored);
    if (!archive_get_state(pass->archive, visit->state_name, &after) ||
        !archive_list_alarms(pass->archive, visit->series->id, &visit->stored))
        return false;
    if (after != visit->stored_after)
        return true;
    for (const struct finding *one = visit->findings; one < visit->findings + visit->count; one++)
        for (size_t i = 0; i < one->alarms.count; i++) {
            const struct alarm *alarm = &one->alarms.items[i];
            if (alarm->raised > visit->after ? !store_new(pass, visit->series, one->metric, alarm)
                                             : !store_clearing(pass, visit, one->metric, alarm))
                return false;
        }
    const struct samples *judged = &visit->samples[0];
    nanos last = judged->count ? judged->times[judged->count - 1] : visit->after;
    return archive_set_state(pass->archive, visit->state_name, MAX(last, visit->after));
}

static bool start_visit(const struct pass *pass, const struct series *series, struct visit *visit)
{
    *visit = (struct visit){.rule = pass->rule, .stored_after = -1, .samples = visit->samples};
    snprintf(visit->state_name, sizeof visit->state_name, "alarms/judged/%lld",
             (long long)series->id);
    if (!archive_get_state(pass->archive, visit->state_name, &visit->stored_after))
        return false;
    bool was_clock_set_back = visit->stored_after > pass->now + CLOCK_SLACK;
    visit->after = was_clock_set_back ? pass->now : visit->stored_after;
    if ((series->last <= visit->after && !was_clock_set_back) ||
        !series_is_watched(series, REACHABILITY))
        return true;
    visit->series = series;
    if (!load_series(pass, visit))
        return false;
    visit->has_thread = thread_start(&visit->thread, judge_series, visit);
    if (!visit->has_thread)
        judge_series(visit);
    return true;
}

/* Stores the findings if `is_good`, and frees them in any case. */
static bool end_visit(struct pass *pass, struct visit *visit, bool is_good)
{
    if (!visit->series)
        return is_good;
    if (visit->has_thread)
        pthread_join(visit->thread, NULL);
    if (is_good && !visit->is_judged)
        is_good = failure_set(pass->failure, CAUSE_LOCAL, "cannot look for alarms: out of memory");
    is_good = is_good && archive_begin(pass->archive);
    if (is_good) {
        is_good = store_findings(pass, visit);
        is_good = archive_commit(pass->archive) && is_good;
    }
    for (size_t i = 0; i < visit->count; i++)
        free(visit->findings[i].alarms.items);
    stored_alarms_free(&visit->stored);
    visit->series = NULL;
    return is_good;
}

static bool visit_all(struct pass *pass, const struct series_list *list)
{
    struct samples samples[2][MOST_METRICS] = {0};
    struct visit visits[2] = {{.samples = samples[0]}, {.samples = samples[1]}};
    bool is_good = true;
    for (size_t i = 0; i <= list->count; i++) {
        if (is_good && i < list->count)
            is_good = start_visit(pass, &list->items[i], &visits[i % 2]);
        is_good = end_visit(pass, &visits[(i + 1) % 2], is_good);
    }
    for (size_t i = 0; i < MOST_METRICS; i++) {
        samples_release(&samples[0][i]);
        samples_release(&samples[1][i]);
    }
    return is_good;
}

/* After all series, so that each new alarm can see the others. */
static bool add_contexts(struct archive *archive, struct failure *failure)
{
    if (!archive_begin(archive))
        return false;
    struct scene scene;
    bool is_good = scene_load(&scene, archive, NULL, failure);
    for (size_t i = 0; is_good && i < scene.alarms.count; i++)
        if (!record_get(scene.alarms.items[i].detail, KEY_MESSAGE))
            is_good =
                context_add(&scene, i) && archive_store_alarm(archive, &scene.alarms.items[i]);
    scene_free(&scene);
    return archive_commit(archive) && is_good;
}

bool watch_update(struct archive *archive, const struct selection *selection, enum alarm_rule rule,
                  struct failure *failure)
{
    struct selection all_time = selection ? *selection : (struct selection){0};
    all_time.span = ALL_TIME;
    struct pass pass = {archive, failure, .rule = rule, .now = clock_wall()};
    struct series_list list;
    bool is_good = archive_list_series(archive, &all_time, &list) && visit_all(&pass, &list);
    series_list_free(&list);
    return is_good && add_contexts(archive, failure);
}

static bool accept_series(struct archive *archive, const struct series *series)
{
    struct stored_alarms alarms;
    bool is_good = archive_list_alarms(archive, series->id, &alarms);
    for (size_t i = 0; is_good && i < alarms.count; i++) {
        struct stored_alarm *alarm = &alarms.items[i];
        if (alarm->cleared)
            continue;
        alarm->cleared = MAX(MIN(series->last, clock_wall()), alarm->raised + MILLISECOND);
        json_put_time(alarm->detail, "cleared", alarm->cleared);
        json_put_flag(alarm->detail, "accepted", true);
        is_good = archive_store_alarm(archive, alarm);
    }
    stored_alarms_free(&alarms);
    return is_good;
}

bool watch_accept(struct archive *archive, const struct selection *selection)
{
    if (!archive_begin(archive))
        return false;
    struct series_list list;
    bool is_good = archive_list_series(archive, selection, &list);
    for (size_t i = 0; is_good && i < list.count; i++)
        is_good = accept_series(archive, &list.items[i]);
    series_list_free(&list);
    return archive_commit(archive) && is_good;
}
