#include "exec/exec.h"

#include "cli/child.h"
#include "exec/documents.h"
#include "exec/iperf3_result.h"
#include "exec/picks.h"
#include "input/source.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define AT(member) .offset = offsetof(struct exec_options, member)

static const struct sonde_option rows[] = {
    {"bytes", .letter = "n", .type = OPTION_SIZE, AT(bytes), .min = 1, .max = 0x1p53,
     .help = "the command moves this much"},
    {"file", .letter = "F", .type = OPTION_TEXT, AT(file), .value = "FILE",
     .help = "the command moves this local file or folder"},
    {"parse", .type = OPTION_TEXT, AT(parse), .value = "json|iperf3", .choices = "json iperf3",
     .help = "take the figures from the JSON that it prints"},
    {"metric", .type = OPTION_LIST, AT(metrics), .value = "KEY=PATH[*FACTOR]",
     .example = "throughput_bps=speed_download*8", .help = "where in that JSON a figure is"},
    {"input", .type = OPTION_TEXT, AT(input), .value = "FILE",
     .help = "read the JSON from this file, and run nothing"},
    {ENCODING_ROW, AT(encoding)},
    {"target", .letter = "c", .type = OPTION_TEXT, AT(target), .value = "HOST",
     .accepts = text_is_printable, .help = "the far end, for the record"},
    {"name", .type = OPTION_TEXT, AT(name), .value = "NAME", .accepts = text_is_printable,
     .help = "what the record calls the program"},
    {"reverse", .letter = "R", .type = OPTION_SWITCH, AT(reverse),
     .help = "the data comes from the far end"},
    {"label", .type = OPTION_LIST, AT(labels), .value = "KEY=VALUE", .accepts = is_label,
     .example = "site_name=Geneva", .help = "add a label to the record; may be repeated"},
    {"timeout", .type = OPTION_TIME, AT(timeout), .min = 0.001, .max = 366 * 86400,
     .example = "30s", .help = "hard limit on the whole run"},
};

const struct option_table exec_table = OPTION_TABLE(rows, struct exec_options);

static bool has_command(const struct exec_call *call)
{
    return call->argv && call->argv[0];
}

static bool reads_json(const struct exec_options *options)
{
    return options->parse || options->metrics.count > 0;
}

static bool reads_iperf3(const struct exec_options *options)
{
    return options->parse && strcmp(options->parse, "iperf3") == 0;
}

static const char *usage_problem(const struct exec_call *call)
{
    const struct exec_options *options = call->options;
    if (!!options->bytes + !!options->file + reads_json(options) > 1)
        return "--bytes, --file and --parse or --metric contradict each other; give one";
    if (reads_iperf3(options) && (options->metrics.count > 0 || options->reverse))
        return "--parse iperf3 finds the figures and their direction itself; drop --metric and -R";
    if (options->input && (has_command(call) || !reads_json(options)))
        return "--input takes the place of a COMMAND, and needs --parse or --metric";
    if (!has_command(call) && !reads_json(options))
        return "name the COMMAND to run, after --";
    return NULL;
}

bool exec_validate(const struct exec_call *call, struct failure *failure)
{
    const char *problem = usage_problem(call);
    return problem ? failure_set(failure, CAUSE_USAGE, "%s", problem)
                   : picks_validate(&call->options->metrics, failure);
}

/* Only the program's name: its arguments can hold a password. */
static json_t *blank_record(const struct exec_call *call)
{
    const struct exec_options *options = call->options;
    json_t *record = record_new("exec");
    record_set_text(record, KEY_TARGET, options->target);
    record_add_labels(record, &options->labels);
    const char *program = has_command(call) ? basename(call->argv[0]) : options->parse;
    record_set_text(record, KEY_OPTIONS_PROGRAM, options->name ? options->name : program);
    if (options->reverse)
        record_set_flag(record, KEY_OPTIONS_REVERSE, true);
    return record;
}

/* The bytes of a regular file, or of all those in a folder; -1 with errno set. */
static int64_t size_of(const char *path)
{
    char *paths[] = {(char *)path, NULL};
    FTS *tree = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    int64_t bytes = 0;
    int error = tree ? 0 : errno;
    for (FTSENT *entry; !error && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F)
            bytes += entry->fts_statp->st_size;
        else if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR)
            error = entry->fts_errno;
    }
    if (tree)
        fts_close(tree);
    errno = error;
    return error ? -1 : bytes;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void record_child(json_t *record, const struct child *child)
{
    if (!child->has_exited)
        return;
    double elapsed_s = nanos_to_seconds(child->ended - child->began);
    double user_s = seconds_of(child->usage.ru_utime);
    double system_s = seconds_of(child->usage.ru_stime);
    record_set(record, METRIC_ELAPSED_S, elapsed_s);
    record_set(record, METRIC_COMMAND_USER_S, user_s);
    record_set(record, METRIC_COMMAND_SYSTEM_S, system_s);
    record_set(record, METRIC_COMMAND_CPU_RATIO, (user_s + system_s) / elapsed_s);
    if (WIFEXITED(child->status))
        record_set_count(record, METRIC_COMMAND_EXIT_STATUS, WEXITSTATUS(child->status));
}

static bool run(const struct exec_call *call, struct child *child, json_t *record,
                struct failure *failure)
{
    struct child_plan plan = {.argv = call->argv,
                              .input = call->is_attended ? CHILD_INHERIT : CHILD_NULL,
                              .output = call->shows_output ? CHILD_TO_STDERR : CHILD_NULL,
                              .errors = call->shows_output ? CHILD_TO_STDERR : CHILD_PIPE,
                              .may_prompt = call->is_attended};
    if (reads_json(call->options))
        plan.output = CHILD_PIPE;
    bool succeeded = child_run(child, &plan, NULL, call->deadline, call->cancel_fd, failure);
    record_child(record, child);
    return succeeded;
}

static void time_command(const struct exec_call *call, json_t *record, struct failure *failure)
{
    const struct exec_options *options = call->options;
    /* A move leaves nothing to measure afterwards, and a download nothing before. */
    int64_t before = options->file ? size_of(options->file) : -1;
    struct child child;
    bool succeeded = run(call, &child, record, failure);
    child_free(&child);
    if (!succeeded || !(options->file || options->bytes))
        return;
    int64_t bytes = options->file ? size_of(options->file) : options->bytes;
    if (bytes < 0 && before < 0) {
        failure_set(failure, CAUSE_INPUT, "cannot find the size of %s: %s", options->file,
                    strerror(errno));
        return;
    }
    bytes = bytes > 0 ? bytes : before;
    if (bytes <= 0) {
        failure_set(failure, CAUSE_NO_DATA, "%s holds no data", options->file);
        return;
    }
    json_t *figures = record_make_figures(record, options->reverse ? REVERSE : FORWARD);
    record_set(figures, METRIC_THROUGHPUT_BPS,
               8 * (double)bytes / record_number(record, METRIC_ELAPSED_S));
    record_set_count(figures, METRIC_BYTES, bytes);
}

static void parse(const struct exec_call *call, const struct text *text, const char *name,
                  json_t *record, struct failure *failure)
{
    const struct exec_options *options = call->options;
    json_t *documents =
        documents_parse(text, name, options->encoding, reads_iperf3(options), failure);
    if (documents && reads_iperf3(options))
        iperf3_read_documents(documents, !has_command(call), record, failure);
    else if (documents)
        picks_apply(&options->metrics, documents, options->reverse ? REVERSE : FORWARD, record,
                    failure);
    json_decref(documents);
}

static void parse_command(const struct exec_call *call, json_t *record, struct failure *failure)
{
    struct child child;
    struct failure of_run = {0};
    struct failure of_output = {0};
    if (run(call, &child, record, &of_run))
        parse(call, &child.output, "the command's output", record, failure);
    else if (of_run.cause == CAUSE_COMMAND && reads_iperf3(call->options))
        parse(call, &child.output, "", record, &of_output);
    /* iperf3 tells why it failed in its JSON alone. */
    if (has_failed(&of_run))
        *failure = of_output.cause == CAUSE_COMMAND ? of_output : of_run;
    child_free(&child);
}

static void parse_saved(const struct exec_call *call, json_t *record, struct failure *failure)
{
    const char *path = call->options->input;
    path = path && strcmp(path, "-") != 0 ? path : NULL;
    struct text text = {0};
    if (documents_read(path, call->deadline, call->cancel_fd, &text, failure))
        parse(call, &text, path ? path : "stdin", record, failure);
    free(text.data);
}

json_t *exec_measure(const struct exec_call *call, struct failure *failure)
{
    json_t *record = blank_record(call);
    if (!has_failed(failure) && exec_validate(call, failure)) {
        if (!has_command(call))
            parse_saved(call, record, failure);
        else if (reads_json(call->options))
            parse_command(call, record, failure);
        else
            time_command(call, record, failure);
    }
    record_set_outcome(record, failure);
    return record;
}
