/* What the cells of a column show together about how it is written. */
#pragma once

#include "base/failure.h"
#include "input/rows.h"
#include "input/times.h"

struct example {
    struct cell cell;
    size_t line; /* 0 for none */
};

/* Both start zeroed. */
struct date_survey {
    struct {
        struct example impossible;
        nanos last;
        double travel; /* the sum of the steps from row to row */
    } orders[DATE_ORDERS];
    struct example first;
    size_t count, days;
    bool is_dotted, is_dashed;

    struct example first_count; /* of the times that read as a count since 1970 */
    size_t counts;
    unsigned digit_forms; /* in which all of those are dates too */
    bool is_late;         /* one is beyond DIGIT_DATES_FROM */
};

struct mark_survey {
    struct example ambiguous;
    size_t points, commas;             /* cells of the column that prove each */
    size_t other_points, other_commas; /* and of other columns */
    size_t unmarked;
};

void date_survey_add(struct date_survey *survey, const struct example *example);
/* Finds `*order` if it is DATE_ORDERS. */
bool date_survey_settle(const struct date_survey *survey, enum date_order *order,
                        struct failure *failure);

void mark_survey_add(struct mark_survey *survey, const struct row *row, size_t column);
bool mark_survey_settle(const struct mark_survey *survey, char delimiter, char *mark,
                        struct failure *failure);
