#include "plot/plotter.h"

#include "base/array.h"
#include "cli/child.h"
#include "cli/files.h"
#include "plot/script.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *plotter_extension(const struct plotter *plotter)
{
    return plotter->is_svg ? "svg" : "png";
}

bool folder_put(const char *folder, const char *name, char *text, struct failure *failure)
{
    char path[PATH_MAX];
    char draft[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    snprintf(draft, sizeof draft, "%s.part", path);
    errno = ENOMEM;
    FILE *file = text ? fopen(draft, "we") : NULL;
    bool ok = file && fputs(text, file) >= 0;
    ok = file && fclose(file) == 0 && ok && rename(draft, path) == 0;
    if (!ok) {
        failure_set_errno(failure, "cannot write %s", path);
        unlink(draft);
    }
    free(text);
    return ok;
}

bool folder_may_put(const char *folder, const char *name, const char *mark, struct failure *failure)
{
    char path[PATH_MAX];
    char start[512];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return file_peek(path, start, sizeof start) == 0 || strstr(start, mark) ||
           failure_set(failure, CAUSE_USAGE,
                       "%s would be overwritten, and Sonde did not write it; move it, or draw "
                       "elsewhere",
                       path);
}

static void remember(struct plotter *plotter, const char *name)
{
    char **script = ARRAY_APPEND(plotter->scripts, plotter->count);
    if (script && asprintf(script, "./%s", name) < 0)
        *script = NULL;
    if (!script || !*script)
        failure_set(&plotter->failure, CAUSE_LOCAL, "out of memory");
}

bool plotter_takes_name(const char *folder, const char *name, bool is_svg, struct failure *failure)
{
    if (!text_is_printable(name) || strchr(name, '/') || strstr(name, "&#") || strlen(name) > 240)
        return failure_set(failure, CAUSE_USAGE, "a plot needs a plain, shorter file name");
    char data[NAME_MAX + 1];
    char script[NAME_MAX + 1];
    char picture[NAME_MAX + 1];
    snprintf(picture, sizeof picture, "%s.%s", name, is_svg ? "svg" : "png");
    snprintf(data, sizeof data, "%s.dat", name);
    snprintf(script, sizeof script, "%s.gp", name);
    return folder_may_put(folder, data, DATA_MARK, failure) &&
           folder_may_put(folder, script, SCRIPT_MARK, failure) &&
           folder_may_put(folder, picture, is_svg ? "<svg" : "\x89PNG", failure);
}

void plotter_add(struct plotter *plotter, const char *name, const struct plot *panels, size_t count)
{
    struct failure *failure = &plotter->failure;
    plotter_takes_name(plotter->folder, name, plotter->is_svg, failure);
    for (size_t i = 0; i < count; i++)
        if (plot_has_failed(&panels[i]))
            failure_set(failure, CAUSE_LOCAL, "the plot %s is too large", name);
    if (has_failed(failure))
        return;

    int usual_height = count > 1 ? 300 : 520;
    struct drawing drawing = {
        .name = name,
        .extension = plotter_extension(plotter),
        .width = plotter->width ? plotter->width : 900,
        .panel_height = plotter->panel_height ? plotter->panel_height : usual_height,
    };
    drawing_write(&drawing, panels, count);
    char file[NAME_MAX + 1];
    snprintf(file, sizeof file, "%s.dat", name);
    folder_put(plotter->folder, file, text_finish(&drawing.data), failure);
    snprintf(file, sizeof file, "%s.gp", name);
    folder_put(plotter->folder, file, text_finish(&drawing.script), failure);
    remember(plotter, file);
}

static bool run_gnuplot(struct plotter *plotter)
{
    char **words = calloc(plotter->count + 3, sizeof *words);
    if (!words)
        return failure_set(&plotter->failure, CAUSE_LOCAL, "out of memory");
    words[0] = "gnuplot";
    words[1] = "--default-settings";
    memcpy(words + 2, plotter->scripts, plotter->count * sizeof *words);

    const struct child_plan plan = {words, .errors = CHILD_PIPE, .folder = plotter->folder};
    struct child child;
    struct failure failure = {0};
    bool started = child_start(&child, &plan, &failure);
    if (!started && errno == ENOENT)
        failure_set(&plotter->failure, CAUSE_UNSUPPORTED,
                    "there is no gnuplot, so only the data and the scripts are in %s; install "
                    "gnuplot (on Debian and Ubuntu: gnuplot-nox)",
                    plotter->folder);
    if (!started || !child_wait(&child, NEVER, -1, &failure) ||
        !child_succeeded(&child, CAUSE_LOCAL, &failure))
        failure_pass(&plotter->failure, &failure);
    child_end(&child);
    child_free(&child);
    free(words);
    return !has_failed(&plotter->failure);
}

bool plotter_finish(struct plotter *plotter, struct failure *failure)
{
    if (!has_failed(&plotter->failure) && plotter->count)
        run_gnuplot(plotter);
    for (size_t i = 0; i < plotter->count; i++)
        free(plotter->scripts[i]);
    free(plotter->scripts);
    plotter->scripts = NULL;
    plotter->count = 0;
    return !has_failed(&plotter->failure) || failure_pass(failure, &plotter->failure);
}
