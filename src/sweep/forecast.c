#include "sweep/forecast.h"

#include "record/record.h"
#include "server/allowance.h"

#include <stdio.h>
#include <string.h>

/* One point, on one path. */
struct trial {
    const struct job *job;
    struct demand demand;
    json_t *record; /* the job's, for its options */
    const json_t *hosts;
};

struct phrase duration_phrase(double seconds)
{
    struct phrase phrase;
    if (seconds < 100)
        snprintf(phrase.text, sizeof phrase.text, "%.0f s", ceil(seconds));
    else if (seconds < 6000)
        snprintf(phrase.text, sizeof phrase.text, "%.0f min", seconds / 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.1f h", seconds / 3600);
    return phrase;
}

bool hosts_use_ipv6(const json_t *hosts)
{
    json_each (i, host, hosts)
        if (record_text_is(host, KEY_FAMILY, "ipv6"))
            return true;
    return false;
}

static bool is_admitted(const struct trial *trial, struct failure *failure)
{
    const json_t *limits = record_get(trial->hosts, KEY_TARGET_HOST_LIMITS);
    const struct test_limits known = {
        .time = nanos_from_seconds(fmin(record_number(limits, KEY_TIME_S), 1e9)),
        .streams = (int64_t)fmin(record_number(limits, METRIC_STREAMS), 1e9),
        .udp_bps = fmax(record_number(limits, KEY_UDP_BPS), 0),
        .hourly_bytes = (int64_t)fmax(record_number(limits, KEY_HOURLY_BYTES), 0),
    };
    return limits_admit(&known, &trial->demand, failure);
}

static const json_t *end_of(const struct trial *trial, bool is_source)
{
    return record_get(trial->hosts, is_source ? KEY_SOURCE_HOST : KEY_TARGET_HOST);
}

static const char *name_of(const struct trial *trial, bool is_source)
{
    return record_text_or(trial->hosts, is_source ? KEY_SOURCE : KEY_TARGET, "a host");
}

PRINTF_LIKE(2) static void warn(struct forecast *forecast, const char *format, ...)
{
    char line[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (!forecast->warnings.data || !strstr(forecast->warnings.data, line))
        text_add(&forecast->warnings, "%s\n", line);
}

static bool check_buffer(struct forecast *forecast, const struct trial *trial, bool is_source,
                         bool sends)
{
    double cap =
        record_number(end_of(trial, is_source), sends ? KEY_WMEM_MAX_BYTES : KEY_RMEM_MAX_BYTES);
    if (!(record_number(trial->record, KEY_OPTIONS_WINDOW_BYTES) > cap))
        return false;
    warn(forecast, "%s grants no window above %s: raise net.core.%cmem_max there.",
         name_of(trial, is_source), size_phrase(cap).text, sends ? 'w' : 'r');
    return true;
}

/* Root may load and use any congestion control, so this is no reason to refuse. */
static void check_congestion_control(struct forecast *forecast, const struct trial *trial,
                                     bool is_source)
{
    const char *cc_name = record_text(trial->record, KEY_OPTIONS_CONGESTION);
    const char *allowed = record_text(end_of(trial, is_source), KEY_CONGESTION_ALLOWED);
    if (cc_name && allowed && !has_word(allowed, cc_name))
        warn(forecast,
             "On %s, %s is not in net.ipv4.tcp_allowed_congestion_control: only root can "
             "use it, if the kernel has it.",
             name_of(trial, is_source), cc_name);
}

static void check_mtu(struct forecast *forecast, const struct trial *trial, const char *value)
{
    double mtu = 0;
    for (int is_source = 0; value && parse_count(value, &mtu) && is_source < 2; is_source++) {
        double own = record_number(end_of(trial, is_source), KEY_INTERFACE_MTU);
        if (mtu > own)
            warn(forecast,
                 "The interface of %s has an MTU of %.0f, so mtu=%s cannot take effect "
                 "unless --before-cell raises it.",
                 name_of(trial, is_source), own, value);
    }
}

/* The least of what the interfaces, the offered rate and the windows allow. */
static double most_rate(const struct trial *trial)
{
    double streams = fmax((double)trial->demand.streams, 1);
    double offered = record_number(trial->record, KEY_OPTIONS_RATE_BPS) * streams;
    double by_window =
        8 * 2 * record_number(trial->record, KEY_OPTIONS_WINDOW_BYTES) * streams /
        record_number(trial->hosts, METRIC_IDLE_RTT_MIN_S); /* Linux doubles a window */
    double rate = fmin(by_window, offered > 0 ? offered : INFINITY);
    for (int is_source = 0; is_source < 2; is_source++)
        rate = fmin(rate, record_number(end_of(trial, is_source), KEY_INTERFACE_SPEED_BPS));
    return rate;
}

/* Returns the seconds that one cell takes. */
static double add_load(struct forecast *forecast, const struct trial *trial, double cells)
{
    double rtt = fmax(record_number(trial->hosts, METRIC_IDLE_RTT_MIN_S), 0);
    double rate = most_rate(trial);
    double bytes = record_number(trial->record, KEY_OPTIONS_BYTES);
    double seconds = nanos_to_seconds(trial->demand.duration);
    if (bytes > 0)
        seconds = 8 * bytes / rate + 10 * rtt;
    else if (seconds == 0 || trial->demand.streams == 0)
        seconds = 1 + 20 * rtt; /* a quick test, or a probe that ends by itself */
    double ways = job_settings(trial->job)->bidir ? 2 : 1;
    forecast->loaded_s += cells * ways * seconds;
    forecast->most_bytes += cells * ways * (bytes > 0 ? bytes : rate / 8 * seconds);
    return seconds + 0.1 + 6 * rtt; /* connecting, and the idle RTT */
}

static bool check_ways(struct forecast *forecast, const struct trial *trial)
{
    bool is_clamped = false;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (!settings_measure(job_settings(trial->job), direction))
            continue;
        is_clamped |= check_buffer(forecast, trial, direction == FORWARD, true);
        is_clamped |= check_buffer(forecast, trial, direction != FORWARD, false);
        check_congestion_control(forecast, trial, direction == FORWARD);
    }
    return is_clamped;
}

static void add_point(struct forecast *forecast, const struct results *results, size_t point,
                      const struct job *job, const json_t *hosts, struct failure *failure)
{
    const struct grid *grid = &results->plan->grid;
    size_t cells = results->plan->repeat - results->summaries[point].measured;
    struct trial trial = {job, job->engine->demand(job_options(job), job_settings(job)),
                          .record = job_record(job)};
    double longest = 0;
    bool is_clamped = false;
    for (size_t i = 0; i < MAX(json_array_size(hosts), 1); i++) {
        trial.hosts = json_array_get(hosts, i);
        struct failure refusal = {0};
        if (!is_admitted(&trial, &refusal))
            failure_set(failure, refusal.cause, "at %.120s: %s",
                        grid_label(grid, point, NULL, NULL).text, refusal.message);
        is_clamped |= check_ways(forecast, &trial);
        check_mtu(forecast, &trial, grid_value(grid, point, grid_axis(grid, "mtu")));
        longest = fmax(longest, add_load(forecast, &trial, (double)cells));
    }
    forecast->cells += cells;
    forecast->clamped += is_clamped ? cells : 0;
    forecast->seconds += (double)cells * longest;
    json_decref(trial.record);
}

bool forecast_sweep(struct forecast *forecast, const struct results *results, const json_t *hosts,
                    double rest_s, struct failure *failure)
{
    for (size_t point = 0; point < results->points && !has_failed(failure); point++) {
        if (results->summaries[point].measured == results->plan->repeat)
            continue;
        struct job job;
        if (plan_point_job(results->plan, point, hosts_use_ipv6(hosts), &job, failure))
            add_point(forecast, results, point, &job, hosts, failure);
        job_free(&job);
    }
    forecast->seconds += (double)forecast->cells * rest_s;
    return !has_failed(failure);
}

void describe_forecast(struct text *text, const struct forecast *forecast,
                       const struct results *results)
{
    const struct plan *plan = results->plan;
    text_add(text, "Sweep of %s\n", plan_title(plan).text);
    for (size_t i = 0; i < plan->grid.count; i++) {
        const struct grid_axis *axis = &plan->grid.axes[i];
        text_add(text, "  %-12s", axis->name);
        for (size_t k = 0; k < axis->count; k++)
            text_add(text, " %s", axis->values[k]);
        text_add(text, "%s\n", plan_is_users_own(plan, axis->name) ? " (for --before-cell)" : "");
    }
    text_add(text, "  %-12s %zu", "cells", forecast->cells);
    if (forecast->cells < plan_cells(plan))
        text_add(text, " left of %zu", plan_cells(plan));
    text_add(text, "\n  %-12s about %s\n", "time", duration_phrase(forecast->seconds).text);
    if (plan->subject->knob) {
        text_add(text, "  %-12s about %s for each 100 Mbit/s that flows", "traffic",
                 size_phrase(forecast->loaded_s * 100e6 / 8).text);
        if (isfinite(forecast->most_bytes))
            text_add(text, "; the settings allow up to %s", size_phrase(forecast->most_bytes).text);
        text_add(text, "\n");
    }
    if (forecast->clamped)
        text_add(text, "  %-12s %zu of the cells\n", "clamped", forecast->clamped);
    text_add(text, "%s", forecast->warnings.data ? forecast->warnings.data : "");
}
