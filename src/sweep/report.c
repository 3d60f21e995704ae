#include "sweep/report.h"

#include "sweep/charts.h"
#include "sweep/summary.h"

#include <stdlib.h>

bool report_sweep(struct text *text, const struct results *results, const char *out,
                  double most_loss, bool is_svg, struct failure *failure)
{
    json_t *summary = json_pack("{si ss}", "format", PLAN_FORMAT, "group", results->plan->group);
    struct text part = {0};
    describe_points(&part, results);
    char *table = text_finish(&part);
    describe_advice(&part, summary, results, most_loss);
    char *advice = text_finish(&part);
    text_add(text, "%s%s", table ? table : "", advice ? advice : "");

    if (folder_takes_report(out, failure) && folder_make(out, failure) &&
        folder_put_json(out, "summary.json", summary, failure)) {
        struct gallery gallery;
        gallery_open(&gallery, out, is_svg, plan_title(results->plan).text, advice);
        add_charts(&gallery, results);
        if (gallery_close(&gallery, table, failure))
            text_add(text, "\nPlots: %s/index.html\n", out);
    }
    free(table);
    free(advice);
    json_decref(summary);
    return !has_failed(failure);
}
