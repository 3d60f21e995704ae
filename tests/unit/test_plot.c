#include "base/random.h"
#include "plot/html.h"
#include "plot/plotter.h"
#include "support/scratch.h"
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char awkward[] = "`touch made` @x \"; 'q' <b>&#xZ 5%s \\ \n\xff";
static const char *const names[] = {"cubic", awkward, "bbr"};

static bool file_has(const char *name, const char *words)
{
    static char content[1 << 20];
    FILE *file = fopen(name, "re");
    if (!file)
        return false;
    size_t length = fread(content, 1, sizeof content, file);
    fclose(file);
    return memmem(content, length, words, strlen(words)) != NULL;
}

static void add_every_style(struct plotter *plotter)
{
    struct plot plots[3] = {
        {awkward, .x = {.unit = QUANTITY_DATE}, .y = {awkward, .unit = QUANTITY_RATE}},
        {.x = {"stack", .names = names, .name_count = 3}, .y = {"RTT", .unit = QUANTITY_TIME}},
        {.x = {.names = names, .name_count = 3},
         .y = {.names = names, .name_count = 3},
         .z = {"loss", .unit = QUANTITY_RATIO}}};
    for (enum plot_style style = PLOT_LINE; style <= PLOT_RINGS; style++) {
        size_t panel = style == PLOT_CELLS ? 2 : style == PLOT_BARS || style == PLOT_HISTOGRAM;
        struct plot_series *series =
            plot_add_series(&plots[panel], style, style == PLOT_LINE ? awkward : NULL);
        for (int i = 0; i < 3; i++) {
            double y = panel ? i : 1e7 * (i + (int)style);
            plot_add(series,
                     (struct plot_point){panel ? i : 1.8e9 + 9e4 * i, y, y * 0.9, y * 1.1, y / 9});
        }
    }
    plot_add_mark(&plots[0], 1.8e9 + 5e4, 1, "change");
    plotter_add(plotter, "<all", plots, 3);
    for (size_t i = 0; i < 3; i++)
        plot_free(&plots[i]);
}

START_TEST(draws_every_style_and_text_stays_text)
{
    struct plotter plotter = {".", .is_svg = _i};
    struct failure failure = {0};
    add_every_style(&plotter);
    ck_assert_msg(plotter_finish(&plotter, &failure), "%s", failure.message);
    ck_assert_int_ne(access("made", F_OK), 0);
    if (!plotter.is_svg) {
        ck_assert(file_has("<all.png", "IEND"));
        return;
    }
    ck_assert(file_has("<all.svg", "`touch made` @x \"; 'q' &lt;b>&amp;"));
    ck_assert(file_has("<all.svg", "(Mbit/s)"));
    ck_assert(!file_has("<all.svg", "<b>") && !file_has("<all.svg", "&#xZ"));
}

START_TEST(any_values_can_be_drawn)
{
    static const double odd[] = {0, 0, 1, 1, -3, 1e-9, 1.8e9, 1e300, NAN, INFINITY};
    struct random random = {7};
    struct plotter plotter = {".", .is_svg = true};
    for (unsigned i = 0; i < 150; i++) {
        struct plot plot = {.x = {.unit = i % QUANTITY_DATE, .is_logarithmic = i % 4 == 1},
                            .y = {.unit = i / 7 % QUANTITY_DATE, .is_logarithmic = i % 3 == 1}};
        struct plot_series *series = plot_add_series(&plot, i % (PLOT_RINGS + 1), NULL);
        for (uint64_t left = random_next(&random) % 4; left > 0; left--)
            plot_add_point(series, odd[random_next(&random) % COUNT_OF(odd)],
                           odd[random_next(&random) % COUNT_OF(odd)]);
        char name[16];
        snprintf(name, sizeof name, "%u", i);
        plotter_add(&plotter, name, &plot, 1);
        plot_free(&plot);
    }
    struct failure failure = {0};
    ck_assert_msg(plotter_finish(&plotter, &failure), "%s", failure.message);
    ck_assert(file_has("149.svg", "</svg>"));
}

START_TEST(without_gnuplot_the_data_is_still_written)
{
    struct plotter plotter = {.folder = "."};
    struct failure failure = {0};
    setenv("PATH", "/nonexistent", 1);
    add_every_style(&plotter);
    ck_assert(!plotter_finish(&plotter, &failure));
    ck_assert_int_eq(failure.cause, CAUSE_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(failure.message, "install gnuplot"));
    ck_assert(file_has("<all.dat", "1800090000 10000000"));
}

START_TEST(a_histogram_counts_its_range_with_both_ends)
{
    static const double values[] = {0, 0.9, 1, 2, 2.1, NAN};
    struct plot plot = {0};
    struct plot_series *series = plot_add_histogram(&plot, NULL, values, 6, 0, 2, 2);
    ck_assert_double_eq(series->points[0].y, 2);
    ck_assert_double_eq(series->points[1].y, 2);
    plot_free(&plot);
}

START_TEST(html_text_stays_text)
{
    struct text page = {0};
    html_element(&page, "p", "<a href='x'>\"&\n");
    char *html = text_finish(&page);
    ck_assert_str_eq(html, "<p>&lt;a href=&#39;x&#39;&gt;&quot;&amp;?</p>\n");
    free(html);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_loop_test(tests, draws_every_style_and_text_stays_text, 0, 2);
    tcase_add_test(tests, any_values_can_be_drawn);
    tcase_add_test(tests, without_gnuplot_the_data_is_still_written);
    tcase_add_test(tests, a_histogram_counts_its_range_with_both_ends);
    tcase_add_test(tests, html_text_stays_text);
}
