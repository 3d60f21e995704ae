#include "stats/quantile.h"
#include "support/suite.h"

#include <math.h>

START_TEST(interpolates_between_neighbours)
{
    double values[] = {40, 10, 30, 20};
    ck_assert_double_eq(quantile(values, 4, 0), 10);
    ck_assert_double_eq(quantile(values, 4, 0.5), 25);
    ck_assert_double_eq(quantile(values, 4, 1), 40);
}

START_TEST(an_empty_sample_has_no_quantile)
{
    ck_assert(isnan(quantile(NULL, 0, 0.5)));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, interpolates_between_neighbours);
    tcase_add_test(tests, an_empty_sample_has_no_quantile);
}
