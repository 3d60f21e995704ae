#include "flow/flow_tool.h"

#include "api/handles.h"
#include "cli/console.h"
#include "cli/frame.h"
#include "cli/signals.h"
#include "flow/capture.h"
#include "flow/exports.h"
#include "flow/ranking.h"
#include "input/source.h"
#include "net/clock.h"
#include "record/findings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct flow_options {
    struct analysis_plan plan;
    const char *interface;
    struct option_list labels;
    nanos time;
    int64_t top;
};

#define AT(member) .offset = offsetof(struct flow_options, member)

static const struct sonde_option rows[] = {
    {"flows", .type = OPTION_SWITCH, AT(plan.by_connection),
     .help = "a record for each connection, not for each transfer"},
    {"min-bytes", .type = OPTION_SIZE, AT(plan.min_bytes), .max = 0x1p60, .fallback = "1M",
     .help = "hide transfers smaller than this"},
    {"merge-window", .type = OPTION_TIME, AT(plan.merge_window), .max = 3600, .fallback = "2.5s",
     .help = "streams that start this close together can be one transfer"},
    {"idle", .type = OPTION_TIME, AT(plan.idle), .min = 0.1, .max = 86400, .example = "2min",
     .help = "this much idle time ends a transfer (default 45s; with --flows, 15min)"},
    {"max-flows", .type = OPTION_COUNT, AT(plan.max_flows), .min = 1, .max = 1e8,
     .fallback = "100000", .help = "maximum connections tracked at once"},
    {"sampled", .type = OPTION_SWITCH, AT(plan.is_sampled),
     .help = "mark exports as sampled, which their CSV does not say"},
    {ENCODING_ROW, AT(plan.encoding)},
    {"filter", .type = OPTION_TEXT, AT(plan.filter), .value = "BPF", .example = "'tcp port 2811'",
     .help = "read only the packets that this capture filter passes"},
    {"interface", .letter = "i", .type = OPTION_TEXT, AT(interface), .value = "INTERFACE",
     .example = "eth0", .help = "capture live on this interface"},
    {"time", .letter = "t", .type = OPTION_TIME, AT(time), .min = 0.1, .max = 366 * 86400,
     .help = "end a live capture after this long"},
    {"top", .type = OPTION_COUNT, AT(top), .min = 1, .max = 10000, .fallback = "20",
     .help = "rows of the text table"},
    {"label", .type = OPTION_LIST, AT(labels), .value = "KEY=VALUE", .accepts = is_label,
     .example = "site_name=Geneva", .help = "add a label to each record; may be repeated"},
};

static const struct option_table table = OPTION_TABLE(rows, struct flow_options);

struct tool {
    struct frame frame;
    struct options set;
    const struct flow_options *options;
    char **paths; /* the operands, moved to the front of argv */
    size_t path_count;
    struct analysis analysis;
    struct ranking ranking;
    struct failure failure; /* of the input */
    bool is_ending;         /* flows that come now are the ones that a failure cut short */
    bool failure_is_recorded;
};

static bool is_text(const struct tool *tool)
{
    return strcmp(tool->frame.output.format, "text") == 0;
}

static void put_record(struct tool *tool, json_t *record, const struct failure *failure)
{
    record_add_labels(record, &tool->options->labels);
    record_set_outcome(record, failure);
    output_record(&tool->frame.output, record_handle(record));
    json_decref(record);
    tool->failure_is_recorded |= has_failed(failure);
}

static void take_flow(void *context, const struct flow *flow)
{
    struct tool *tool = context;
    if (is_text(tool)) {
        ranking_add(&tool->ranking, flow);
        return;
    }
    json_t *record = flow_record(flow);
    int64_t drops = tool->analysis.tally.kernel_drops;
    if (drops > 0)
        finding_set_remedy(record_add_finding(record, FINDING_CAPTURE_DROPS, DIRECTIONS,
                                              "The kernel has dropped %" PRId64 " packets of this "
                                              "capture, so the counts may be too low.",
                                              drops),
                           "Narrow the capture with --filter.");
    put_record(tool, record, tool->is_ending ? &tool->failure : &(struct failure){0});
}

static void catch_up(void *context)
{
    output_catch_up(&((struct tool *)context)->frame.output);
}

static void read_input(struct tool *tool, struct input *input, const char *path,
                       struct failure *failure)
{
    struct stat file;
    bool is_plain_file = !input->is_zipped && stat(path, &file) == 0 && S_ISREG(file.st_mode);
    if (input->kind == INPUT_CAPTURE && tool->path_count > 1 &&
        !overlap_begin_file(&tool->analysis.overlap))
        failure_set_errno(failure, "cannot read %s", input->name);
    else if (input->kind == INPUT_CAPTURE)
        capture_read(&tool->analysis, input, failure);
    else if (input->kind == INPUT_EMPTY)
        failure_set(failure, CAUSE_INPUT, "%s is empty", input->name);
    else if (input->kind == INPUT_UNKNOWN)
        failure_set(failure, CAUSE_INPUT,
                    "%s is not a pcap or pcapng capture, an nfcapd file or nfdump's CSV, plain or "
                    "in gzip or xz",
                    input->name);
    else if (tool->options->plan.filter)
        failure_set(failure, CAUSE_USAGE,
                    "--filter is for captures, and %s is not one; filter exports with nfdump",
                    input->name);
    else if (input->kind == INPUT_TEXT)
        exports_read_text(&tool->analysis, input, failure);
    else if (is_plain_file)
        exports_read_nfcapd(&tool->analysis, path, false, failure);
    else
        failure_set(failure, CAUSE_INPUT,
                    "%s is nfcapd data, which nfdump reads only from a plain file", input->name);
}

static void read_path(struct tool *tool, const char *path, struct failure *failure)
{
    struct stat file;
    if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISDIR(file.st_mode)) {
        if (tool->options->plan.filter)
            failure_set(failure, CAUSE_USAGE, "--filter is for captures, and %s is a folder", path);
        else
            exports_read_nfcapd(&tool->analysis, path, true, failure);
        return;
    }
    struct input input;
    if (input_open_unzipped(&input, path, failure))
        read_input(tool, &input, path, failure);
    input_close(&input);
}

static void note_failure(struct tool *tool, const struct failure *failure)
{
    if (!has_failed(failure))
        return;
    console_message(tool->frame.tool, "%s", failure->message);
    failure_set(&tool->failure, failure->cause, "%s", failure->message);
}

/* The files are one input, so a connection can run on from one into the next. */
static void read_all(struct tool *tool)
{
    const struct flow_options *options = tool->options;
    struct failure failure = {0};
    if (options->interface)
        capture_live(&tool->analysis, options->interface,
                     options->time ? clock_monotonic() + options->time : NEVER, &failure);
    else if (tool->path_count == 0)
        read_path(tool, "-", &failure);
    for (size_t i = 0; i < tool->path_count && failure.cause != CAUSE_USAGE && !signals_caught();
         i++) {
        note_failure(tool, &failure);
        failure = (struct failure){0};
        read_path(tool, tool->paths[i], &failure);
    }
    if (signals_caught() && !options->interface)
        failure = (struct failure){CAUSE_CANCELLED, "interrupted"};
    if (analysis_ran_out_of_memory(&tool->analysis))
        failure_set(&failure, CAUSE_LOCAL, "memory ran out; lower --max-flows");
    note_failure(tool, &failure);
}

static void warn(const struct tool *tool, int64_t count, const char *what)
{
    if (count > 0)
        console_message(tool->frame.tool, "%s: %" PRId64, what, count);
}

static void put_table(struct tool *tool)
{
    struct output *output = &tool->frame.output;
    struct text text = {0};
    ranking_write(&tool->ranking, &tool->analysis, &text);
    if (has_failed(&tool->failure))
        text_add(&text, "partial: %s\n", tool->failure.message);
    char *lines = text_finish(&text);
    bool is_wanted = output->path || !output->is_quiet || has_failed(&tool->failure);
    if (is_wanted)
        output_prose(output, lines);
    free(lines);
}

/* A plugin has to print its line, and an exposition has to replace the last one. */
static void report_no_transfers(struct tool *tool)
{
    const char *format = tool->frame.output.format;
    if (strcmp(format, "nagios") != 0 && strcmp(format, "prometheus") != 0)
        return;
    json_t *record = record_new("flow");
    record_add_finding(record, FINDING_NO_TRANSFERS, DIRECTIONS,
                       "The input has no transfer of --min-bytes or more.");
    put_record(tool, record, &tool->failure);
}

static sonde_status conclude(struct tool *tool)
{
    const struct tally *tally = &tool->analysis.tally;
    warn(tool, tally->kernel_drops, "packets that the kernel dropped");
    warn(tool, tally->in_earlier_file, "packets left out because an earlier file had them");
    warn(tool, tally->unreadable, "packets or lines left out as malformed or cut too short");
    warn(tool, analysis_evicted(&tool->analysis), "flows evicted from a full table (--max-flows)");

    bool failed = has_failed(&tool->failure);
    bool read_some = tally->packets + tally->pieces > 0;
    if (is_text(tool) && (read_some || !failed))
        put_table(tool);
    else if (!is_text(tool) && failed && !tool->failure_is_recorded)
        put_record(tool, record_new("flow"), &tool->failure);
    else if (!failed && tally->shown == 0)
        report_no_transfers(tool);
    return failed && read_some ? SONDE_PARTIAL : cause_status(tool->failure.cause);
}

static void read_arguments(struct tool *tool, char **argv)
{
    struct failure *failure = &tool->frame.failure;
    struct arguments arguments = {.flags = &tool->frame.flags, .rest = argv + 1};
    tool->paths = argv;
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_OPERAND)
            tool->paths[tool->path_count++] = (char *)arguments.text;
        else if (kind == ARGUMENT_FLAG)
            frame_take_flag(&tool->frame, &arguments, &tool->set, 1);
        else
            failure_set(failure, CAUSE_USAGE, "%s", arguments.problem);
    }
    const struct flow_options *options = tool->options;
    if (options->interface && tool->path_count > 0)
        failure_set(failure, CAUSE_USAGE, "give either --interface or files, not both");
    if (options->time && !options->interface)
        failure_set(failure, CAUSE_USAGE, "--time ends a live capture, so it needs --interface");
    if (!options->interface && tool->path_count == 0 && isatty(STDIN_FILENO))
        failure_set(failure, CAUSE_USAGE, "name a capture, nfcapd files or an --interface");
}

static void run(struct tool *tool)
{
    if (!frame_begin(&tool->frame, "flow", 0)) {
        note_failure(tool, &tool->frame.failure);
        return;
    }
    if (!analysis_init(&tool->analysis, &tool->options->plan, take_flow, tool) ||
        !ranking_init(&tool->ranking, (size_t)tool->options->top)) {
        note_failure(tool, &(struct failure){CAUSE_LOCAL, "memory ran out; lower --max-flows"});
        return;
    }
    tool->analysis.heartbeat = catch_up;
    read_all(tool);
    tool->is_ending = true;
    analysis_flush(&tool->analysis);
}

int flow_tool_main(char **argv)
{
    struct tool tool = {.is_ending = false};
    frame_init(&tool.frame, "sonde-flow");
    flags_add_table(&tool.frame.flags, &table);
    if (frame_answer_standard(&tool.frame, argv, "[FILE|FOLDER]...",
                              "passive throughput from captures and flow exports"))
        return SONDE_OK;
    tool.frame.output.is_series = tool.frame.output.mixes_series = true;

    sonde_status status = SONDE_FAILED;
    if (library_is_ready() && options_init(&tool.set, &table)) {
        tool.options = tool.set.values;
        read_arguments(&tool, argv);
        run(&tool);
        status = conclude(&tool);
    } else {
        console_message(tool.frame.tool, "cannot start: %s", strerror(errno));
    }
    analysis_free(&tool.analysis);
    ranking_free(&tool.ranking);
    options_free(&tool.set);
    return frame_end(&tool.frame, status);
}
