#include "history/analysis/forecast.h"
#include "history/analysis/daily.h"
#include "history/commands/study.h"

struct forecast_options {
    struct csv_options csv;
    const char *format, *metric;
    int64_t hours;
};

static const struct sonde_option rows[] = {
    {FORMAT_ROW(struct forecast_options)},
    {METRIC_ROW(struct forecast_options)},
    {"hours", .type = OPTION_COUNT, .offset = offsetof(struct forecast_options, hours), .min = 1,
     .max = FORECAST_MAX_HOURS, .fallback = "12", .help = "how far past the last sample"},
    CSV_ROWS,
};
static const struct option_table table = OPTION_TABLE(rows, struct forecast_options);

static void add_forecast(json_t *line, const struct forecast *forecast)
{
    record_set_text(line, KEY_METHOD, forecast_method_name(forecast->method));
    for (size_t i = 0; i < forecast->count; i++) {
        json_t *hour = json_append_at(line, "hours");
        record_set_time(hour, KEY_TIME, forecast->hours[i].time);
        record_set(hour, METRIC_VALUE, forecast->hours[i].value);
        json_put_number(hour, "low", forecast->hours[i].low);
        json_put_number(hour, "high", forecast->hours[i].high);
    }
    json_t *test = json_object_at(line, "back_test");
    json_put_count(test, "forecasts", (int64_t)forecast->tested_hours);
    record_set(test, KEY_ERROR, forecast->error);
    json_put_number(test, "coverage_ratio", forecast->coverage);
    for (enum forecast_method method = 0; method < FORECAST_METHODS; method++)
        json_put_number(json_object_at(test, "errors"), forecast_method_name(method),
                        forecast->method_errors[method]);
}

static void add_daily(json_t *line, const struct daily *daily)
{
    json_put_number(line, "daily.amplitude", daily->amplitude);
    json_put_number(line, "daily.phase_rad", daily->phase);
    json_put_number(line, "daily.mean", daily->mean);
    json_put_number(line, "daily.peak_hour", daily->peak_hour);
    json_put_number(line, "daily.sine_ratio", daily->sine_share);
    json_put_number(line, "daily.profile_ratio", daily->profile_share);
}

static void print_forecast(const struct forecast *forecast, enum quantity quantity)
{
    printf("  by %s, with a %.0f%% interval\n", forecast_method_name(forecast->method),
           100 * FORECAST_COVERAGE);
    for (size_t i = 0; i < forecast->count; i++)
        printf("  %s UTC  %12s  (%s to %s)\n", minute_phrase(forecast->hours[i].time).text,
               quantity_phrase(quantity, forecast->hours[i].value).text,
               quantity_phrase(quantity, forecast->hours[i].low).text,
               quantity_phrase(quantity, forecast->hours[i].high).text);
    if (!forecast->tested_hours) {
        puts("  too little history for a back-test");
        return;
    }
    printf("  mean error in %zu past forecasts: %s; %s fell in the interval\n",
           forecast->tested_hours, quantity_phrase(quantity, forecast->error).text,
           percent_phrase(forecast->coverage).text);
    for (enum forecast_method method = 0; method < FORECAST_METHODS; method++)
        printf("    %-15s %s\n", forecast_method_name(method),
               quantity_phrase(quantity, forecast->method_errors[method]).text);
}

static void print_daily(const struct daily *daily, enum quantity quantity)
{
    if (isnan(daily->amplitude))
        return;
    printf("  daily cycle: %s +- %s, highest at %02d:%02d UTC\n",
           quantity_phrase(quantity, daily->mean).text,
           quantity_phrase(quantity, daily->amplitude).text, (int)daily->peak_hour,
           (int)(daily->peak_hour * 60) % 60);
    printf("  that sine explains %.0f%% of the variance, and the hour of the day %.0f%%\n",
           100 * daily->sine_share, 100 * daily->profile_share);
}

/* In an archive, a young series keeps no other from its forecast. */
static void forecast_series(struct invocation *call, const struct study *study)
{
    const struct forecast_options *options = call->options;
    struct forecast forecast;
    struct daily daily;
    struct failure failure = {0};
    if (!daily_find(&study->samples, &daily))
        failure_set_errno(&failure, "cannot forecast");
    bool is_made = forecast_make(&study->samples, (size_t)options->hours, &forecast, &failure);
    if (has_failed(&failure) && (!study->series || failure.cause != CAUSE_INPUT)) {
        call->failure = failure;
    } else if (is_jsonl(options->format)) {
        json_t *line = study_identity(study);
        if (is_made)
            add_forecast(line, &forecast);
        else
            record_set_text(line, KEY_ERROR_MESSAGE, failure.message);
        add_daily(line, &daily);
        print_json_line(line);
    } else {
        study_print_title(study);
        if (is_made)
            print_forecast(&forecast, study->quantity);
        else
            printf("  %s\n", failure.message);
        print_daily(&daily, study->quantity);
    }
}

static void run(struct invocation *call)
{
    const struct forecast_options *options = call->options;
    study_each(call, options->metric, forecast_series);
}

const struct command command_forecast = {"forecast",
                                         "ARCHIVE|FILE",
                                         "forecast the next hours, and say how diurnal a series is",
                                         1,
                                         1,
                                         &table,
                                         .selects = true,
                                         .run = run};
