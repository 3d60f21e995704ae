#include "history/csv/survey.h"

#include "history/analysis/calendar.h"
#include "input/numbers.h"

#include <stdlib.h>
#include <string.h>

static void add_count(struct date_survey *survey, const struct example *example, nanos instant)
{
    if (survey->counts++ == 0) {
        survey->first_count = *example;
        survey->digit_forms = ~0U;
    }
    if (survey->digit_forms)
        survey->digit_forms &= digit_date_forms(example->cell.text);
    survey->is_late |= instant >= DIGIT_DATES_FROM;
}

void date_survey_add(struct date_survey *survey, const struct example *example)
{
    struct written_time times[DATE_ORDERS];
    const char *text = example->cell.text;
    nanos instant = 0;
    if (written_time_parse(text, DATE_ORDERS, times))
        return;
    if (epoch_parse(text, &instant)) {
        add_count(survey, example, instant);
        return;
    }
    bool is_day[DATE_ORDERS];
    char separator = 0;
    for (enum date_order order = 0; order < DATE_ORDERS; order++)
        if ((is_day[order] = written_time_parse(text, order, &times[order])))
            separator = times[order].separator;
    if (!separator)
        return;
    if (survey->count++ == 0) {
        survey->first = *example;
        survey->is_dotted = separator == '.';
        survey->is_dashed = separator == '-';
    }
    nanos day_before = survey->orders[DAY_FIRST].last / DAY;
    for (enum date_order order = 0; order < DATE_ORDERS; order++) {
        if (survey->orders[order].impossible.line)
            continue;
        if (!is_day[order])
            survey->orders[order].impossible = *example;
        instant = written_time_in_utc(&times[order]);
        if (survey->count > 1)
            survey->orders[order].travel += (double)llabs(instant - survey->orders[order].last);
        survey->orders[order].last = instant;
    }
    survey->days += survey->orders[DAY_FIRST].last / DAY != day_before;
}

/* By custom, the month never leads with dots, and a short year leads only with dashes. */
static bool is_possible(const struct date_survey *survey, enum date_order order)
{
    return !survey->orders[order].impossible.line && (order != MONTH_FIRST || !survey->is_dotted) &&
           (order != YEAR_FIRST || survey->is_dashed);
}

/* Samples taken through the day do not leap a month at each midnight. */
static bool is_clearly_better(const struct date_survey *survey, enum date_order order,
                              enum date_order other)
{
    if (survey->orders[order].travel == survey->orders[other].travel &&
        survey->orders[order].last == survey->orders[other].last)
        return true;
    return survey->count > 2 * survey->days &&
           2 * survey->orders[order].travel < survey->orders[other].travel;
}

bool date_survey_settle(const struct date_survey *survey, enum date_order *order,
                        struct failure *failure)
{
    /* True counts, a second or more apart, end in 60 to 99 before this many have passed. */
    enum { CHANCE_DIGIT_DATES = 60 };
    if (survey->digit_forms && (survey->is_late || survey->counts > CHANCE_DIGIT_DATES))
        return failure_set(
            failure, CAUSE_INPUT,
            "line %zu: '%s' may be a date in bare digits or a count since 1970; give "
            "--time-format %s or --time-format %%s",
            survey->first_count.line, survey->first_count.cell.text,
            digit_date_format(survey->digit_forms));
    if (*order != DATE_ORDERS)
        return true;
    bool is_any_possible = false;
    for (*order = 0; *order < DATE_ORDERS; (*order)++) {
        bool wins = is_possible(survey, *order);
        is_any_possible |= wins;
        for (enum date_order other = 0; other < DATE_ORDERS; other++)
            wins &= !is_possible(survey, other) || is_clearly_better(survey, *order, other);
        if (wins)
            return true;
    }
    if (is_any_possible)
        return failure_set(failure, CAUSE_INPUT,
                           "line %zu: the column does not show which part of '%s' is the day; give "
                           "--dates day-first, month-first or year-first",
                           survey->first.line, survey->first.cell.text);
    const struct example *day = &survey->orders[DAY_FIRST].impossible;
    const struct example *month = &survey->orders[MONTH_FIRST].impossible;
    if (!month->line || month->line == day->line)
        return failure_set(failure, CAUSE_INPUT, "line %zu: there is no such day as '%s'",
                           day->line, day->cell.text);
    return failure_set(failure, CAUSE_INPUT,
                       "the dates follow no one order: '%s' on line %zu is not day-first, and '%s' "
                       "on line %zu is not month-first",
                       day->cell.text, day->line, month->cell.text, month->line);
}

void mark_survey_add(struct mark_survey *survey, const struct row *row, size_t column)
{
    struct cell cell = row_cell(row, column);
    char mark = number_proves_mark(cell.text);
    survey->points += mark == '.';
    survey->commas += mark == ',';
    survey->unmarked += strpbrk(cell.text, "123456789") && !strpbrk(cell.text, ".,-");
    if (!survey->ambiguous.line && number_ambiguous_mark(cell.text))
        survey->ambiguous = (struct example){cell, row->line};
    if (survey->points || survey->commas || survey->other_points || survey->other_commas)
        return;
    for (size_t i = 0; i < row->count; i++) {
        mark = number_proves_mark(row_cell(row, i).text);
        survey->other_points += mark == '.';
        survey->other_commas += mark == ',';
    }
}

bool mark_survey_settle(const struct mark_survey *survey, char delimiter, char *mark,
                        struct failure *failure)
{
    bool has_own = survey->points || survey->commas;
    bool is_point = has_own ? survey->points : survey->other_points;
    bool is_comma = has_own ? survey->commas : survey->other_commas;
    *mark = is_comma ? ',' : '.';
    if (!survey->ambiguous.line || is_point != is_comma)
        return true;
    /* Three decimals throughout, with the mark that goes with the delimiter. */
    *mark = number_ambiguous_mark(survey->ambiguous.cell.text);
    bool is_usual = *mark == '.' ? delimiter == ',' || !survey->unmarked
                                 : delimiter == ';' && !survey->unmarked;
    return (!is_point && is_usual) ||
           failure_set(failure, CAUSE_INPUT,
                       "line %zu: the mark in '%s' may stand before decimals or between thousands; "
                       "give --decimal point or --decimal comma",
                       survey->ambiguous.line, survey->ambiguous.cell.text);
}
