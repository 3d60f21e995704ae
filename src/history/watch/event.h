/* An alarm as JSON and in words. */
#pragma once

#include "archive/archive.h"
#include "base/units.h"
#include "history/analysis/alarms.h"
#include "history/names.h"

#define REACHABILITY "reachability"

/* What an archive's metric is watched for. */
enum watched watched_for(const char *metric);
enum watched watched_for_quantity(enum quantity quantity);

/* Sets "rule", "last_good", "began", "raised", "cleared", "expected" and "observed". */
void event_set_alarm(json_t *detail, const struct alarm *alarm, struct alarm_query query);

/* The levels that clear an alarm are kept with it while it lasts. */
void event_keep_recovery(json_t *detail, const struct alarm *alarm);

/* Reads back what those two wrote. */
void event_get_alarm(const json_t *detail, struct alarm *alarm);

/* "throughput fell from 90 Mbit/s to 60 Mbit/s at 2026-12-25 09:00 UTC." */
void text_add_trouble(struct text *text, const json_t *detail, const char *metric,
                      enum quantity quantity);

/* Sentences on the route, the other probes and the other paths, each after a space. */
void text_add_context(struct text *text, const struct names *names, const json_t *detail);

/* Sets "subject" and "message" from the rest. */
void event_describe(json_t *detail, const struct names *names, enum quantity quantity);

/* A new object: the notification for when the alarm is raised, or when it clears. */
json_t *alarm_event_new(const json_t *detail, bool is_clearing);

/* To stdout. */
bool event_print(const json_t *event, bool as_json);
