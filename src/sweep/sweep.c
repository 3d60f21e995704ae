#include "sweep/sweep.h"

#include "api/handles.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "record/record.h"
#include "sweep/pairs.h"
#include "sweep/report.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool has_format(const struct sweep *sweep, const char *format)
{
    return strcmp(sweep->frame.output.format, format) == 0;
}

void sweep_say(struct sweep *sweep, struct text *text)
{
    struct output *output = &sweep->frame.output;
    char *words = text_finish(text);
    console_clear_progress();
    if (words && has_format(sweep, "text") && (output->path || !output->is_quiet))
        output_prose(output, words);
    else if (words && !output->is_quiet)
        fputs(words, stderr);
    free(words);
}

void sweep_emit(void *context, const json_t *record)
{
    struct sweep *sweep = context;
    if (!has_format(sweep, "text"))
        output_record(&sweep->frame.output, record_handle((json_t *)record));
}

static void mention_unreadable(const struct sweep *sweep, const struct folder *folder)
{
    if (folder->unreadable)
        console_message(sweep->frame.tool, "skipped %zu damaged or foreign lines in %s",
                        folder->unreadable, folder->path);
}

static void conclude(struct sweep *sweep, const char *out, struct failure *failure)
{
    struct text text = {0};
    text_add(&text, sweep->options->report ? "" : "\n");
    report_sweep(&text, &sweep->folder.results, out, sweep->options->max_loss, sweep->options->svg,
                 failure);
    sweep_say(sweep, &text);
}

static void report_again(struct sweep *sweep)
{
    struct failure *failure = &sweep->frame.failure;
    sweep->folder = (struct folder){sweep->operands[0], sweep_emit, .context = sweep};
    if (!folder_read(&sweep->folder, failure))
        return;
    mention_unreadable(sweep, &sweep->folder);
    conclude(sweep, sweep->options->out ? sweep->options->out : sweep->folder.path, failure);
}

static void compare(struct sweep *sweep)
{
    struct failure *failure = &sweep->frame.failure;
    struct folder before = {.path = sweep->operands[0]};
    sweep->folder.path = sweep->operands[1];
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%s/compare", sweep->folder.path);
    if (folder_read(&before, failure) && folder_read(&sweep->folder, failure)) {
        mention_unreadable(sweep, &before);
        mention_unreadable(sweep, &sweep->folder);
        struct text text = {0};
        report_comparison(&text, &before, &sweep->folder,
                          sweep->options->out ? sweep->options->out : beside, sweep->options->svg,
                          failure);
        sweep_say(sweep, &text);
    }
    folder_close(&before);
}

static bool open_far_end(struct sweep *sweep)
{
    const struct ssh_options *ssh = sweep->sets[SET_SSH].values;
    struct frame *frame = &sweep->frame;
    if (!ssh->destination)
        return true;
    char host[SSH_HOST_BYTES];
    const char *target = plan_option(&sweep->plan, "target");
    double given = 0;
    if (plan_option(&sweep->plan, "port"))
        parse_count(plan_option(&sweep->plan, "port"), &given);
    int port = (int)given;
    if (target)
        split_host_port(target, host, sizeof host, &port);
    else if (ssh_find_host(ssh, host, frame->deadline, signals_fd(), &frame->failure))
        plan_add_option(&sweep->plan, "target", host);
    return !has_failed(&frame->failure) &&
           ssh_far_end_open(&sweep->far, ssh, port, true, frame->deadline, signals_fd(),
                            &frame->failure);
}

static sonde_status measure_and_report(struct sweep *sweep)
{
    struct failure *failure = &sweep->frame.failure;
    /* Formats that make one document get the earlier cells too; those that append have had them. */
    bool is_document = has_format(sweep, "json") || has_format(sweep, "prometheus");
    sweep->folder = (struct folder){sweep->options->out,
                                    is_document && !sweep->options->dry_run ? sweep_emit : NULL,
                                    .context = sweep};
    if (!open_far_end(sweep) || !folder_adopt(&sweep->folder, &sweep->plan, failure))
        return cause_status(failure->cause);
    mention_unreadable(sweep, &sweep->folder);
    sonde_status status = sweep_run(sweep);
    ssh_far_end_close(&sweep->far);
    if (!sweep->folder.is_ours)
        return status;

    struct failure drawing = {0};
    conclude(sweep, sweep->folder.path, &drawing);
    failure_pass(failure, &drawing);
    return status == SONDE_OK ? cause_status(drawing.cause) : status;
}

/* With no cell to carry it, a failure gets a record of its own. */
static void report_failure(struct sweep *sweep, const char *probe)
{
    struct frame *frame = &sweep->frame;
    console_message(frame->tool, "%s", frame->failure.message);
    if (frame->output.records || frame->output.held.count)
        return;
    json_t *record = record_new(probe ? probe : "sweep");
    record_set_outcome(record, &frame->failure);
    sweep_emit(sweep, record);
    json_decref(record);
}

static int run(struct sweep *sweep)
{
    struct frame *frame = &sweep->frame;
    const char *probe = sweep->plan.subject ? sweep->plan.subject->probe : NULL;
    frame->output.is_series = frame->output.mixes_series = true;
    sonde_status status = SONDE_OK;
    if (frame_begin(frame, probe, sweep->timeout)) {
        if (probe)
            status = measure_and_report(sweep);
        else
            (sweep->options->compare ? compare : report_again)(sweep);
    }
    if (has_failed(&frame->failure))
        report_failure(sweep, probe);
    else if (status != SONDE_OK && frame->output.is_quiet)
        console_message(frame->tool, "some cells failed; see %s", sweep->folder.path);
    ssh_far_end_close(&sweep->far);
    folder_close(&sweep->folder);
    plan_free(&sweep->plan);
    for (size_t i = 0; i < SWEEP_SETS; i++)
        options_free(&sweep->sets[i]);
    return frame_end(frame, status == SONDE_OK ? cause_status(frame->failure.cause) : status);
}

int sweep_main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--pair-end") == 0)
        return pair_end_main();
    if (argc < 1 || !library_is_ready())
        return SONDE_FAILED;
    struct sweep sweep = {0};
    frame_init(&sweep.frame, "sonde-sweep");
    return sweep_read_command(&sweep, argv) ? run(&sweep) : SONDE_OK;
}
