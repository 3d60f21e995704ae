/* A time series in CSV, from the file's bytes to its samples. The last byte picks the options. */
#include "fuzz.h"
#include "well_formed.h"

#include "history/csv/csv.h"

#include <stdlib.h>
#include <string.h>

#define YEAR_2200 (INT64_C(7258118400) * SECOND)
#define DAY (86400 * SECOND)

static struct csv_options options_for(uint8_t last)
{
    static char *conditions[] = {"direction=forward"};
    static const struct csv_options choices[] = {
        {.column = "2", .dates = "day-first", .decimal = "comma"},
        {.column = "rtt", .time_column = "time", .unit = "ms", .zone = "UTC"},
        {.dates = "month-first", .decimal = "point", .zone = "Europe/Berlin"},
        {.column = "throughput_bps", .where = {conditions, 1}},
    };
    return last < COUNT_OF(choices) ? choices[last] : (struct csv_options){0};
}

static void require_sound(const struct csv_series *series, size_t size)
{
    const struct samples *samples = &series->samples;
    REQUIRE(samples->count > 0 && samples->count + series->skipped <= size);
    for (size_t i = 0; i < samples->count; i++) {
        REQUIRE(samples->times[i] >= -DAY && samples->times[i] <= YEAR_2200 + 2 * DAY);
        REQUIRE(!isinf(samples->values[i]) && series->rows[i] < size);
        REQUIRE(i == 0 || samples->times[i - 1] <= samples->times[i]);
    }
}

/* Windows' line ends change nothing. */
static void read_with_returns(const char *text, const struct csv_options *options,
                              const struct samples *expected)
{
    char *changed = calloc(2, strlen(text) + 1);
    REQUIRE(changed);
    for (char *to = changed; *text; *to++ = *text++)
        if (*text == '\n')
            *to++ = '\r';
    struct csv_series series;
    struct failure failure = {0};
    struct source source;
    FILE *file = fmemopen(changed, strlen(changed), "r");
    source_attach(&source, file, "input", "UTF-8");
    char *read = csv_read_text(&source);
    REQUIRE_OF(failure.message, source_close(&source, &failure) && fclose(file) == 0);
    REQUIRE_OF(failure.message, csv_series_parse(read, "input", options, &series, &failure));
    free(read);
    size_t count = series.samples.count;
    REQUIRE(count == expected->count);
    for (size_t i = 0; i < count; i++) {
        double value = series.samples.values[i];
        REQUIRE(series.samples.times[i] == expected->times[i]);
        REQUIRE(isnan(value) ? isnan(expected->values[i]) : value == expected->values[i]);
    }
    csv_series_free(&series);
    free(changed);
}

static void read_series(const char *text, const struct csv_options *options)
{
    struct csv_series series;
    struct failure failure = {0};
    require_explained(csv_series_parse(text, "input", options, &series, &failure), &failure);
    if (!has_failed(&failure))
        require_sound(&series, strlen(text));
    if (!has_failed(&failure) && !strpbrk(text, "\r\""))
        read_with_returns(text, options, &series.samples);
    csv_series_free(&series);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct csv_options options = options_for(data[size - 1]);
    struct failure failure = {0};
    struct source source;
    source_open(&source, feed_file((struct feed){data, size - 1}), NULL);
    char *text = csv_read_text(&source);
    source_close(&source, &failure);
    require_explained(text, &failure);
    if (text)
        read_series(text, &options);
    free(text);
    return 0;
}
