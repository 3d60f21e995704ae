#include "history/csv/layout.h"

#include "base/debug.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_SEARCHED = 200 };

/* Commas and blanks come last, since they also occur inside numbers and times. */
static const char DELIMITERS[] = "\t;|, ";

/* Its letters and digits in lower case, up to any of `stops`. */
static struct cell bare_name(const char *name, const char *stops)
{
    struct cell bare = {""};
    for (size_t length = 0; *name && !strchr(stops, *name) && length < CELL_BYTES - 1; name++)
        if (isalnum((unsigned char)*name) || (unsigned char)*name > 127)
            bare.text[length++] = (char)tolower((unsigned char)*name);
    return bare;
}

static size_t column_named(const struct row *header, const char *name)
{
    static const char *const stops[] = {"", "(["};
    struct cell wanted = bare_name(name, "");
    for (size_t pass = 0; *wanted.text && pass < COUNT_OF(stops); pass++)
        for (size_t i = 0; i < header->count; i++)
            if (strcmp(bare_name(row_cell(header, i).text, stops[pass]).text, wanted.text) == 0)
                return i;
    return NO_COLUMN;
}

size_t csv_layout_column(const struct csv_layout *layout, const char *name)
{
    size_t column = column_named(&layout->header, name);
    double number = 0;
    if (column == NO_COLUMN && parse_count(name, &number) && number >= 1 && number <= ROW_CELLS)
        return (size_t)number - 1;
    return column;
}

static bool names_a_time(const char *name)
{
    static const char *const words[] = {"time", "date", "epoch", "stamp", "datum", "zeit", "when"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return strcasecmp(name, "ts") == 0;
}

static bool names_an_end(const char *name)
{
    return strcasestr(name, "stop") || strcasestr(name, "end") || strcasestr(name, "finish");
}

bool csv_layout_is_date(const struct csv_layout *layout, const char *text,
                        struct written_time *time)
{
    if (layout->time_format)
        return written_time_parse_as(text, layout->time_format, time);
    for (enum date_order order = 0; order < DATE_ORDERS; order++)
        if (written_time_parse(text, order, time) || time->is_no_day)
            return true;
    return false;
}

/* 0 for no time. A rate can pass for an epoch time, so names and written dates count for more. */
static int likeness_to_time(const struct csv_layout *layout, const char *text, const char *name)
{
    struct written_time time;
    nanos instant = 0;
    bool is_named = names_a_time(name);
    if (csv_layout_is_date(layout, text, &time))
        return is_named ? 4 : 2;
    if (epoch_parse(text, &instant))
        return is_named ? 3 : 1;
    return is_named && serial_day_parse(text, &time);
}

static size_t time_column(const struct csv_layout *layout, const struct row *row)
{
    const struct row *header = &layout->header;
    size_t column = NO_COLUMN;
    int best = 0;
    for (size_t i = 0; row->count >= 2 && i < row->count; i++) {
        int likeness = likeness_to_time(layout, row_cell(row, i).text, row_cell(header, i).text);
        /* Of a test's two times, its start. */
        likeness = 2 * likeness - (likeness && names_an_end(row_cell(header, i).text));
        if (likeness > best) {
            best = likeness;
            column = i;
        }
    }
    return column;
}

static bool is_number(const char *text)
{
    return number_parse(text, '.', &(double){0}, &(struct unit){0});
}

/* How good a header the row would make; 0 for none. */
static size_t header_merit(const struct csv_layout *layout, const struct row *row,
                           const char *column)
{
    size_t names = 0;
    size_t numbers = 0;
    for (size_t i = 0; i < row->count; i++) {
        struct cell cell = row_cell(row, i);
        if (likeness_to_time(layout, cell.text, ""))
            return 0;
        numbers += is_number(cell.text);
        names += *cell.text != '\0';
    }
    if (names < 2 || 2 * numbers > names)
        return 0;
    bool has_column = column && column_named(row, column) != NO_COLUMN;
    return names + (has_column ? ROW_CELLS : 0);
}

bool csv_layout_names_time(const struct csv_layout *layout, const struct row *row)
{
    return column_named(row, row_cell(&layout->header, layout->time).text) != NO_COLUMN;
}

enum heading csv_layout_heading(const struct csv_layout *layout, const struct row *row)
{
    const size_t columns[] = {layout->time, layout->clock, layout->value};
    bool is_same = true;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        is_same &= strcasecmp(row_cell(row, columns[i]).text,
                              row_cell(&layout->header, columns[i]).text) == 0;
    if (is_same)
        return HEADING_SAME;
    struct cell value = row_cell(row, layout->value);
    bool is_comment = *row_cell(row, 0).text == '#';
    bool is_name = *value.text && !is_number(value.text);
    bool is_filled = !is_comment && *row_cell(row, layout->time).text && is_name;
    bool is_like_header =
        *row_cell(&layout->header, 0).text == '#' && row->count == layout->header.count;
    /* A row of units may have none for the times. */
    bool has_unit = is_name && (!is_comment || is_like_header) &&
                    (unit_parse(value.text, &(struct unit){0}) ||
                     unit_in_name(value.text).quantity != QUANTITY_NUMBER);
    return has_unit || (header_merit(layout, row, NULL) &&
                        (is_filled || csv_layout_names_time(layout, row)))
               ? HEADING_OTHER
               : HEADING_NONE;
}

bool csv_layout_has_time(const struct csv_layout *layout, const struct row *row)
{
    struct cell time = row_cell(row, layout->time);
    return csv_layout_is_date(layout, time.text, &(struct written_time){0}) ||
           epoch_parse(time.text, &(nanos){0});
}

bool csv_layout_could_be_data(const struct csv_layout *layout, const char *line)
{
    struct row row;
    for (const char *delimiter = DELIMITERS; *delimiter != ' '; delimiter++)
        if (row_next(&(struct row_reader){line, 0, *delimiter}, &row) &&
            *row_cell(&row, 0).text != '#' && csv_layout_has_time(layout, &row) &&
            is_number(row_cell(&row, layout->value).text))
            return true;
    return false;
}

bool csv_layout_is_overfull(const struct csv_layout *layout, const struct row *row)
{
    const struct row *header = &layout->header;
    if (!header->count || row->count <= header->count || layout->data.delimiter == ' ')
        return false;
    struct cell extra = row_cell(row, header->count);
    return (layout->data.delimiter == ',' ? strpbrk(extra.text, "0123456789") != NULL
                                          : is_number(extra.text)) ||
           column_named(header, row_cell(row, row->count - 1).text) != NO_COLUMN;
}

/* Whether a row with a time fits the header so far, which no later one may then replace. */
static bool is_data(const struct csv_layout *layout, const struct row *row, size_t time)
{
    for (size_t i = 0; time != NO_COLUMN && row->count <= layout->header.count && i < row->count;
         i++)
        if (i != time && is_number(row_cell(row, i).text))
            return true;
    return false;
}

static bool find_first_time(struct csv_layout *layout)
{
    struct row_reader reader = layout->data;
    struct row row;
    layout->time = NO_COLUMN;
    for (int i = 0; layout->time == NO_COLUMN && i < ROWS_SEARCHED && row_next(&reader, &row); i++)
        layout->time = time_column(layout, &row);
    return layout->time != NO_COLUMN;
}

/* Titles and notes may stand above the header, which is the best row before the run of data. */
static bool try_delimiter(struct row_reader reader, const struct csv_options *options,
                          struct csv_layout *layout)
{
    layout->data = reader;
    layout->header.count = 0;
    struct row row;
    size_t best = 0;
    for (int i = 0, run = 0; i < ROWS_SEARCHED && run < 4 && row_next(&reader, &row); i++) {
        size_t merit = header_merit(layout, &row, options->column);
        size_t time = time_column(layout, &row);
        if (is_data(layout, &row, time))
            break;
        run = time == NO_COLUMN ? 0 : run + 1;
        bool is_later_equal = merit && merit == best && *row_cell(&layout->header, 0).text == '#' &&
                              merit < ROW_CELLS;
        if (merit > best || is_later_equal) {
            best = merit;
            layout->header = row;
            layout->data = reader;
        }
    }
    return find_first_time(layout);
}

static bool fail_with_columns(const struct csv_layout *layout, const char *problem,
                              const char *flag, struct failure *failure)
{
    struct text names = {0};
    for (size_t i = 0; i < layout->header.count; i++)
        text_add(&names, "%s%s", i ? ", " : "", row_cell(&layout->header, i).text);
    char *list = text_finish(&names);
    failure_set(failure, CAUSE_INPUT, "%s; %s takes %s%s", problem, flag,
                layout->header.count ? "one of: " : "a number from 1, as there is no header",
                list ? list : "");
    free(list);
    return false;
}

static bool take_column(const struct csv_layout *layout, const char *name, const char *flag,
                        size_t *column, struct failure *failure)
{
    *column = csv_layout_column(layout, name);
    char problem[CELL_BYTES];
    snprintf(problem, sizeof problem, "there is no column '%.80s'", name);
    return *column != NO_COLUMN || fail_with_columns(layout, problem, flag, failure);
}

/* Without a colon, only its column's name shows a time of day, as in 0900. */
static void find_clock(struct csv_layout *layout, const struct csv_options *options)
{
    size_t named =
        MIN(column_named(&layout->header, "time"), column_named(&layout->header, "hour"));
    bool is_named = named != NO_COLUMN && named != layout->time && !options->time_column &&
                    options->column && named != csv_layout_column(layout, options->column) &&
                    !strpbrk(row_cell(&layout->header, named).text, "([");
    struct row_reader reader = layout->data;
    struct row row;
    struct written_time time = {.has_clock = true};
    layout->clock = NO_COLUMN;
    for (int i = 0; i < ROWS_SEARCHED && row_next(&reader, &row); i++) {
        struct cell date = row_cell(&row, layout->time);
        if (!csv_layout_is_date(layout, date.text, &time) && !serial_day_parse(date.text, &time))
            continue;
        is_named = is_named && !likeness_to_time(layout, row_cell(&row, named).text, "");
        for (size_t j = 0; !time.has_clock && layout->clock == NO_COLUMN && j < row.count; j++)
            if (is_named ? j == named : is_time_of_day(row_cell(&row, j).text))
                layout->clock = j;
    }
}

static void find_zone(struct csv_layout *layout)
{
    static const char *const names[] = {"time zone", "tz", "utc offset", "tz offset"};
    layout->zone = NO_COLUMN;
    for (size_t i = 0; i < COUNT_OF(names) && layout->zone == NO_COLUMN; i++)
        layout->zone = column_named(&layout->header, names[i]);
}

static bool find_only_value(struct csv_layout *layout, struct failure *failure)
{
    struct row_reader reader = layout->data;
    struct row row;
    layout->value = NO_COLUMN;
    for (int i = 0; i < ROWS_SEARCHED && row_next(&reader, &row); i++) {
        for (size_t j = 0; j < row.count; j++) {
            if (j == layout->time || j == layout->value || j == layout->zone ||
                !is_number(row_cell(&row, j).text))
                continue;
            if (layout->value != NO_COLUMN)
                return fail_with_columns(layout, "several columns hold numbers", "--column",
                                         failure);
            layout->value = j;
        }
    }
    return layout->value != NO_COLUMN ||
           fail_with_columns(layout, "found no column of numbers", "--column", failure);
}

bool csv_layout_find(const char *text, const struct csv_options *options, struct csv_layout *layout,
                     struct failure *failure)
{
    bool has_format = options->time_format && strcmp(options->time_format, "%s") != 0;
    layout->text = text;
    layout->time_format = has_format ? options->time_format : NULL;
    const char *delimiter = DELIMITERS;
    while (*delimiter && !try_delimiter((struct row_reader){text, 0, *delimiter}, options, layout))
        delimiter++;
    if (!*delimiter)
        return failure_set(failure, CAUSE_INPUT,
                           "found no row with a time and a value; a time is like 2026-12-25 09:00, "
                           "25/12/2026 09:00 or 1798189200, or as --time-format says");
    if (options->time_column &&
        !take_column(layout, options->time_column, "--time-column", &layout->time, failure))
        return false;
    find_clock(layout, options);
    find_zone(layout);
    if (options->column ? !take_column(layout, options->column, "--column", &layout->value, failure)
                        : !find_only_value(layout, failure))
        return false;
    DEBUG_DECISION("csv: split at '%s', with a header of %zu names; times are in column %zu '%s', "
                   "values in column %zu '%s'",
                   *delimiter == '\t' ? "\\t" : (char[]){*delimiter, 0}, layout->header.count,
                   layout->time + 1, row_cell(&layout->header, layout->time).text,
                   layout->value + 1, row_cell(&layout->header, layout->value).text);
    return layout->value != layout->time ||
           fail_with_columns(layout, "that column was taken for the times", "--time-column",
                             failure);
}
