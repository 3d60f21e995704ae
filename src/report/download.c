#include "report/pages.h"

#include <limits.h>
#include <stdio.h>

static void write_row(FILE *file, const struct view *view, size_t row)
{
    nanos time = view->samples[0].times[row];
    unsigned flags = view->samples[0].flags[row];
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){time / SECOND}, &parts));
    fprintf(file, "%s.%03dZ", text, (int)(time % SECOND / MILLISECOND));
    for (size_t i = 0; i < view->count; i++) {
        double value = view->samples[i].values[row];
        fputc(',', file);
        if (!isnan(value))
            fprintf(file, "%.15g", value);
    }
    fprintf(file, ",%s,%d\n",
            flags & SAMPLE_FAILED    ? "error"
            : flags & SAMPLE_PARTIAL ? "partial"
                                     : "ok",
            !!(flags & SAMPLE_LOWER_BOUND));
}

bool write_csv_download(struct report *report, const struct view *view, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", report->folder, name);
    FILE *file = fopen(path, "we");
    if (!file)
        return failure_set_errno(report->failure, "cannot write %s", path);
    fputs("time", file);
    for (size_t i = 0; i < view->count; i++)
        fprintf(file, ",%s", view->shown[i]->key);
    fputs(",status,lower_bound\n", file);
    for (size_t row = 0; row < view->samples[0].count; row++)
        write_row(file, view, row);
    bool is_written = !ferror(file);
    return (fclose(file) == 0 && is_written) ||
           failure_set_errno(report->failure, "cannot write %s", path);
}
