#include "report/report.h"

#include "net/clock.h"
#include "report/pages.h"
#include "report/site.h"

#include <stdlib.h>
#include <string.h>

struct report_options {
    const char *title;
    struct option_list aliases;
    bool redact;
};

#define AT(member) .offset = offsetof(struct report_options, member)
static const struct sonde_option rows[] = {
    {"title", .type = OPTION_TEXT, AT(title), .fallback = "Network paths",
     .help = "the overview's heading"},
    {ALIAS_ROW(struct report_options)},
    {"redact", .type = OPTION_SWITCH, AT(redact),
     .help = "keep real names and addresses out of the site"},
};
static const struct option_table table = OPTION_TABLE(rows, struct report_options);

static size_t count_same_path(const struct series *series, size_t left)
{
    size_t count = 1;
    while (count < left && strcmp(series[count].source, series->source) == 0 &&
           strcmp(series[count].target, series->target) == 0)
        count++;
    return count;
}

/* One path at a time, so that memory does not grow with their number. */
static bool write_pages(struct report *report, const struct series_list *list)
{
    struct summary *summaries = calloc(list->count + 1, sizeof *summaries);
    if (!summaries)
        return failure_set_errno(report->failure, "cannot start");
    size_t paths = 0;
    bool is_good = true;
    for (size_t first = 0, count; is_good && first < list->count; first += count) {
        count = count_same_path(&list->items[first], list->count - first);
        struct path path;
        is_good =
            path_load(report, &list->items[first], count, &path) && write_path_page(report, &path);
        if (is_good) {
            path_summarise(report, &path, &summaries[paths]);
            summaries[paths++].place = first;
        }
        path_free(&path);
    }
    is_good = is_good && write_overview(report, summaries, paths);
    while (paths > 0)
        summary_free(&summaries[--paths]);
    free(summaries);
    return is_good;
}

static void write_site(struct report *report, const struct series_list *list, const char *folder)
{
    struct site site;
    report->names.recorded = names_recorded(report->archive, list);
    report->folder = site.draft;
    if (site_open(&site, folder, report->failure) && write_pages(report, list))
        site_publish(&site, report->failure);
    site_close(&site);
    report->folder = NULL;
    if (has_failed(&report->of_gnuplot))
        failure_set(report->failure, CAUSE_LOCAL,
                    "%s has no pictures; install gnuplot (on Debian and Ubuntu: gnuplot-nox)",
                    folder);
}

static void run(struct invocation *call)
{
    const struct report_options *options = call->options;
    struct report report = {.archive =
                                archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure),
                            .span = call->selection.span,
                            .names = {&options->aliases, options->redact, .given = json_object()},
                            .title = options->title,
                            .now = clock_wall(),
                            .failure = &call->failure};
    report.present = MIN(report.now, report.span.until);
    struct series_list list = {0};
    if (report.archive && archive_hold_still(report.archive) &&
        archive_list_series(report.archive, &call->selection, &list))
        write_site(&report, &list, call->operands[1]);
    series_list_free(&list);
    json_decref(report.names.given);
    json_decref(report.names.recorded);
    archive_close(report.archive);
}

const struct command command_report = {"sonde-report",
                                       "ARCHIVE FOLDER",
                                       "a static site from the archive",
                                       2,
                                       2,
                                       &table,
                                       .selects = true,
                                       .run = run,
                                       .is_tool = true};
