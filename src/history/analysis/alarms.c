/* Raising and clearing, which is the same for every rule. */
#include "history/analysis/alarms.h"

#include "base/array.h"
#include "base/debug.h"
#include "base/macros.h"
#include "history/analysis/severity.h"

#include <stdlib.h>
#include <string.h>

/* A baseline takes this long to learn a new level. Until then, only a sample twice as bad again
 * is another event. */
#define SETTLING (3 * DAY)
#define ANOTHER_EVENT 2

/* Loss comes in whole packets, so a few clean samples prove little. */
enum { GOOD_NEEDED = 8, LOSS_AVERAGED = 24, ATTEMPTS_NEEDED = 3 };

static const char *const rule_names[ALARM_RULES] = {"step", "plateau", "ttm"};

const char *alarm_rule_name(enum alarm_rule rule)
{
    return rule_names[rule];
}

enum alarm_rule alarm_rule_named(const char *name)
{
    enum alarm_rule rule = 0;
    while (rule < ALARM_RULES && strcmp(rule_names[rule], name) != 0)
        rule++;
    return rule;
}

static struct alarm *last_open(const struct alarms *alarms)
{
    for (size_t i = alarms->count; i-- > 0;)
        if (!alarms->items[i].cleared)
            return &alarms->items[i];
    return NULL;
}

/* A refusal or a local failure says nothing either way. */
static bool find_outages(const struct samples *samples, nanos after, struct alarms *alarms)
{
    struct alarm *open = last_open(alarms);
    size_t run = 0;
    bool is_down = false;
    nanos began = 0;
    nanos last_good = 0;
    for (size_t i = 0; i < samples->count; i++) {
        unsigned failure = samples->flags[i] & (SAMPLE_FAILED | SAMPLE_UNREACHABLE);
        nanos time = samples->times[i];
        if (failure == SAMPLE_FAILED)
            continue;
        run = is_down == (failure != 0) ? run + 1 : 1;
        is_down = failure;
        began = run == 1 ? time : began;
        last_good = is_down ? last_good : time;
        if (time <= after || run < ATTEMPTS_NEEDED || is_down == (open != NULL))
            continue;
        DEBUG_DECISION("alarm: an outage %s at sample %zu, after %zu %s attempts in a row",
                       open ? "ends" : "begins", i, run, open ? "good" : "failed");
        if (open) {
            open->cleared = time;
            open = NULL;
            continue;
        }
        open = ARRAY_APPEND(alarms->items, alarms->count);
        if (!open)
            return false;
        *open = (struct alarm){last_good ? last_good : began, began, time, .expected = 1};
    }
    return true;
}

struct judge {
    struct severities severities;
    struct alarm_query query;
    struct alarms *alarms;
    struct alarm *open; /* the latest */
    struct step_memory step;
    struct plateau_memory plateau;
    struct ttm_memory ttm;
};

static bool has_recovered(const struct severities *severities, size_t now,
                          const struct alarm *alarm)
{
    bool is_loss = severities->watched == WATCH_LOSS;
    size_t needed = is_loss ? LOSS_AVERAGED : GOOD_NEEDED;
    if (now + 1 < needed || severities->times[now + 1 - needed] <= alarm->raised)
        return false;
    double surplus = 0;
    for (size_t i = now + 1 - needed; i <= now; i++) {
        double level = alarm->recovery[hour_of_week(severities->times[i])];
        double over = severities->values[i] - severity_of(severities->watched, level);
        if (over > 0 && !is_loss)
            return false;
        surplus += over;
    }
    return surplus <= 0;
}

static double least_excess(const struct judge *judge, nanos time)
{
    const struct alarm *open = judge->open;
    if (!open || time > open->raised + SETTLING)
        return 0;
    enum watched watched = judge->severities.watched;
    return ANOTHER_EVENT * severity_of(watched, open->observed) /
           severity_of(watched, open->expected);
}

static bool ask_rule(struct judge *judge, size_t now, struct verdict *verdict)
{
    double excess = least_excess(judge, judge->severities.times[now]);
    if (judge->query.rule == RULE_PLATEAU)
        return plateau_judge(&judge->plateau, &judge->severities, now, excess, verdict);
    if (judge->query.rule == RULE_TTM)
        return ttm_judge(&judge->ttm, &judge->severities, now, excess, verdict);
    return step_judge(&judge->step, &judge->severities, now, excess, verdict);
}

/* A slow baseline can keep flagging the level that an open alarm has already reported. */
static bool is_notified(const struct judge *judge, const struct verdict *verdict)
{
    const struct alarm *open = judge->open;
    if (!open)
        return false;
    double expected = severity_of(judge->severities.watched, open->expected);
    double observed = severity_of(judge->severities.watched, open->observed);
    /* TTM's limit takes a month to adapt to a new level, and flags that level until then. */
    if (judge->query.rule == RULE_TTM)
        return verdict->observed < ANOTHER_EVENT * observed;
    return verdict->expected < sqrt(expected * observed) &&
           verdict->observed < ANOTHER_EVENT * observed;
}

static bool raise_alarm(struct judge *judge, size_t now, const struct verdict *verdict)
{
    const struct severities *severities = &judge->severities;
    struct alarm *alarm = judge->open = ARRAY_APPEND(judge->alarms->items, judge->alarms->count);
    if (!alarm)
        return false;
    alarm->last_good = severities->times[verdict->began - (verdict->began > 0)];
    alarm->began = severities->times[verdict->began];
    alarm->raised = severities->times[now];
    alarm->expected = value_of(severities->watched, verdict->expected);
    alarm->observed = value_of(severities->watched, verdict->observed);
    DEBUG_DECISION("alarm: the %s rule raises one at sample %zu: %.4g since sample %zu, where %.4g "
                   "was expected",
                   rule_names[judge->query.rule], now, alarm->observed, verdict->began,
                   alarm->expected);
    for (size_t i = 0; i < WEEK_HOURS; i++)
        alarm->recovery[i] = judge->query.rule == RULE_TTM
                                 ? verdict->expected
                                 : 2 / (1 / verdict->expected + 1 / verdict->observed);
    if (judge->query.rule == RULE_STEP)
        step_recovery(severities, verdict, alarm->recovery);
    for (size_t i = 0; i < WEEK_HOURS; i++)
        alarm->recovery[i] = value_of(severities->watched, alarm->recovery[i]);
    return true;
}

static bool judge_all(struct judge *judge)
{
    const struct severities *severities = &judge->severities;
    size_t fresh = severities_from(severities, judge->query.after + 1);
    DEBUG_STEP("alarm: judging %zu usable samples, %zu of them new", severities->count,
               severities->count - fresh);
    size_t first = judge->query.rule == RULE_PLATEAU ? 0 : fresh - MIN(fresh, STEP_WINDOW);
    for (size_t now = first; now < severities->count; now++) {
        struct verdict verdict;
        bool is_bad = ask_rule(judge, now, &verdict);
        if (now < fresh)
            continue;
        /* The latest first: no earlier drop is over while a later one lasts. */
        while (judge->open && has_recovered(severities, now, judge->open)) {
            DEBUG_DECISION("alarm: cleared at sample %zu, which is back at %.4g", now,
                           value_of(severities->watched, severities->values[now]));
            judge->open->cleared = severities->times[now];
            judge->open = last_open(judge->alarms);
        }
        if (is_bad && !is_notified(judge, &verdict) && !raise_alarm(judge, now, &verdict))
            return false;
    }
    return true;
}

bool alarms_find(const struct samples *samples, struct alarm_query query, struct alarms *alarms)
{
    if (query.watched == WATCH_NOTHING)
        return true;
    if (query.watched == WATCH_REACH)
        return find_outages(samples, query.after, alarms);
    if (query.watched == WATCH_LOSS)
        query.rule = RULE_STEP;
    struct judge judge = {.query = query,
                          .alarms = alarms,
                          .open = last_open(alarms),
                          .plateau.is_history = calloc(samples->count + 1, sizeof(bool))};
    bool fits = severities_take(&judge.severities, samples, query.watched) &&
                judge.plateau.is_history && judge_all(&judge);
    severities_free(&judge.severities);
    free(judge.plateau.is_history);
    return fits;
}
