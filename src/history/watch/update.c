/* A pass reads without a lock, and stores each series' findings in a transaction that first checks
 * that no other pass has been there meanwhile. */
#include "history/watch/watch.h"

#include "history/phrases.h"
#include "history/watch/context.h"
#include "history/watch/event.h"
#include "net/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_METRICS = 8 };

/* A sample dated later than this waits its turn, or it would hide all that come before it. */
#define CLOCK_SLACK HOUR

struct pass {
    struct archive *archive;
    struct failure *failure;
    enum alarm_rule rule;
    nanos now;
    struct samples samples[MOST_METRICS];
};

struct finding {
    const char *metric;
    struct alarms alarms; /* those that were open come first */
};

struct visit {
    const struct series *series;
    char state_name[48];
    nanos stored_after; /* how far the last pass judged */
    nanos after;
    struct stored_alarms stored;
    struct finding findings[MOST_METRICS];
    size_t count;
};

/* An accepted alarm is followed on in silence, so that its level raises no other. */
static bool is_open_on(const struct stored_alarm *stored, const char *metric)
{
    return record_get(stored->detail, "recovery") && strcmp(stored->metric, metric) == 0;
}

static bool judge_metric(struct pass *pass, struct visit *visit, const char *metric,
                         const struct samples *samples)
{
    struct finding *finding = &visit->findings[visit->count++];
    finding->metric = metric;
    for (size_t i = 0; i < visit->stored.count; i++) {
        if (!is_open_on(&visit->stored.items[i], metric))
            continue;
        struct alarm *alarm = alarms_append(&finding->alarms);
        if (!alarm)
            return failure_set_errno(pass->failure, "cannot look for alarms");
        event_get_alarm(visit->stored.items[i].detail, alarm);
    }
    struct alarm_query query = {pass->rule, watched_for(metric), visit->after};
    return alarms_find(samples, query, &finding->alarms) ||
           failure_set_errno(pass->failure, "cannot look for alarms");
}

static bool judge_series(struct pass *pass, struct visit *visit)
{
    const struct series *series = visit->series;
    struct span span = {MAX(0, visit->after - ALARM_HISTORY), pass->now + CLOCK_SLACK};
    /* Any metric brings along the flags, which are all that reachability needs. */
    const char *metrics[MOST_METRICS] = {"value"};
    size_t count = 0;
    for (size_t i = 0; watched_metric(i); i++)
        if (series_is_watched(series, watched_metric(i)))
            metrics[count++] = watched_metric(i);
    bool is_good =
        archive_load_several(pass->archive, series, metrics, MAX(count, 1), span, pass->samples);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = judge_metric(pass, visit, metrics[i], &pass->samples[i]);
    return is_good && judge_metric(pass, visit, REACHABILITY, &pass->samples[0]);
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
    record_set_text(stored.detail, "id", id);
    record_set_series(stored.detail, series);
    record_set_text(stored.detail, "metric", metric);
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
        record_set_time(stored->detail, "cleared", stored->cleared);
        json_object_del(stored->detail, "recovery");
        return archive_store_alarm(pass->archive, stored);
    }
    return true;
}

static bool store_findings(struct pass *pass, struct visit *visit)
{
    int64_t after = -1;
    /* They may have been told since they were read. */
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
    const struct samples *judged = &pass->samples[0];
    nanos last = judged->count ? judged->times[judged->count - 1] : visit->after;
    return archive_set_state(pass->archive, visit->state_name, MAX(last, visit->after));
}

static bool update_series(struct pass *pass, const struct series *series)
{
    struct visit visit = {.series = series, .stored_after = -1};
    snprintf(visit.state_name, sizeof visit.state_name, "alarms/judged/%lld",
             (long long)series->id);
    if (!archive_get_state(pass->archive, visit.state_name, &visit.stored_after))
        return false;
    /* The clock has been set back since then. */
    visit.after = visit.stored_after > pass->now + CLOCK_SLACK ? pass->now : visit.stored_after;
    if ((series->last <= visit.after && visit.after == visit.stored_after) ||
        !series_is_watched(series, REACHABILITY))
        return true;
    bool is_good = archive_list_alarms(pass->archive, series->id, &visit.stored) &&
                   judge_series(pass, &visit) && archive_begin(pass->archive);
    if (is_good) {
        is_good = store_findings(pass, &visit);
        is_good = archive_commit(pass->archive) && is_good;
    }
    for (size_t i = 0; i < visit.count; i++)
        free(visit.findings[i].alarms.items);
    stored_alarms_free(&visit.stored);
    return is_good;
}

/* After all series, so that each new alarm can see the others. */
static bool add_contexts(struct archive *archive)
{
    if (!archive_begin(archive))
        return false;
    struct scene scene;
    bool is_good = scene_load(&scene, archive);
    for (size_t i = 0; is_good && i < scene.alarms.count; i++)
        if (!record_get(scene.alarms.items[i].detail, "message"))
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
    bool is_good = archive_list_series(archive, &all_time, &list);
    for (size_t i = 0; is_good && i < list.count; i++)
        is_good = update_series(&pass, &list.items[i]);
    series_list_free(&list);
    for (size_t i = 0; i < MOST_METRICS; i++)
        samples_release(&pass.samples[i]);
    return is_good && add_contexts(archive);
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
        record_set_time(alarm->detail, "cleared", alarm->cleared);
        record_set_flag(alarm->detail, "accepted", true);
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
