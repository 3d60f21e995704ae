#include "history/commands/study.h"
#include "history/watch/event.h"
#include "history/watch/watch.h"

#include <stdlib.h>
#include <string.h>

struct alarms_options {
    struct csv_options csv;
    const char *format, *rule, *watch;
    bool all;
};

static bool is_rule(const char *text)
{
    return alarm_rule_named(text) != ALARM_RULES;
}

static enum watched watched_named(const char *name)
{
    if (strcmp(name, "rate") == 0)
        return WATCH_RATE;
    if (strcmp(name, "delay") == 0)
        return WATCH_DELAY;
    return strcmp(name, "loss") == 0 ? WATCH_LOSS : WATCH_NOTHING;
}

static bool is_watch(const char *text)
{
    return watched_named(text) != WATCH_NOTHING;
}

static const struct sonde_option rows[] = {
    {FORMAT_ROW(struct alarms_options)},
    {"rule", .type = OPTION_TEXT, .offset = offsetof(struct alarms_options, rule), .value = "RULE",
     .fallback = "step", .accepts = is_rule, .help = "step, plateau or ttm"},
    {"all", .type = OPTION_SWITCH, .offset = offsetof(struct alarms_options, all),
     .help = "also what was told before; marks nothing as told"},
    {"watch", .type = OPTION_TEXT, .offset = offsetof(struct alarms_options, watch),
     .value = "KIND", .accepts = is_watch, .example = "rate",
     .help = "CSV: rate, delay or loss, if the column does not say"},
    CSV_ROWS,
};
static const struct option_table table = OPTION_TABLE(rows, struct alarms_options);

static struct teller teller_of(const struct invocation *call)
{
    const struct alarms_options *options = call->options;
    return (struct teller){call->operand_count > 1 ? call->operands + 1 : NULL,
                           is_jsonl(options->format)};
}

static enum watched watched_in_column(const struct study *study)
{
    static const struct {
        const char *word;
        enum watched watched;
    } hints[] = {{"loss", WATCH_LOSS},   {"rtt", WATCH_DELAY},       {"latency", WATCH_DELAY},
                 {"delay", WATCH_DELAY}, {"ping", WATCH_DELAY},      {"download", WATCH_RATE},
                 {"upload", WATCH_RATE}, {"throughput", WATCH_RATE}, {"bandwidth", WATCH_RATE}};
    if (study->quantity != QUANTITY_UNKNOWN)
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
    return watched == WATCH_DELAY && study->quantity != QUANTITY_TIME ? WATCH_RISE : watched;
}

static void tell_of_file(struct invocation *call, const struct study *study,
                         struct alarm_query query)
{
    struct alarms alarms = {0};
    if (!alarms_find(&study->samples, query, &alarms))
        failure_set_errno(&call->failure, "cannot look for alarms");
    struct teller teller = teller_of(call);
    const char *metric = query.watched == WATCH_REACH ? REACHABILITY : study->metric;
    for (size_t i = 0; i < alarms.count && !has_failed(&call->failure); i++) {
        json_t *detail = study_identity(study);
        record_set_text(detail, "metric", metric);
        event_set_alarm(detail, &alarms.items[i], query);
        event_describe(detail, NULL, metric, study->quantity);
        for (int is_clearing = 0; is_clearing <= (alarms.items[i].cleared != 0); is_clearing++) {
            json_t *event = event_new(detail, is_clearing);
            teller_tell(&teller, event, &call->failure);
            json_decref(event);
        }
        json_decref(detail);
    }
    free(alarms.items);
}

static void watch_file(struct invocation *call, const struct study *study)
{
    const struct alarms_options *options = call->options;
    enum alarm_rule rule = alarm_rule_named(options->rule);
    tell_of_file(call, study, (struct alarm_query){rule, choose_watched(call, study), -1});
    tell_of_file(call, study, (struct alarm_query){rule, WATCH_REACH, -1});
}

static void run(struct invocation *call)
{
    const struct alarms_options *options = call->options;
    if (!is_database(call->operands[0])) {
        study_each(call, NULL, watch_file);
        return;
    }
    if (options->watch)
        failure_set(&call->failure, CAUSE_USAGE,
                    "--watch is for CSV; an archive knows its metrics");
    if (has_failed(&call->failure) || !study_suits_archive(call))
        return;
    struct teller teller = teller_of(call);
    struct archive *archive = archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure);
    if (archive &&
        watch_update(archive, &call->selection, alarm_rule_named(options->rule), &call->failure))
        (options->all ? watch_retell : watch_tell)(archive, &call->selection, &teller,
                                                   &call->failure);
    archive_close(archive);
}

const struct command command_alarms = {"alarms",
                                       "ARCHIVE|CSV [-- COMMAND...]",
                                       "tell of lasting turns for the worse, and of their end",
                                       1,
                                       SIZE_MAX,
                                       &table,
                                       .selects = true,
                                       .run = run};
