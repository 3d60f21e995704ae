/* Two passes over the rows: one to learn how the columns are written, one to read them. */
#include "history/csv/csv.h"

#include "base/text.h"
#include "cli/console.h"
#include "history/csv/layout.h"
#include "history/csv/survey.h"
#include "history/phrases.h"
#include "input/json_stream.h"
#include "record/record.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FILTERS = 24 };

/* One that the user did not give takes the first row's text, and refuses any other. */
struct filter {
    size_t column;
    struct cell text;
    bool is_given, is_set;
};

struct reading {
    const struct csv_options *options;
    struct failure *failure;
    struct csv_series *series;
    struct csv_layout layout;
    struct filter filters[MOST_FILTERS];
    size_t filter_count;
    /* As in Sonde's own CSV. */
    const struct metric *metric;
    size_t bound_column, limit_column, status_column, error_column;

    struct date_survey dates;
    struct mark_survey marks;
    size_t row_count;
    bool numbers_follow; /* the values, in the next column */
    struct cell units;   /* what stands under the header in the column of values */
    size_t other_header; /* the line of one since the last row of data, or 0 */

    enum date_order order;
    char mark;
    struct unit unit; /* of cells that name none */
    size_t valued;
};

static bool has_digit(const char *text)
{
    return strpbrk(text, "0123456789");
}

static bool refuse(struct reading *reading, const struct row *row, const char *text,
                   const char *why)
{
    return failure_set(reading->failure, CAUSE_INPUT, "line %zu: '%s' %s", row->line, text, why);
}

static bool set_filters(struct reading *reading)
{
    static const char *const identities[] = {"source",    "target", "host",   "probe",
                                             "direction", "family", "options"};
    const struct option_list *where = &reading->options->where;
    if (where->count + COUNT_OF(identities) > MOST_FILTERS)
        return failure_set(reading->failure, CAUSE_USAGE, "--where was given too often");
    for (size_t i = 0; i < where->count; i++) {
        struct cell name;
        text_copy_printable(name.text, sizeof name.text, where->items[i]);
        name.text[strcspn(name.text, "=")] = '\0';
        struct filter *filter = &reading->filters[reading->filter_count++];
        *filter = (struct filter){csv_layout_column(&reading->layout, name.text), {""}, true, true};
        text_copy_printable(filter->text.text, CELL_BYTES, strchr(where->items[i], '=') + 1);
        if (filter->column == NO_COLUMN)
            return failure_set(reading->failure, CAUSE_INPUT, "--where: there is no column '%s'",
                               name.text);
    }
    for (size_t i = 0; i < COUNT_OF(identities); i++) {
        size_t column = csv_layout_column(&reading->layout, identities[i]);
        if (column != NO_COLUMN)
            reading->filters[reading->filter_count++] = (struct filter){.column = column};
    }
    return true;
}

static bool passes_filters(struct reading *reading, const struct row *row)
{
    for (size_t i = 0; i < reading->filter_count; i++) {
        struct filter *filter = &reading->filters[i];
        struct cell cell = row_cell(row, filter->column);
        if (!filter->is_given && !*cell.text)
            continue;
        if (!filter->is_set)
            *filter = (struct filter){filter->column, cell, .is_set = true};
        if (strcasecmp(cell.text, filter->text.text) == 0)
            continue;
        return !filter->is_given &&
               failure_set(reading->failure, CAUSE_INPUT,
                           "line %zu: the file holds several series; pick one, as with --where "
                           "'%s=%s'",
                           row->line, row_cell(&reading->layout.header, filter->column).text,
                           cell.text);
    }
    return true;
}

static struct cell time_cell(const struct csv_layout *layout, const struct row *row)
{
    struct cell cell = row_cell(row, layout->time);
    size_t length = strlen(cell.text);
    if (layout->clock == NO_COLUMN || length == 0 || length >= CELL_BYTES / 2)
        return cell;
    struct written_time day;
    if (!layout->time_format && serial_day_parse(cell.text, &day)) {
        if (day.has_clock)
            return cell;
        length = strftime(cell.text, CELL_BYTES, "%F",
                          gmtime_r(&(time_t){day.shown / SECOND}, &(struct tm){0}));
    }
    struct cell clock = row_cell(row, layout->clock);
    bool is_hour = *clock.text && strlen(clock.text) <= 2 &&
                   strcasecmp(row_cell(&layout->header, layout->clock).text, "hour") == 0;
    snprintf(cell.text + length, CELL_BYTES - length, " %.56s%s", clock.text, is_hour ? ":00" : "");
    return cell;
}

/* Comments, units, totals, notes and a repeated header. */
static bool is_aside(const struct reading *reading, const struct row *row, const char *time)
{
    const struct csv_layout *layout = &reading->layout;
    if (*row_cell(row, 0).text == '#' || !has_digit(time))
        return true;
    bool is_prose = row->count == 1 && !csv_layout_has_time(layout, row);
    return is_prose || strcmp(time, row_cell(&layout->header, layout->time).text) == 0;
}

static bool survey_row(struct reading *reading, const struct row *row, const struct cell *time)
{
    if (!reading->options->time_format)
        date_survey_add(&reading->dates, &(struct example){*time, row->line});
    mark_survey_add(&reading->marks, row, reading->layout.value);
    struct cell next = row_cell(row, reading->layout.value + 1);
    reading->numbers_follow |= number_parse(next.text, '.', &(double){0}, &(struct unit){0});
    return true;
}

/* The hour that comes twice when summer time ends: the rows go on in the order that they had. */
static nanos choose_repeated(const struct samples *above, nanos first)
{
    nanos second = local_time_repeated(first);
    if (second == first || above->count == 0)
        return first;
    nanos previous = above->times[above->count - 1];
    nanos step = above->count > 1 ? previous - above->times[above->count - 2] : second - previous;
    /* Unless rows share their times, the same reading again is the other hour's. */
    if (step < 0 || above->times[0] > previous)
        return second < previous + (step == 0) ? second : first;
    return first > previous - (step == 0) ? first : second;
}

/* The zone's cell is read as the end of a time, in whatever form that can take. */
static bool add_zone(struct reading *reading, const struct row *row, struct written_time *time)
{
    struct cell zone = row_cell(row, reading->layout.zone);
    if (!*zone.text || time->has_offset)
        return true;
    char text[2 * CELL_BYTES];
    snprintf(text, sizeof text, "2000-01-01 00:00 %s", zone.text);
    struct written_time there;
    if (!written_time_parse(text, YEAR_FIRST, &there) || !there.has_offset)
        return reading->options->zone ||
               refuse(reading, row, zone.text,
                      "is a zone but no offset from UTC; give it like --zone Asia/Tokyo");
    time->has_offset = true;
    time->offset_s = there.offset_s;
    return true;
}

static bool read_time(struct reading *reading, const struct row *row, const char *text,
                      nanos *instant)
{
    struct written_time time;
    bool is_local = reading->options->zone;
    const char *format = reading->layout.time_format;
    if (format && !written_time_parse_as(text, format, &time))
        return refuse(reading, row, text, "is not a date in the form of --time-format");
    bool is_written =
        format || written_time_parse(text, reading->order, &time) || serial_day_parse(text, &time);
    if (time.is_no_day)
        return refuse(reading, row, text, "is not a date: its month has no such day");
    if (is_written && !add_zone(reading, row, &time))
        return false;
    if (is_written && time.has_zone_name && !time.has_offset && !is_local)
        return refuse(reading, row, text, "abbreviates its zone; give one like --zone Asia/Tokyo");
    if (is_written && (*instant = written_time_instant(&time, is_local)) >= 0) {
        if (is_local && !time.has_offset)
            *instant = choose_repeated(&reading->series->samples, *instant);
        return true;
    }
    if (strstr(text, "E+") && strlen(text) < 14)
        return refuse(reading, row, text, "is a time that a spreadsheet has rounded off");
    return epoch_parse(text, instant) ||
           refuse(reading, row, text, "is not a date or a time; --time-format takes other forms");
}

static bool read_value(struct reading *reading, const struct row *row, double *value)
{
    struct cell cell = row_cell(row, reading->layout.value);
    struct unit unit;
    *value = NAN;
    if (!has_digit(cell.text) || *cell.text == '#')
        return true;
    if (!number_parse(cell.text, reading->mark, value, &unit))
        return refuse(reading, row, cell.text, "is not a number");
    if (*value <= 0)
        return true;
    if (unit.quantity == QUANTITY_NUMBER)
        unit = reading->unit;
    struct csv_series *series = reading->series;
    if (reading->valued++ > 0 && unit.quantity != series->quantity)
        return refuse(reading, row, cell.text,
                      "differs in its unit from the rows above; --unit gives that of bare numbers");
    series->quantity = unit.quantity;
    *value *= unit.factor;
    return isfinite(*value) || refuse(reading, row, cell.text, "is too large");
}

static bool is_lower_bound(const struct reading *reading, const struct row *row)
{
    struct cell bound = row_cell(row, reading->bound_column);
    struct cell limit = row_cell(row, reading->limit_column);
    if (strcasecmp(bound.text, "true") != 0 && strcmp(bound.text, "1") != 0)
        return false;
    json_t *figures = json_object();
    record_set_flag(figures, METRIC_LOWER_BOUND, true);
    record_set_text(figures, METRIC_LIMITED_BY, *limit.text ? limit.text : NULL);
    bool is_bound = !reading->metric || metric_is_lower_bound(reading->metric, figures);
    json_decref(figures);
    return is_bound;
}

static unsigned flags_of(const struct reading *reading, const struct row *row, double value)
{
    const char *blank = reading->options->blank;
    if (value < 0 || (isnan(value) && blank && strcmp(blank, "lost") == 0) ||
        (isnan(value) && strcasecmp(row_cell(row, reading->status_column).text, "error") == 0 &&
         cause_status(cause_from_code(row_cell(row, reading->error_column).text)) ==
             SONDE_UNREACHABLE))
        return SAMPLE_FAILED | SAMPLE_UNREACHABLE;
    bool is_rate = value > 0 && reading->series->quantity == QUANTITY_RATE;
    return is_rate && is_lower_bound(reading, row) ? SAMPLE_LOWER_BOUND : 0;
}

static bool read_row(struct reading *reading, const struct row *row, const struct cell *time)
{
    if (csv_layout_is_overfull(&reading->layout, row))
        return failure_set(reading->failure, CAUSE_INPUT,
                           "line %zu has more cells than the header; a column or a line end is "
                           "missing, or a number with a comma needs quotes",
                           row->line);
    nanos instant = 0;
    double value = NAN;
    if (!read_time(reading, row, time->text, &instant) || !read_value(reading, row, &value))
        return false;
    struct csv_series *series = reading->series;
    /* Had the missing cell stood before it, this value would be the next column's. */
    bool may_be_shifted =
        reading->numbers_follow && row->width < reading->layout.header.count && !isnan(value);
    if (may_be_shifted && series->short_rows++ == 0)
        series->first_short_line = row->line;
    series->rows[series->samples.count] = reading->row_count;
    return samples_append(&series->samples, instant, value < 0 ? NAN : value,
                          flags_of(reading, row, value)) ||
           failure_set_errno(reading->failure, "cannot hold it");
}

/* Where files were joined, the same header may come again, with the same row of units under it. */
static void note_aside(struct reading *reading, const struct row *row)
{
    const struct csv_layout *layout = &reading->layout;
    struct cell value = row_cell(row, layout->value);
    enum heading heading = csv_layout_heading(layout, row);
    for (size_t i = 0; heading == HEADING_SAME && i < reading->filter_count; i++)
        if (strcasecmp(row_cell(row, reading->filters[i].column).text,
                       row_cell(&layout->header, reading->filters[i].column).text) != 0)
            heading = HEADING_OTHER;
    bool is_units = !csv_layout_names_time(layout, row);
    if (heading == HEADING_SAME)
        reading->other_header = 0;
    else if (heading == HEADING_OTHER && is_units && reading->row_count == 0)
        reading->units = value;
    else if (heading == HEADING_OTHER &&
             !(is_units && strcmp(value.text, reading->units.text) == 0))
        reading->other_header = row->line;
    else if (heading == HEADING_NONE && has_digit(value.text) && reading->series->skipped++ == 0)
        reading->series->first_skipped_line = row->line;
}

/* Two stray quotes make one good cell of the rows between them. */
static bool hides_rows(const struct csv_layout *layout, const struct row *row)
{
    struct row inner;
    if (row->has_open_quote || !row->more)
        return row->has_open_quote && *row_cell(row, 0).text != '#';
    return row_next(&(struct row_reader){row->more, 0, layout->data.delimiter}, &inner) &&
           csv_layout_has_time(layout, &inner);
}

static bool each_row(struct reading *reading,
                     bool (*visit)(struct reading *, const struct row *, const struct cell *time))
{
    const struct csv_layout *layout = &reading->layout;
    struct row_reader reader = {layout->text, 0, layout->data.delimiter};
    struct row row;
    size_t least_width = ROW_CELLS;
    reading->row_count = reading->series->skipped = reading->other_header = 0;
    for (const char *line = reader.next; !has_failed(reading->failure) && row_next(&reader, &row);
         line = reader.next) {
        bool is_title = reader.next <= layout->data.next;
        if ((is_title || row.width == 1) && csv_layout_could_be_data(layout, line))
            return failure_set(reading->failure, CAUSE_INPUT,
                               "line %zu is a row above the header, or with another delimiter; "
                               "split the file, or if it is a note, start it with #",
                               row.line);
        if (is_title)
            continue;
        struct cell time = time_cell(layout, &row);
        if (hides_rows(layout, &row))
            return failure_set(reading->failure, CAUSE_INPUT,
                               "line %zu: a quote is never closed in its row", row.line);
        if (is_aside(reading, &row, time.text)) {
            note_aside(reading, &row);
            continue;
        }
        if (reading->other_header)
            return failure_set(reading->failure, CAUSE_INPUT,
                               "line %zu is a header with other columns or units; split the file "
                               "there, or if it is a note, start it with #",
                               reading->other_header);
        if (reader.next[-1] != '\n' && row.width == layout->value + 1 && row.width < least_width &&
            reading->row_count > 0)
            return failure_set(reading->failure, CAUSE_INPUT,
                               "line %zu is cut off: it has no end, and too few cells", row.line);
        least_width = MIN(least_width, row.width);
        if (passes_filters(reading, &row))
            visit(reading, &row, &time);
        reading->row_count++;
    }
    return !has_failed(reading->failure);
}

static bool settle(struct reading *reading)
{
    const struct csv_options *options = reading->options;
    struct csv_series *series = reading->series;
    series->name = row_cell(&reading->layout.header, reading->layout.value);
    if (!*series->name.text)
        snprintf(series->name.text, CELL_BYTES, "column %zu", reading->layout.value + 1);
    text_make_printable(series->name.text);
    if (!options->unit || !unit_parse(options->unit, &reading->unit))
        reading->unit = unit_in_name(series->name.text);
    series->quantity = reading->unit.quantity;
    if (options->zone && setenv("TZ", options->zone, 1) == 0)
        tzset();
    reading->order = !options->dates          ? DATE_ORDERS
                     : *options->dates == 'd' ? DAY_FIRST
                     : *options->dates == 'm' ? MONTH_FIRST
                                              : YEAR_FIRST;
    if (!date_survey_settle(&reading->dates, &reading->order, reading->failure))
        return false;
    reading->mark = options->decimal && *options->decimal == 'c' ? ',' : '.';
    return options->decimal || mark_survey_settle(&reading->marks, reading->layout.data.delimiter,
                                                  &reading->mark, reading->failure);
}

struct placed_sample {
    nanos time;
    size_t row;
    double value;
    uint8_t flags;
};

static int by_time_then_row(const void *first, const void *second)
{
    const struct placed_sample *one = first;
    const struct placed_sample *other = second;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return (one->row > other->row) - (one->row < other->row);
}

static bool sort_by_time(struct csv_series *series, struct failure *failure)
{
    struct samples *samples = &series->samples;
    struct placed_sample *all = calloc(samples->count + 1, sizeof *all);
    if (!all)
        return failure_set_errno(failure, "cannot hold it");
    for (size_t i = 0; i < samples->count; i++)
        all[i] = (struct placed_sample){samples->times[i], series->rows[i], samples->values[i],
                                        samples->flags[i]};
    qsort(all, samples->count, sizeof *all, by_time_then_row);
    for (size_t i = 0; i < samples->count; i++) {
        samples->times[i] = all[i].time;
        series->rows[i] = all[i].row;
        samples->values[i] = all[i].value;
        samples->flags[i] = all[i].flags;
    }
    free(all);
    return true;
}

/* Fewer blank rows than an alarm needs would change nothing. */
static struct span longest_blank(const struct samples *samples)
{
    enum { NOTABLE_ROWS = 6 };
    struct span longest = {0};
    for (size_t i = 0, run = 0; i < samples->count; i++) {
        run = isnan(samples->values[i]) && !samples->flags[i] ? run + 1 : 0;
        nanos until = samples->times[MIN(i + 1, samples->count - 1)];
        if (run >= NOTABLE_ROWS &&
            until - samples->times[i + 1 - run] > longest.until - longest.since)
            longest = (struct span){samples->times[i + 1 - run], until};
    }
    return longest;
}

static void find_own_columns(struct reading *reading)
{
    const struct csv_layout *layout = &reading->layout;
    const struct metric *metric = metric_find(row_cell(&layout->header, layout->value).text);
    unsigned of_capacity = TRAIT_CAPACITY_BOUND | TRAIT_AVAILABLE_BOUND;
    size_t capacity_bound = csv_layout_column(layout, key_path(METRIC_CAPACITY_LOWER_BOUND));
    reading->metric =
        metric && metric->traits & (of_capacity | TRAIT_THROUGHPUT_BOUND) ? metric : NULL;
    reading->bound_column = metric && metric->traits & of_capacity && capacity_bound != NO_COLUMN
                                ? capacity_bound
                                : csv_layout_column(layout, key_path(METRIC_LOWER_BOUND));
    reading->limit_column = csv_layout_column(layout, key_path(METRIC_LIMITED_BY));
    reading->status_column = csv_layout_column(layout, key_path(KEY_STATUS));
    reading->error_column = csv_layout_column(layout, key_path(KEY_ERROR_CODE));
}

static bool read_series(struct reading *reading, const char *text)
{
    struct csv_series *series = reading->series;
    if (!csv_layout_find(text, reading->options, &reading->layout, reading->failure) ||
        !set_filters(reading) || !each_row(reading, survey_row) || !settle(reading))
        return false;
    find_own_columns(reading);
    series->rows = calloc(reading->row_count + 1, sizeof *series->rows);
    if (!series->rows)
        return failure_set_errno(reading->failure, "cannot hold it");
    if (!each_row(reading, read_row))
        return false;
    for (size_t i = 0; i < series->samples.count; i++)
        if (!isnan(series->samples.values[i]) || series->samples.flags[i])
            return sort_by_time(series, reading->failure);
    return failure_set(reading->failure, CAUSE_INPUT, "'%s' holds no numbers%s", series->name.text,
                       reading->options->where.count ? " in the rows that --where picks" : "");
}

char *csv_read_text(struct source *source)
{
    struct failure *failure = &source->failure;
    if (starts_as_json(source))
        failure_set(failure, CAUSE_INPUT,
                    "%s is JSON, not CSV; `import` reads that without --target", source->name);
    struct text text = {0};
    for (struct line line; !has_failed(failure) && source_line(source, &line);) {
        const char *fault = text_fault(line.text, line.length);
        text_add_bytes(&text, line.text, line.length);
        text_add_bytes(&text, "\n", line.is_ended);
        if (fault)
            failure_set(failure, CAUSE_INPUT, "%s: line %zu %s", source->name, line.number, fault);
        if (text.failed || text.length > CSV_FILE_BYTES)
            failure_set(failure, CAUSE_INPUT, "%s is larger than %s; split it", source->name,
                        text.failed ? "the memory that is left" : "1 GB");
    }
    if (text.length == 0)
        failure_set(failure, CAUSE_INPUT, "%s is empty", source->name);
    if (!has_failed(failure))
        return text.data;
    free(text.data);
    return NULL;
}

bool csv_series_parse(const char *text, const char *name, const struct csv_options *options,
                      struct csv_series *series, struct failure *failure)
{
    *series = (struct csv_series){0};
    struct failure own = {0};
    if (read_series(&(struct reading){.options = options, .failure = &own, .series = series},
                    text) &&
        !options->blank)
        series->blank = longest_blank(&series->samples);
    text_make_printable(own.message);
    return !has_failed(&own) || failure_set(failure, own.cause, "%s: %s", name, own.message);
}

void csv_series_free(struct csv_series *series)
{
    samples_release(&series->samples);
    free(series->rows);
    *series = (struct csv_series){0};
}

void csv_report_skipped(const struct csv_series *series, const char *tool, const char *name)
{
    if (series->skipped)
        console_message(tool, "%s: left out %zu row%s without a time, from line %zu", name,
                        series->skipped, series->skipped == 1 ? "" : "s",
                        series->first_skipped_line);
    if (series->short_rows)
        console_message(tool,
                        "%s: %zu row%s had fewer cells than the header, from line %zu; '%s' is "
                        "right there only if the missing cells are the last ones",
                        name, series->short_rows, series->short_rows == 1 ? "" : "s",
                        series->first_short_line, series->name.text);
    double blank_s = nanos_to_seconds(series->blank.until - series->blank.since);
    if (blank_s > 0)
        console_message(tool,
                        "%s: '%s' is blank for %g hours from %s UTC; --blank lost counts "
                        "that as an outage, and --blank gap as nothing",
                        name, series->name.text, round(blank_s / 36) / 100,
                        minute_phrase(series->blank.since).text);
}
