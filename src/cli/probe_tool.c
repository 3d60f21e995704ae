#include "probe_tool.h"

#include "base/units.h"
#include "console.h"
#include "frame.h"
#include "iperf3_hints.h"
#include "net/address.h"
#include "net/clock.h"
#include "signals.h"
#include "ssh.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

struct tool {
    struct frame frame;
    const char *probe_name;
    sonde_probe *probe;
    const char *host;
    double timeout_s, port;
    struct options ssh;
    struct ssh_far_end far;
    const struct probe_plot *plot;
    url_taker *take_url; /* or NULL */
    const char *plot_path;
    bool has_plot_option; /* the user gave it */
};

/* Goes on after a mistake, so that the record of it still has its target, options and labels. */
static void set(struct tool *tool, const char *name, const char *value)
{
    if (sonde_probe_set(tool->probe, name, value) == SONDE_OK)
        return;
    const char *code = sonde_record_string(sonde_probe_result(tool->probe), "error.code");
    failure_set(&tool->frame.failure, code ? cause_from_code(code) : CAUSE_LOCAL, "%s",
                sonde_probe_error(tool->probe));
}

static bool is_url(const char *operand)
{
    return operand && strchr(operand, '/');
}

/* No message repeats a URL, which may hold a password. */
static void take_url_operand(struct tool *tool, const char *url)
{
    struct failure *failure = &tool->frame.failure;
    if (tool->host)
        failure_set(failure, CAUSE_USAGE, "one HOST or URL is measured at a time");
    else if (tool->take_url)
        tool->take_url(tool->probe, url, failure);
    else
        failure_set(failure, CAUSE_USAGE,
                    "give a HOST, such as far.example.org; only sonde-check and sonde-tcp take a "
                    "URL");
    tool->host = url;
}

static void take_host(struct tool *tool, const char *host)
{
    if (is_url(host) || is_url(tool->host)) {
        take_url_operand(tool, host);
        return;
    }
    if (tool->host) {
        failure_set(&tool->frame.failure, CAUSE_USAGE,
                    "one HOST is measured at a time, not '%.100s' and '%.100s'", tool->host, host);
        return;
    }
    tool->host = host;
    set(tool, "target", host);
}

static void take_flag(struct tool *tool, struct arguments *arguments)
{
    const char *name = arguments->flag->name;
    tool->frame.output.is_series |= strcmp(name, "every") == 0 || strcmp(name, "count") == 0;
    tool->has_plot_option |= tool->plot && strcmp(name, tool->plot->option) == 0;
    if (strcmp(name, "target") == 0)
        take_host(tool, arguments->text);
    else if (strcmp(name, "plot") == 0)
        tool->plot_path = arguments->text;
    else if (!frame_take_flag(&tool->frame, arguments, &tool->ssh, 1))
        set(tool, name, arguments->text);
    if (strcmp(name, "timeout") == 0 && !has_failed(&tool->frame.failure))
        parse_time(arguments->text, &tool->timeout_s);
    if (strcmp(name, "port") == 0 && !has_failed(&tool->frame.failure))
        parse_count(arguments->text, &tool->port);
}

/* Reads on after a mistake, because a later flag can say how to report it. */
static void read_arguments(struct tool *tool, char **argv)
{
    struct failure *failure = &tool->frame.failure;
    struct arguments arguments = {.flags = &tool->frame.flags, .rest = argv + 1};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        const char *hint =
            kind == ARGUMENT_UNKNOWN ? iperf3_hint(tool->probe_name, arguments.text) : NULL;
        if (hint)
            failure_set(failure, CAUSE_USAGE, "there is no %s here: %s", arguments.unknown, hint);
        else if (kind == ARGUMENT_OPERAND)
            take_host(tool, arguments.text);
        else if (kind == ARGUMENT_FLAG)
            take_flag(tool, &arguments);
        else
            failure_set(failure, CAUSE_USAGE, "%s", arguments.problem);
    }
}

static bool open_far_end(struct tool *tool)
{
    const struct ssh_options *ssh = tool->ssh.values;
    struct frame *frame = &tool->frame;
    if (!ssh->destination)
        return ssh_validate(ssh, &frame->failure);
    if (is_url(tool->host))
        return failure_set(&frame->failure, CAUSE_USAGE, "--ssh does not go with a URL");
    char text[SSH_HOST_BYTES];
    int port = (int)tool->port;
    if (tool->host)
        split_host_port(tool->host, text, sizeof text, &port);
    else if (ssh_find_host(ssh, text, frame->deadline, signals_fd(), &frame->failure))
        set(tool, "target", text);
    if (has_failed(&frame->failure) ||
        !ssh_far_end_open(&tool->far, ssh, port, true, frame->deadline, signals_fd(),
                          &frame->failure))
        return false;
    snprintf(text, sizeof text, "%d", tool->far.port);
    set(tool, "port", text);
    return sonde_probe_set_key(tool->probe, tool->far.key) == SONDE_OK;
}

/* The probe gets what the waits before it have left of --timeout. */
static void shorten_timeout(struct tool *tool)
{
    double left_s = nanos_to_seconds(tool->frame.deadline - clock_monotonic());
    if (tool->frame.deadline == NEVER || left_s > tool->timeout_s - 0.05)
        return;
    char text[32];
    snprintf(text, sizeof text, "%.3f", fmax(left_s, 0.001));
    set(tool, "timeout", text);
}

static void cancel(void *probe)
{
    sonde_probe_cancel(probe);
}

static void follow(struct tool *tool)
{
    struct output *output = &tool->frame.output;
    const sonde_record *record = NULL;
    signals_catch(cancel, tool->probe);
    for (sonde_event event; (event = sonde_probe_next(tool->probe, &record)) != SONDE_EVENT_DONE;) {
        if (signals_caught() || output->error)
            sonde_probe_cancel(tool->probe);
        if (event == SONDE_EVENT_NONE)
            poll(&(struct pollfd){.fd = sonde_probe_fd(tool->probe), .events = POLLIN}, 1, -1);
        else if (event == SONDE_EVENT_RECORD)
            output_report(output, record, tool->frame.tool);
        else if (event == SONDE_EVENT_INTERVAL && (!tool->plot_path || tool->has_plot_option))
            output_interval(output, record);
        else if (event == SONDE_EVENT_PROGRESS)
            console_progress(sonde_record_string(record, "message"));
    }
    signals_catch(NULL, NULL);
}

/* Of several samples, the last. Having no gnuplot does not fail the measurement. */
static sonde_status draw(struct tool *tool, sonde_status status)
{
    const sonde_record *record = sonde_probe_result(tool->probe);
    struct failure failure = {0};
    if (!tool->plot_path ||
        !(sonde_record_count(record, "forward") || sonde_record_count(record, "reverse")) ||
        tool->plot->draw(record, tool->plot_path, &failure))
        return status;
    console_message(tool->frame.tool, "%s", failure.message);
    return status == SONDE_OK && failure.cause != CAUSE_UNSUPPORTED ? SONDE_FAILED : status;
}

static sonde_status run(struct tool *tool)
{
    struct frame *frame = &tool->frame;
    if (tool->plot_path && tool->plot->check(tool->plot_path, &frame->failure) &&
        !tool->has_plot_option)
        set(tool, tool->plot->option, tool->plot->value);
    if (frame_begin(frame, tool->probe_name, nanos_from_seconds(tool->timeout_s)) &&
        open_far_end(tool))
        shorten_timeout(tool);
    if (has_failed(&frame->failure))
        sonde_probe_fail(tool->probe, cause_code(frame->failure.cause), frame->failure.message);
    if (!has_failed(&frame->failure) && sonde_probe_start(tool->probe) == SONDE_OK)
        follow(tool);
    else
        output_report(&frame->output, sonde_probe_result(tool->probe), frame->tool);
    ssh_far_end_close(&tool->far);
    return draw(tool, sonde_probe_status(tool->probe));
}

int probe_tool_main(const char *probe_name, int argc, char **argv)
{
    return probe_tool_main_with_plot(probe_name, NULL, argc, argv);
}

int probe_tool_main_with_plot(const char *probe_name, const struct probe_plot *plot, int argc,
                              char **argv)
{
    return probe_tool_main_with_urls(probe_name, plot, NULL, argc, argv);
}

int probe_tool_main_with_urls(const char *probe_name, const struct probe_plot *plot,
                              url_taker *take_url, int argc, char **argv)
{
    static const struct flag plot_flag = {"plot", .value = "FILE",
                                          .help = "draw the measurement, as FILE.png or FILE.svg"};
    char name[32];
    snprintf(name, sizeof name, "sonde-%s", probe_name);
    struct tool tool = {.probe_name = probe_name, .plot = plot, .take_url = take_url};
    frame_init(&tool.frame, name);
    const sonde_option *option = NULL;
    for (size_t i = 0; (option = sonde_probe_option(probe_name, i)); i++)
        flags_add_option(&tool.frame.flags, option);
    flags_add(&tool.frame.flags, &plot_flag, plot != NULL);
    flags_add_table(&tool.frame.flags, &ssh_table);
    if (argc < 1)
        return SONDE_USAGE;
    const char *operands = strcmp(probe_name, "host") == 0 ? "[HOST]" : "HOST";
    if (take_url)
        operands = "HOST|URL";
    if (frame_answer_standard(&tool.frame, argv, operands, sonde_probe_summary(probe_name)))
        return SONDE_OK;

    sonde_status status = SONDE_FAILED;
    tool.probe = sonde_probe_new(probe_name);
    if (tool.probe && options_init(&tool.ssh, &ssh_table)) {
        read_arguments(&tool, argv);
        status = run(&tool);
    } else {
        console_message(name, "cannot start: %s", strerror(errno));
    }
    options_free(&tool.ssh);
    sonde_probe_free(tool.probe);
    return frame_end(&tool.frame, status);
}
