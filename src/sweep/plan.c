#include "sweep/plan.h"

#include "base/text.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

enum { IPV4_HEADER = 20, IPV6_HEADER = 40, TCP_HEADER = 20, UDP_HEADER = 8 };

static const struct subject subjects[] = {
    {"tcp", METRIC_THROUGHPUT_BPS, "window"}, {"udp", METRIC_THROUGHPUT_BPS, "rate"},
    {"abw", METRIC_AVAILABLE_BPS, NULL},      {"mtu", METRIC_MTU_BYTES, NULL},
    {"rtt", METRIC_IDLE_RTT_MEDIAN_S, NULL},
};

const struct subject *subject_find(const char *probe)
{
    for (size_t i = 0; probe && i < COUNT_OF(subjects); i++)
        if (strcmp(subjects[i].probe, probe) == 0)
            return &subjects[i];
    return NULL;
}

void plan_init(struct plan *plan, const struct subject *subject)
{
    *plan = (struct plan){subject, .options = json_array(), .pairs = json_array(), .repeat = 1};
}

void plan_free(struct plan *plan)
{
    json_decref(plan->options);
    json_decref(plan->pairs);
    plan->options = plan->pairs = NULL;
}

/* A path need not be UTF-8, and must not be lost on the way to the probe. */
static void append(json_t *options, const char *name, const char *value)
{
    json_array_append_new(
        options, json_pack("[so]", name, value ? json_string_nocheck(value) : json_null()));
}

void plan_add_option(struct plan *plan, const char *name, const char *value)
{
    append(plan->options, name, value);
}

const char *plan_option(const struct plan *plan, const char *name)
{
    for (size_t i = json_array_size(plan->options); i-- > 0;) {
        const json_t *option = json_array_get(plan->options, i);
        if (strcmp(json_text_at(option, "0"), name) == 0)
            return json_text_or(option, "1", "true");
    }
    return NULL;
}

static const struct sonde_option *find_option(const struct plan *plan, const char *name)
{
    const struct engine *engine = engine_find(plan->subject->probe);
    const struct sonde_option *row = engine ? option_find(&engine->options, name) : NULL;
    return row ? row : option_find(&settings_table, name);
}

/* The option that sets the size of a packet, or NULL. */
static const char *size_option(const struct plan *plan)
{
    const char *name = find_option(plan, "mss") ? "mss" : "length";
    return find_option(plan, name) ? name : NULL;
}

bool plan_is_users_own(const struct plan *plan, const char *name)
{
    return !find_option(plan, name) && strcmp(name, "direction") != 0 &&
           !(strcmp(name, "mtu") == 0 && size_option(plan));
}

static bool is_name(const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    return *name >= 'A' && *name != '_' && !name[strspn(name, letters)];
}

bool plan_vary(struct plan *plan, const char *argument, bool has_hook, struct failure *failure)
{
    char name[GRID_WORD_SIZE];
    size_t length = strcspn(argument, "=");
    text_copy_printable(name, MIN(sizeof name, length + 1), argument);
    if (!argument[length] || length == 0 || length >= sizeof name)
        return failure_set(failure, CAUSE_USAGE,
                           "--vary takes NAME=LIST, such as streams=1,2,4..64, not '%s'", name);
    if (plan_is_users_own(plan, name) && !(has_hook && is_name(name)))
        return failure_set(failure, CAUSE_USAGE,
                           "--vary: sonde-%s has no option '%s'; a name of your own needs "
                           "--before-cell, and is made of letters, digits and underscores",
                           plan->subject->probe, name);
    const struct sonde_option *row = find_option(plan, name);
    if (row && (row->type == OPTION_LIST || has_word("every count target", row->name)))
        return failure_set(failure, CAUSE_USAGE, "--%s cannot be varied", row->name);
    enum option_type type = row ? row->type : strcmp(name, "mtu") ? OPTION_TEXT : OPTION_COUNT;
    return grid_add_axis(&plan->grid, row ? row->name : name, type, argument + length + 1, failure);
}

bool plan_add_pair(struct plan *plan, const char *argument, struct failure *failure)
{
    const char *comma = strchr(argument, ',');
    if (!comma || comma == argument || !comma[1] || strchr(comma + 1, ',') ||
        !text_is_printable(argument))
        return failure_set(failure, CAUSE_USAGE, "--pair takes SRC,DST, such as user@one,two");
    if (json_array_size(plan->pairs) == PLAN_MAX_PAIRS)
        return failure_set(failure, CAUSE_USAGE, "there can be at most %d pairs", PLAN_MAX_PAIRS);
    json_t *pair = json_pack("[s%s]", argument, (size_t)(comma - argument), comma + 1);
    for (size_t i = 0; i < json_array_size(plan->pairs); i++)
        for (size_t end = 0; end < 2; end++) {
            const json_t *host = json_array_get(pair, end);
            if (json_equal(host, json_array_get(json_array_get(plan->pairs, i), end)))
                failure_set(failure, CAUSE_USAGE,
                            "--pair: %s is in two pairs; each needs hosts of its own",
                            json_string_value(host));
        }
    json_array_append_new(plan->pairs, pair);
    return !has_failed(failure);
}

static const char *value_at(const struct plan *plan, size_t point, const char *name)
{
    const char *value = grid_value(&plan->grid, point, grid_axis(&plan->grid, name));
    value = value ? value : plan_option(plan, name);
    return value && strcmp(value, GRID_AUTO) != 0 ? value : NULL;
}

static void append_number(json_t *options, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.0f", fmin(fmax(floor(value), 0), 1e18));
    append(options, name, text);
}

static void append_varied(const struct plan *plan, json_t *options, const char *name,
                          const char *value, bool is_ipv6)
{
    double mtu = 0;
    if (plan_is_users_own(plan, name)) {
        char label[2 * GRID_WORD_SIZE];
        snprintf(label, sizeof label, "%s=%s", name, value);
        append(options, "label", label);
    } else if (strcmp(value, GRID_AUTO) == 0) {
        return;
    } else if (strcmp(name, "direction") == 0) {
        if (strcmp(value, "forward") != 0)
            append(options, strcmp(value, "reverse") == 0 ? "reverse" : "bidir", NULL);
    } else if (!find_option(plan, name) && parse_count(value, &mtu)) {
        int headers = (is_ipv6 ? IPV6_HEADER : IPV4_HEADER) +
                      (find_option(plan, "mss") ? TCP_HEADER : UDP_HEADER);
        append_number(options, size_option(plan), mtu - headers);
    } else {
        append(options, name, value);
    }
}

json_t *plan_point_options(const struct plan *plan, size_t point, bool is_ipv6)
{
    const struct grid *grid = &plan->grid;
    json_t *options = json_copy(plan->options);
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->count; axis++)
        append_varied(plan, options, axis->name, grid_value(grid, point, axis), is_ipv6);

    const char *window = value_at(plan, point, "window");
    const char *streams = value_at(plan, point, "streams");
    double bytes = 0;
    double count = 0;
    if (plan->total_window && window && streams && parse_size(window, &bytes) &&
        parse_count(streams, &count) && count > 0) {
        for (size_t i = json_array_size(options); i-- > 0;)
            if (strcmp(json_text_at(json_array_get(options, i), "0"), "window") == 0)
                json_array_remove(options, i);
        append_number(options, "window", bytes / count);
    }
    return options;
}

bool plan_point_job(const struct plan *plan, size_t point, bool is_ipv6, struct job *job,
                    struct failure *failure)
{
    if (!job_init(job, engine_find(plan->subject->probe)))
        return failure_set_errno(failure, "cannot start");
    struct failure refusal = {0};
    json_t *options = plan_point_options(plan, point, is_ipv6);
    json_each (i, option, options)
        options_set_named(job->sets, JOB_SETS, json_text_at(option, "0"), json_text_at(option, "1"),
                          &refusal);
    json_decref(options);
    if (!has_failed(&refusal) && job_validate(job, &refusal))
        return true;
    return failure_set(failure, refusal.cause, "at %.120s: %s",
                       grid_label(&plan->grid, point, NULL, NULL).text, refusal.message);
}

bool plan_sets(const struct plan *plan, const char *name)
{
    return name && (plan_option(plan, name) || grid_axis(&plan->grid, name));
}

static bool validate_axis(const struct plan *plan, const struct grid_axis *axis,
                          struct failure *failure)
{
    if (plan_option(plan, axis->name))
        return failure_set(failure, CAUSE_USAGE, "--%s is both given and varied", axis->name);
    if (strcmp(axis->name, "mtu") == 0 && plan_sets(plan, size_option(plan)))
        return failure_set(failure, CAUSE_USAGE, "mtu sets --%s, so give only one of them",
                           size_option(plan));
    if (strcmp(axis->name, "direction") != 0)
        return true;
    if (plan_sets(plan, "reverse") || plan_sets(plan, "bidir"))
        return failure_set(failure, CAUSE_USAGE,
                           "--vary direction takes the place of -R and --bidir");
    for (size_t i = 0; i < axis->count; i++) {
        const char *value = axis->values[i];
        if (!has_word("forward reverse both", value))
            return failure_set(failure, CAUSE_USAGE,
                               "--vary direction takes forward, reverse and both, not '%s'", value);
    }
    return true;
}

bool plan_validate(const struct plan *plan, struct failure *failure)
{
    size_t points = grid_points(&plan->grid);
    if (plan->grid.count == 0 && json_array_size(plan->pairs) == 0)
        return failure_set(failure, CAUSE_USAGE,
                           "there is nothing to vary; add one such as --vary streams=1..16");
    if (points > GRID_MAX_CELLS / plan->repeat)
        return failure_set(failure, CAUSE_USAGE,
                           "the grid has %.0f cells, and a sweep takes at most %d; vary less, or "
                           "split it",
                           (double)points * (double)plan->repeat, GRID_MAX_CELLS);
    if (plan->total_window && !plan_sets(plan, "window"))
        return failure_set(failure, CAUSE_USAGE, "--total-window needs -w or --vary window");
    for (size_t i = 0; i < plan->grid.count; i++)
        validate_axis(plan, &plan->grid.axes[i], failure);
    for (size_t point = 0; point < points && !has_failed(failure); point++) {
        struct job job;
        plan_point_job(plan, point, false, &job, failure);
        job_free(&job);
    }
    return !has_failed(failure);
}

size_t plan_cells(const struct plan *plan)
{
    return grid_points(&plan->grid) * plan->repeat;
}

struct label plan_title(const struct plan *plan)
{
    struct label title;
    const char *target = plan_option(plan, "target");
    size_t pairs = json_array_size(plan->pairs);
    if (target)
        snprintf(title.text, sizeof title.text, "%s to %s", plan->subject->probe, target);
    else
        snprintf(title.text, sizeof title.text, "%s over %zu pair%s", plan->subject->probe, pairs,
                 pairs == 1 ? "" : "s");
    text_make_printable(title.text);
    return title;
}
