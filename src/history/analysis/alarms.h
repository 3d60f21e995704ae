/* Lasting degradations, each decided from the samples up to that moment only. */
#pragma once

#include "archive/samples.h"
#include "history/analysis/calendar.h"

enum alarm_rule { RULE_STEP, RULE_PLATEAU, RULE_TTM, ALARM_RULES };

enum watched {
    WATCH_NOTHING,
    WATCH_RATE,     /* lower is worse */
    WATCH_DELAY,    /* in seconds */
    WATCH_INCREASE, /* higher is worse, in any unit */
    WATCH_LOSS,     /* a ratio */
    WATCH_REACH, /* reads the flags alone; its levels are the share of attempts that got through */
};

/* "step", "plateau" or "ttm". */
const char *alarm_rule_name(enum alarm_rule rule);

/* ALARM_RULES for an unknown name. */
enum alarm_rule alarm_rule_named(const char *name);

struct alarm {
    nanos last_good;     /* the sample before `began` */
    nanos began, raised; /* the first bad sample, and the one that settled it */
    nanos cleared;       /* 0 while it lasts */
    double expected, observed;

    /* What samples must beat to clear it. It is fixed when the alarm is raised, so that a drop
     * that lasts never becomes the norm. */
    double recovery[WEEK_HOURS];
};

/* Starts zeroed. free() the items. */
struct alarms {
    struct alarm *items;
    size_t count;
};

struct alarm_query {
    enum alarm_rule rule; /* loss and reachability always take RULE_STEP */
    enum watched watched;
    nanos after; /* samples up to this time were judged before, and serve as history */
};

/* How much history before `after` the rules look at. */
#define ALARM_HISTORY (35 * DAY)

/* Adds to `alarms`, and clears those in it that are over. `samples` are in order of time. False
 * if memory ran out. */
bool alarms_find(const struct samples *samples, struct alarm_query query, struct alarms *alarms);
