#include "run/textfile.h"

#include "cli/files.h"
#include "history/exposition.h"
#include "net/clock.h"
#include "run/section.h"

#include <stdlib.h>
#include <string.h>

bool textfile_read(const struct reading *reading, struct textfile *textfile)
{
    const struct ini_section *section = section_find(&reading->config->ini, "prometheus");
    const struct destination to = {.skipped = "file forget", .manual = "sonde-run(1)"};
    if (!section)
        return true;
    if (!section_apply(reading, section, &to) ||
        !section_period(reading, section, "forget", &textfile->forget))
        return false;
    textfile->path = section_text(section, "file");
    return (textfile->path && *textfile->path) ||
           FAIL_AT(reading, section->line, "[prometheus] needs a line such as `file = sonde.prom`");
}

static bool fail_to_write(const struct textfile *textfile, struct failure *failure)
{
    return failure_set_errno(failure, "cannot write the Prometheus file %s", textfile->path);
}

bool textfile_check(const struct textfile *textfile, struct failure *failure)
{
    static const char ours[] = "# HELP sonde_";
    char start[sizeof ours] = "";
    if (!file_can_replace(textfile->path))
        return fail_to_write(textfile, failure);
    if (file_is_replaceable(textfile->path) &&
        (file_peek(textfile->path, start, sizeof start) == 0 || strcmp(start, ours) == 0))
        return true;
    return failure_set(failure, CAUSE_LOCAL,
                       "%s is not a file of Sonde's metrics, so [prometheus] leaves it as it is",
                       textfile->path);
}

bool textfile_write(const struct textfile *textfile, struct archive *archive,
                    struct failure *failure)
{
    if (!textfile_check(textfile, failure))
        return false;
    struct selection selection = {.span = ALL_TIME};
    if (textfile->forget)
        selection.span.since = clock_wall() - textfile->forget;
    char *text = exposition_of(archive, &selection, failure);
    bool is_written =
        text && (file_replace(textfile->path, text) || fail_to_write(textfile, failure));
    free(text);
    return is_written;
}
