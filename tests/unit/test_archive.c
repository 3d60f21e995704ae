#include "archive/archive.h"
#include "archive/route.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

START_TEST(routes_differ_only_in_what_both_traces_saw)
{
    static const struct {
        const char *one, *other, *merged;
    } cases[] = {
        {"a * c", "* b c", "a b c"},     {"a b c", "a ...", "a b c"}, {"a * * * ...", "a b", "a b"},
        {"a ...", "a * ...", "a * ..."}, {"a b c", "a x c", NULL},    {"a c", "a b c", NULL},
        {"a * c", "a * * c", NULL},      {"a x ...", "a b c", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(routes_differ(cases[i].one, cases[i].other) == !cases[i].merged, "case %zu",
                      i);
        char *merged = cases[i].merged ? routes_merge(cases[i].one, cases[i].other) : NULL;
        ck_assert_pstr_eq(merged, cases[i].merged);
        free(merged);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, routes_differ_only_in_what_both_traces_saw);
}
