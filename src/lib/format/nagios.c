/* A Monitoring Plugins report: one line of state, reasons and performance data. */
#include "format/format.h"

#include "base/units.h"
#include "format/threshold.h"

#include <stdio.h>
#include <string.h>

struct verdict {
    const json_t *record;
    const struct layout *layout;
    struct thresholds warning, critical;
    sonde_state state;
    struct text reasons;
};

/* Returns the text that the reason is added to. */
static struct text *raise_state(struct verdict *verdict, sonde_state state)
{
    static const int gravity[] = {
        [SONDE_STATE_WARNING] = 1, [SONDE_STATE_UNKNOWN] = 2, [SONDE_STATE_CRITICAL] = 3};
    if (gravity[state] > gravity[verdict->state])
        verdict->state = state;
    if (verdict->reasons.length)
        text_add(&verdict->reasons, ", ");
    return &verdict->reasons;
}

/* A failure of this host, or a refusal, says nothing about the path. */
static void judge_outcome(struct verdict *verdict)
{
    const char *code = record_text(verdict->record, KEY_ERROR_CODE);
    if (!code)
        return;
    enum cause cause = cause_from_code(code);
    bool blames_path = cause != CAUSE_CANCELLED && (cause_status(cause) == SONDE_UNREACHABLE ||
                                                    cause_status(cause) == SONDE_PARTIAL);
    text_add(raise_state(verdict, blames_path ? SONDE_STATE_CRITICAL : SONDE_STATE_UNKNOWN), "%s",
             record_text_or(verdict->record, KEY_ERROR_MESSAGE, code));
}

static void add_name(struct text *text, const struct field *field, enum direction direction)
{
    if (direction != DIRECTIONS)
        text_add(text, "%s.", direction_name(direction));
    text_add(text, "%s", field->key);
}

/* NAN if it is absent, or if `direction` is not where such a field stands. */
static double number_of(const json_t *record, const struct field *field, enum direction direction)
{
    const json_t *value = field_value(field, record, direction);
    if (!value || json_is_string(value) ||
        (direction == DIRECTIONS) != !!(field->metric->traits & TRAIT_OF_RECORD))
        return NAN;
    return json_is_number(value) ? json_number_value(value) : json_is_true(value);
}

static const struct threshold *first_alert(const struct thresholds *thresholds,
                                           const struct field *field, enum direction direction,
                                           double value)
{
    for (size_t i = 0; i < thresholds->count; i++)
        if (threshold_applies(&thresholds->list[i], field, direction) &&
            threshold_alerts(&thresholds->list[i], value))
            return &thresholds->list[i];
    return NULL;
}

static void judge_value(struct verdict *verdict, const struct field *field,
                        enum direction direction, double value)
{
    const struct threshold *alert = first_alert(&verdict->critical, field, direction, value);
    sonde_state state = alert ? SONDE_STATE_CRITICAL : SONDE_STATE_WARNING;
    alert = alert ? alert : first_alert(&verdict->warning, field, direction, value);
    if (!alert)
        return;
    /* The path may well be faster than a host let it show. */
    bool is_uncertain =
        metric_is_lower_bound(field->metric, record_figures(verdict->record, direction)) &&
        !threshold_alerts(alert, fmax(value, alert->alerts_inside ? INFINITY : alert->low));
    struct text *reason = raise_state(verdict, is_uncertain ? SONDE_STATE_UNKNOWN : state);
    add_name(reason, field, direction);
    text_add(reason, " is %s%s", is_uncertain ? "at least " : "",
             quantity_phrase(key_quantity(field->key), value).text);
}

static void require_measured(struct verdict *verdict, const struct thresholds *thresholds)
{
    for (size_t i = 0; i < thresholds->count && verdict->state != SONDE_STATE_UNKNOWN; i++) {
        const struct threshold *threshold = &thresholds->list[i];
        const struct field *field = &threshold->field;
        for (enum direction direction = FORWARD; direction <= DIRECTIONS; direction++) {
            bool is_wanted = record_has_row(verdict->record, direction);
            if (field->metric->traits & TRAIT_OF_RECORD || threshold->direction != DIRECTIONS)
                is_wanted = direction == threshold->direction;
            if (!is_wanted || field_value(field, verdict->record, direction))
                continue;
            struct text *reason = raise_state(verdict, SONDE_STATE_UNKNOWN);
            add_name(reason, field, direction);
            text_add(reason, " was not measured");
        }
    }
}

/* Parsers of performance data take no exponent. */
static void add_decimal(struct text *text, double value)
{
    char digits[400];
    int length = snprintf(digits, sizeof digits, "%.12f", value);
    while (digits[length - 1] == '0')
        length--;
    text_add(text, "%.*s", length - (digits[length - 1] == '.'), digits);
}

static void add_range(struct text *text, const struct thresholds *thresholds,
                      const struct field *field, enum direction direction)
{
    const struct threshold *range = thresholds->list;
    const struct threshold *end = range + thresholds->count;
    while (range != end && !threshold_applies(range, field, direction))
        range++;
    text_add(text, ";");
    /* Monitoring::Plugin stops reading an item at an "@". */
    if (range == end || range->alerts_inside)
        return;
    if (isfinite(range->low))
        add_decimal(text, range->low);
    else
        text_add(text, "~");
    text_add(text, ":");
    if (isfinite(range->high))
        add_decimal(text, range->high);
}

static void judge_fields(struct verdict *verdict, struct text *performance)
{
    for (struct field field = {0}; field_next(verdict->layout, &field);)
        for (enum direction direction = FORWARD; direction <= DIRECTIONS; direction++) {
            double value = number_of(verdict->record, &field, direction);
            if (isnan(value))
                continue;
            judge_value(verdict, &field, direction, value);
            text_add(performance, " ");
            add_name(performance, &field, direction);
            text_add(performance, "=");
            add_decimal(performance, value);
            text_add(performance, "%s%s", key_quantity(field.key) == QUANTITY_TIME ? "s" : "",
                     key_quantity(field.key) == QUANTITY_SIZE ? "B" : "");
            add_range(performance, &verdict->warning, &field, direction);
            add_range(performance, &verdict->critical, &field, direction);
        }
}

static void add_figures(struct text *text, const struct verdict *verdict)
{
    const json_t *record = verdict->record;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (!verdict->layout || !verdict->layout->describe_briefly ||
            !record_has_row(record, direction))
            continue;
        text_add(text, "%s%s ", text->length ? ", " : "", direction_name(direction));
        verdict->layout->describe_briefly(text, record_figures(record, direction));
    }
    if (record_get(record, METRIC_IDLE_RTT_MIN_S))
        text_add(text, "%sRTT %s", text->length ? ", " : "",
                 time_at(record, METRIC_IDLE_RTT_MIN_S).text);
    char *findings = record_findings_text(record, DIRECTIONS);
    if (findings && *findings)
        text_add(text, "%s[%s]", text->length ? " " : "", findings);
    free(findings);
}

static void add_headline(struct text *text, struct verdict *verdict)
{
    static const char *const names[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
    const char *target = record_text(verdict->record, KEY_TARGET);
    add_figures(&verdict->reasons, verdict);
    char *reasons = text_finish(&verdict->reasons);
    size_t start = text->length;
    text_add(text, "SONDE %s - %s%s%s: %s", names[verdict->state],
             record_text_or(verdict->record, KEY_PROBE, "?"), target ? " to " : "",
             target ? target : "", reasons && *reasons ? reasons : "done");
    text->failed |= !reasons;
    free(reasons);
    if (text->failed)
        return;
    text_make_printable(text->data + start);
    /* A bar would start the performance data. */
    for (char *bar = text->data + start; (bar = strchr(bar, '|'));)
        *bar = '/';
}

sonde_state write_check(struct text *text, const json_t *record, const char *warning,
                        const char *critical)
{
    const char *probe = record_text(record, KEY_PROBE);
    struct verdict verdict = {.record = record, .layout = layout_find(probe)};
    struct failure failure = {0};
    judge_outcome(&verdict);
    if (!thresholds_parse(&verdict.warning, probe, warning, &failure) ||
        !thresholds_parse(&verdict.critical, probe, critical, &failure))
        text_add(raise_state(&verdict, SONDE_STATE_UNKNOWN), "%s", failure.message);
    if (verdict.state == SONDE_STATE_OK) {
        require_measured(&verdict, &verdict.critical);
        require_measured(&verdict, &verdict.warning);
    }
    struct text performance = {0};
    judge_fields(&verdict, &performance);
    add_headline(text, &verdict);
    char *data = text_finish(&performance);
    text->failed |= !data;
    text_add(text, "%s%s\n", data && *data ? " |" : "", data ? data : "");
    free(data);
    return verdict.state;
}

void write_nagios(struct text *text, const json_t *record)
{
    write_check(text, record, NULL, NULL);
}
