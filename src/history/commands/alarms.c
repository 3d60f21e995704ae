#include "cli/console.h"
#include "history/commands/study.h"
#include "history/watch/event.h"
#include "history/watch/watch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct alarms_options {
    struct csv_options csv;
    const char *format, *rule, *watch;
    struct option_list aliases;
    bool all, accept;
};

static bool is_rule(const char *text)
{
    return alarm_rule_named(text) != ALARM_RULES;
}

static enum watched watched_named(const char *name)
{
    if (strcmp(name, "rate") == 0)
        return WATCH_RATE;
    return strcmp(name, "delay") == 0 ? WATCH_DELAY : WATCH_LOSS;
}

static const struct sonde_option rows[] = {
    {FORMAT_ROW(struct alarms_options)},
    {"rule", .type = OPTION_TEXT, .offset = offsetof(struct alarms_options, rule), .value = "RULE",
     .fallback = "step", .accepts = is_rule, .help = "step, plateau or ttm"},
    {"all", .type = OPTION_SWITCH, .offset = offsetof(struct alarms_options, all),
     .help = "include past notifications; mark none as sent"},
    {"accept", .type = OPTION_SWITCH, .offset = offsetof(struct alarms_options, accept),
     .help = "end the open alarms: their level is the new normal"},
    {ALIAS_ROW(struct alarms_options)},
    {"watch", .type = OPTION_TEXT, .offset = offsetof(struct alarms_options, watch),
     .value = "KIND", .choices = "rate delay loss", .example = "rate",
     .help = "CSV: rate, delay or loss, if the column does not say"},
    CSV_ROWS,
};
static const struct option_table table = OPTION_TABLE(rows, struct alarms_options);

static struct notifier notifier_of(const struct invocation *call)
{
    const struct alarms_options *options = call->options;
    return (struct notifier){call->operand_count > 1 ? call->operands + 1 : NULL,
                             is_jsonl(options->format),
                             {.aliases = &options->aliases}};
}

static enum watched watched_in_column(const struct study *study)
{
    static const struct {
        const char *word;
        enum watched watched;
    } hints[] = {{"loss", WATCH_LOSS},   {"rtt", WATCH_DELAY},       {"latency", WATCH_DELAY},
                 {"delay", WATCH_DELAY}, {"ping", WATCH_DELAY},      {"download", WATCH_RATE},
                 {"upload", WATCH_RATE}, {"throughput", WATCH_RATE}, {"bandwidth", WATCH_RATE}};
    if (study->quantity != QUANTITY_NUMBER)
        return watched_for_quantity(study->quantity);
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strcasestr(study->metric, hints[i].word))
            return hints[i].watched;
    return WATCH_NOTHING;
}

static enum watched choose_watched(struct invocation *call, const struct study *study)
{
    const struct alarms_options *options = call->options;
    enum watched watched =
        options->watch ? watched_named(options->watch) : watched_in_column(study);
    if (watched == WATCH_NOTHING)
        failure_set(&call->failure, CAUSE_USAGE,
                    "cannot tell which way is worse for '%s'; give --watch rate, delay or loss",
                    study->metric);
    for (size_t i = 0; watched == WATCH_LOSS && i < study->samples.count; i++)
        if (study->samples.values[i] > 1)
            failure_set(&call->failure, CAUSE_USAGE,
                        "'%s' goes above 1, so it is no ratio; for percent give --unit %%",
                        study->metric);
    if (watched != WATCH_NOTHING && study->quantity != QUANTITY_NUMBER &&
        watched != watched_for_quantity(study->quantity))
        failure_set(&call->failure, CAUSE_USAGE, "--watch %s does not suit the unit of '%s'",
                    options->watch, study->metric);
    return watched == WATCH_DELAY && study->quantity != QUANTITY_TIME ? WATCH_INCREASE : watched;
}

static const char *event_time(const json_t *event)
{
    return json_text_or(event, json_at(event, "cleared") ? "cleared" : "raised", "");
}

/* Keeps `events` in order of time. The times are ISO 8601, so their text sorts. */
static void add_event(json_t *events, json_t *event)
{
    const char *time = event_time(event);
    size_t at = json_array_size(events);
    while (at > 0 && strcmp(event_time(json_array_get(events, at - 1)), time) > 0)
        at--;
    json_array_insert_new(events, at, event);
}

static void find_events(struct invocation *call, const struct study *study,
                        struct alarm_query query, json_t *events)
{
    struct alarms alarms = {0};
    if (!alarms_find(&study->samples, query, &alarms))
        failure_set_errno(&call->failure, "cannot look for alarms");
    const char *metric = query.watched == WATCH_REACH ? REACHABILITY : study->metric;
    for (size_t i = 0; i < alarms.count; i++) {
        json_t *detail = study_identity(study);
        json_put_text(detail, "metric", metric);
        event_set_alarm(detail, &alarms.items[i], query);
        event_describe(detail, &(struct names){0}, study->quantity);
        add_event(events, alarm_event_new(detail, false));
        if (alarms.items[i].cleared)
            add_event(events, alarm_event_new(detail, true));
        json_decref(detail);
    }
    free(alarms.items);
}

/* Silence suits cron, but leaves a person wondering. */
static bool has_a_reader(const struct invocation *call)
{
    return !has_failed(&call->failure) && isatty(STDOUT_FILENO);
}

static void watch_csv(struct invocation *call, const struct study *study)
{
    const struct alarms_options *options = call->options;
    enum alarm_rule rule = alarm_rule_named(options->rule);
    json_t *events = json_array();
    find_events(call, study, (struct alarm_query){rule, choose_watched(call, study), -1}, events);
    find_events(call, study, (struct alarm_query){rule, WATCH_REACH, -1}, events);
    struct notifier notifier = notifier_of(call);
    for (size_t i = 0; i < json_array_size(events) && !has_failed(&call->failure); i++)
        notifier_send(&notifier, json_array_get(events, i), &call->failure);
    if (json_array_size(events) == 0 && has_a_reader(call))
        console_message(call->tool, "no alarm in %zu samples", study->samples.count);
    json_decref(events);
}

static void sum_up(struct invocation *call, struct archive *archive)
{
    const struct alarms_options *options = call->options;
    struct stored_alarms alarms;
    size_t open = 0;
    if (archive_list_alarms(archive, 0, &alarms)) {
        for (size_t i = 0; i < alarms.count; i++)
            open += !alarms.items[i].cleared;
        console_message(call->tool, "open alarms on all paths: %zu%s", open,
                        alarms.count && !options->all ? "; --all shows past notifications" : "");
    }
    stored_alarms_free(&alarms);
}

/* A misspelt host would otherwise pass for a healthy one. */
static bool selects_something(struct invocation *call, struct archive *archive)
{
    struct selection names = call->selection;
    names.span = ALL_TIME;
    if (!names.source && !names.target && !names.probe && !names.direction)
        return true;
    struct series_list list;
    if (archive_list_series(archive, &names, &list) && list.count == 0)
        failure_set(&call->failure, CAUSE_INPUT,
                    "no series is selected; `sonde-history list` shows what there is");
    series_list_free(&list);
    return !has_failed(&call->failure);
}

static void watch_records(struct invocation *call, struct archive *archive)
{
    const struct alarms_options *options = call->options;
    const struct selection *selection = &call->selection;
    struct notifier notifier = notifier_of(call);
    if (selects_something(call, archive) &&
        watch_update(archive, selection, alarm_rule_named(options->rule), &call->failure) &&
        (!options->accept || watch_accept(archive, selection)))
        watch_notify(archive, selection, &notifier, options->all, &call->failure);
    if (has_a_reader(call))
        sum_up(call, archive);
}

static void run(struct invocation *call)
{
    const struct alarms_options *options = call->options;
    struct study_input input;
    if (study_input_open(call, NULL, &input)) {
        if (options->accept && !is_database(call->operands[0]))
            failure_set(&call->failure, CAUSE_USAGE, "--accept needs an archive to remember it");
        else if (options->watch && input.archive)
            failure_set(&call->failure, CAUSE_USAGE,
                        "--watch is for CSV; records name their metrics");
        else if (input.archive)
            watch_records(call, input.archive);
        else
            study_csv(call, &input, watch_csv);
    }
    study_input_close(&input);
}

const struct command command_alarms = {"alarms",
                                       "ARCHIVE|FILE [-- COMMAND...]",
                                       "report sustained degradations, and recoveries",
                                       1,
                                       SIZE_MAX,
                                       &table,
                                       .selects = true,
                                       .run = run};
