#include "probe_tool.h"

#include "console.h"
#include "iperf3_hints.h"
#include "output.h"
#include "signals.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

struct tool {
    char name[32];
    sonde_probe *probe;
    struct flags flags;
    struct output output;
    const char *host;
    sonde_status status; /* of the first thing that went wrong before the run */
};

static void refuse(struct tool *tool, const char *code, const char *message)
{
    if (tool->status == SONDE_OK)
        tool->status = sonde_probe_fail(tool->probe, code, message);
}

static void set(struct tool *tool, const char *name, const char *value)
{
    if (tool->status == SONDE_OK)
        tool->status = sonde_probe_set(tool->probe, name, value);
}

static void take_host(struct tool *tool, const char *host)
{
    if (tool->host) {
        char message[300];
        snprintf(message, sizeof message,
                 "one HOST is measured at a time, not '%.100s' and '%.100s'", tool->host, host);
        refuse(tool, "usage", message);
    }
    tool->host = host;
    set(tool, "target", host);
}

static void take_flag(struct tool *tool, struct arguments *arguments)
{
    const char *name = arguments->flag->name;
    tool->output.is_series |= strcmp(name, "every") == 0 || strcmp(name, "count") == 0;
    if (strcmp(name, "target") == 0)
        take_host(tool, arguments->text);
    else if (!output_take_flag(&tool->output, arguments))
        set(tool, name, arguments->text);
}

/* Reads on after a mistake, because a later flag can say how to report it. */
static void read_arguments(struct tool *tool, char **argv)
{
    struct arguments arguments = {.flags = &tool->flags, .rest = argv + 1};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        const char *hint = kind == ARGUMENT_UNKNOWN ? iperf3_hint(arguments.text) : NULL;
        if (hint)
            snprintf(arguments.problem, sizeof arguments.problem, "there is no %s here: %s",
                     arguments.unknown, hint);
        else if (kind == ARGUMENT_OPERAND)
            take_host(tool, arguments.text);
        else if (kind == ARGUMENT_FLAG)
            take_flag(tool, &arguments);
        if (*arguments.problem)
            refuse(tool, "usage", arguments.problem);
    }
}

static void open_output(struct tool *tool)
{
    const char *path = tool->output.path;
    if (output_open(&tool->output))
        return;
    char message[400];
    snprintf(message, sizeof message, "cannot write to %s: %s", path, strerror(errno));
    refuse(tool, "local", message);
}

static void report(struct tool *tool, const sonde_record *record)
{
    output_record(&tool->output, record);
    const char *message = sonde_record_string(record, "error.message");
    /* A sample's line already has it. */
    bool is_shown = sonde_record_string(record, "group") && !tool->output.path &&
                    strcmp(tool->output.format, "text") == 0;
    if (message && !is_shown)
        console_message(tool->name, "%s", message);
}

static void cancel(void *probe)
{
    sonde_probe_cancel(probe);
}

static void follow(struct tool *tool)
{
    const sonde_record *record = NULL;
    for (sonde_event event; (event = sonde_probe_next(tool->probe, &record)) != SONDE_EVENT_DONE;) {
        if (signals_caught() || tool->output.error)
            sonde_probe_cancel(tool->probe);
        if (event == SONDE_EVENT_NONE)
            poll(&(struct pollfd){.fd = sonde_probe_fd(tool->probe), .events = POLLIN}, 1, -1);
        else if (event == SONDE_EVENT_RECORD)
            report(tool, record);
        else if (event == SONDE_EVENT_INTERVAL)
            output_interval(&tool->output, record);
        else if (event == SONDE_EVENT_PROGRESS)
            console_progress(sonde_record_string(record, "message"));
    }
    console_clear_progress();
}

static sonde_status run(struct tool *tool, char **argv)
{
    read_arguments(tool, argv);
    open_output(tool);
    if (tool->status == SONDE_OK)
        tool->status = sonde_probe_start(tool->probe);
    if (tool->status == SONDE_OK)
        follow(tool);
    else
        report(tool, sonde_probe_result(tool->probe));
    return output_close(&tool->output, tool->name) ? sonde_probe_status(tool->probe) : SONDE_FAILED;
}

int probe_tool_main(const char *probe_name, int argc, char **argv)
{
    struct tool tool = {.output = OUTPUT_DEFAULTS};
    snprintf(tool.name, sizeof tool.name, "sonde-%s", probe_name);
    const sonde_option *option = NULL;
    for (size_t i = 0; (option = sonde_probe_option(probe_name, i)); i++)
        flags_add_option(&tool.flags, option);
    output_add_flags(&tool.flags);
    flags_add_standard(&tool.flags);
    if (argc < 1)
        return SONDE_USAGE;
    if (flags_answer_standard(&tool.flags, argv,
                              &(struct usage){tool.name, "HOST", sonde_probe_summary(probe_name)}))
        return SONDE_OK;

    console_open();
    tool.probe = sonde_probe_new(probe_name);
    if (!tool.probe) {
        console_message(tool.name, "cannot start: %s", strerror(errno));
        return SONDE_FAILED;
    }
    signals_catch(cancel, tool.probe);
    sonde_status status = run(&tool, argv);
    signals_catch(NULL, NULL);
    sonde_probe_free(tool.probe);
    signals_reraise();
    return (int)status;
}
