/* An event is marked only after its notification, so a crash repeats it rather than loses it. A
 * lease keeps two passes from notifying at once, without holding a lock while a command runs. */
#include "history/watch/watch.h"

#include "cli/child.h"
#include "history/watch/context.h"
#include "history/watch/event.h"
#include "net/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEASE_NAME "alarms/telling-until"
#define COMMAND_TIME (60 * SECOND)
#define LEASE_TIME (5 * COMMAND_TIME)

/* An event that ended this long before the newest sample came with an import. */
#define NEWS_AGE WEEK

struct news {
    const struct stored_alarm *alarm;
    nanos time;
    bool is_clearing, is_accepted;
    nanos last_seen; /* of an end: when any of its alarms was last known to last */
};

static nanos last_seen(const struct scene *scene, size_t index)
{
    nanos cleared = scene->alarms.items[index].cleared;
    return cleared || !scene->places[index].series ? cleared : scene->places[index].series->last;
}

/* An event ends with the last of its alarms. The time is 0 while any lasts. */
static struct news event_end(const struct scene *scene, size_t index)
{
    const struct stored_alarms *alarms = &scene->alarms;
    const struct stored_alarm *leader = &alarms->items[index];
    const char *id = record_text(leader->detail, KEY_ID);
    struct news end = {leader, leader->cleared, true, json_flag_at(leader->detail, "accepted"),
                       last_seen(scene, index)};
    for (size_t i = index + 1;
         id && end.time && i < alarms->count && alarms->items[i].raised <= leader->cleared; i++) {
        if (scene->places[i].series && scene->places[i].path != scene->places[index].path)
            continue;
        const char *part_of = json_text_at(alarms->items[i].detail, "part_of");
        if (!part_of || strcmp(part_of, id) != 0)
            continue;
        end.time = alarms->items[i].cleared ? MAX(end.time, alarms->items[i].cleared) : 0;
        end.last_seen = MAX(end.last_seen, last_seen(scene, i));
        end.is_accepted |= json_flag_at(alarms->items[i].detail, "accepted");
    }
    return end;
}

static int by_time(const void *first, const void *second)
{
    const struct news *one = first;
    const struct news *other = second;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return (one->alarm > other->alarm) - (one->alarm < other->alarm);
}

/* Before when events are too old to be news. Whoever prints the alarms of an archive that is all
 * history, or names a time, is studying it and wants them all. */
static nanos horizon_of(const struct scene *scene, const struct notifier *notifier,
                        struct span span)
{
    nanos now = clock_wall();
    nanos newest = 0;
    for (size_t i = 0; i < scene->series.count; i++)
        newest = MAX(newest, MIN(scene->series.items[i].last, now));
    bool is_study =
        span.since > 0 || span.until < INT64_MAX || (!notifier->command && newest < now - NEWS_AGE);
    return is_study ? 0 : newest - NEWS_AGE;
}

/* `news` has room for two an alarm. */
static size_t gather(const struct scene *scene, struct span span, nanos horizon, bool is_all,
                     struct news *news)
{
    size_t count = 0;
    for (size_t i = 0; i < scene->alarms.count; i++) {
        const struct stored_alarm *alarm = &scene->alarms.items[i];
        if (!record_get(alarm->detail, KEY_MESSAGE) || json_at(alarm->detail, "part_of") ||
            !scene->places[i].series)
            continue;
        struct news end = event_end(scene, i);
        if (alarm->raised >= span.until || (end.time && end.time < span.since))
            continue;
        if (!is_all && !alarm->notified && end.last_seen < horizon)
            continue;
        if (is_all || !alarm->notified)
            news[count++] = (struct news){alarm, .time = alarm->raised};
        if (end.time && end.time < span.until && (is_all || alarm->notified < alarm->cleared))
            news[count++] = end;
    }
    qsort(news, count, sizeof *news, by_time);
    return count;
}

static bool run_command(char *const *command, const json_t *event, struct failure *failure)
{
    char *json = json_to_text(event, false);
    char *line = NULL;
    bool is_notified = json && asprintf(&line, "%s\n", json) >= 0;
    free(json);
    if (!is_notified)
        return failure_set_errno(failure, "cannot notify an alarm");
    struct child child;
    struct child_plan plan = {command, CHILD_PIPE, CHILD_INHERIT, .errors = CHILD_PIPE};
    is_notified = child_run(&child, &plan, line, clock_monotonic() + COMMAND_TIME, -1, failure);
    child_free(&child);
    free(line);
    return is_notified;
}

bool notifier_send(const struct notifier *notifier, const json_t *event, struct failure *failure)
{
    if (notifier->command)
        return run_command(notifier->command, event, failure);
    return (event_print(event, notifier->is_jsonl) && fflush(stdout) == 0) ||
           failure_set_errno(failure, "cannot write to stdout");
}

/* Reads the alarm afresh, since another pass may have cleared it. */
static bool mark_notified(struct archive *archive, const struct news *news)
{
    if (!archive_begin(archive))
        return false;
    struct stored_alarms alarms;
    archive_list_alarms(archive, news->alarm->series, &alarms);
    for (size_t i = 0; i < alarms.count; i++) {
        struct stored_alarm *alarm = &alarms.items[i];
        if (alarm->raised != news->alarm->raised || strcmp(alarm->metric, news->alarm->metric) != 0)
            continue;
        alarm->notified = news->is_clearing ? alarm->cleared : alarm->raised;
        archive_store_alarm(archive, alarm);
    }
    stored_alarms_free(&alarms);
    archive_set_state(archive, LEASE_NAME, clock_wall() + LEASE_TIME);
    return archive_commit(archive);
}

static bool notify_news(struct archive *archive, const struct selection *selection,
                        const struct notifier *notifier, bool is_all, struct failure *failure)
{
    struct selection all_time = selection ? *selection : (struct selection){0};
    all_time.span = ALL_TIME;
    struct scene scene;
    bool is_good = scene_load(&scene, archive, &all_time, failure);
    struct news *news = calloc(2 * scene.alarms.count + 1, sizeof *news);
    struct span span = selection ? selection->span : ALL_TIME;
    size_t count = is_good && news
                       ? gather(&scene, span, horizon_of(&scene, notifier, span), is_all, news)
                       : 0;
    is_good = is_good && (news || failure_set_errno(failure, "cannot notify alarms"));
    struct names names = notifier->names;
    names.recorded = count ? names_recorded(archive, &scene.series) : NULL;
    for (size_t i = 0; is_good && i < count; i++) {
        json_t *detail = news[i].alarm->detail;
        if (news[i].is_clearing)
            json_put_time(detail, "cleared", news[i].time);
        if (news[i].is_accepted)
            json_put_flag(detail, "accepted", true);
        event_describe(detail, &names, key_quantity(news[i].alarm->metric));
        json_t *event = alarm_event_new(detail, news[i].is_clearing);
        is_good =
            notifier_send(notifier, event, failure) && (is_all || mark_notified(archive, &news[i]));
        json_decref(event);
    }
    json_decref(names.recorded);
    free(news);
    scene_free(&scene);
    return is_good;
}

static bool take_lease(struct archive *archive, bool *is_taken)
{
    if (!archive_begin(archive))
        return false;
    int64_t until = 0;
    nanos now = clock_wall();
    /* A lease from the far future was taken before the clock was set back. */
    *is_taken = archive_get_state(archive, LEASE_NAME, &until) &&
                (until <= now || until > now + 2 * LEASE_TIME) &&
                archive_set_state(archive, LEASE_NAME, now + LEASE_TIME);
    return archive_commit(archive);
}

bool watch_notify(struct archive *archive, const struct selection *selection,
                  const struct notifier *notifier, bool is_all, struct failure *failure)
{
    if (is_all)
        return notify_news(archive, selection, notifier, true, failure);
    bool is_taken = false;
    if (!take_lease(archive, &is_taken) || !is_taken)
        return !has_failed(failure);
    bool is_good = notify_news(archive, selection, notifier, false, failure);
    return archive_set_state(archive, LEASE_NAME, 0) && is_good;
}
