/* `sonde NAME ...` runs `sonde-NAME ...`. */
#include "cli/console.h"

#include <errno.h>
#include <limits.h>
#include <sonde/sonde.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name, *summary;
} other_tools[] = {
    {"sweep", "a grid of windows, streams, congestion controls or rates, with plots"},
    {"exec", "any other tool or file copy, as a record"},
    {"flow", "passive throughput from captures and flow exports"},
    {"run", "runs the measurements that are due, into an archive"},
    {"history", "keeps records in an archive, and studies them over time"},
    {"report", "a static site from the archive"},
    {"keygen", "prints a new shared key"},
};

static int list_tools(void)
{
    printf("usage: sonde NAME [options] HOST\n\n");
    for (size_t i = 0; sonde_probe_name(i); i++)
        printf("  %-8s %s\n", sonde_probe_name(i), sonde_probe_summary(sonde_probe_name(i)));
    for (size_t i = 0; i < sizeof other_tools / sizeof *other_tools; i++)
        printf("  %-8s %s\n", other_tools[i].name, other_tools[i].summary);
    printf("\nStart sonded on HOST first. `sonde NAME --help` lists a tool's options.\n");
    return SONDE_OK;
}

/* The copy beside this program comes before one on PATH, so that any prefix works. */
static void run_tool(char **argv)
{
    char path[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    if (slash) {
        snprintf(slash, sizeof path - (size_t)(slash - path), "/%s", argv[0]);
        execv(path, argv);
    }
    execvp(argv[0], argv);
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "--help";
    if (!strcmp(word, "--help") || !strcmp(word, "-h") || (!strcmp(word, "help") && argc == 2))
        return list_tools();
    if (!strcmp(word, "--version") || !strcmp(word, "-v"))
        return printf("sonde %s\n", sonde_version()) < 0;
    if (!strcmp(word, "help")) {
        word = argv[2];
        argv[2] = "--help";
    }

    char tool[64];
    snprintf(tool, sizeof tool, "sonde-%s", word);
    argv[1] = tool;
    errno = ENOENT;
    if (!strchr(tool, '/'))
        run_tool(argv + 1);
    if (errno != ENOENT && errno != EACCES) {
        console_message("sonde", "cannot run %s: %s", tool, strerror(errno));
        return SONDE_FAILED;
    }
    console_message("sonde", "there is no tool '%s'; `sonde` alone lists them", word);
    return SONDE_USAGE;
}
