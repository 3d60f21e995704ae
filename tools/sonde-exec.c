#include "api/handles.h"
#include "cli/console.h"
#include "cli/frame.h"
#include "cli/signals.h"
#include "exec/exec.h"

/* Returns the command: the words from the first that is not an option. */
static char **read_arguments(struct frame *frame, struct options *options, char **argv)
{
    struct arguments arguments = {.flags = &frame->flags, .rest = argv + 1};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_OPERAND)
            return arguments.rest - 1;
        if (kind == ARGUMENT_FLAG)
            frame_take_flag(frame, &arguments, options, 1);
        else
            failure_set(&frame->failure, CAUSE_USAGE, "%s", arguments.problem);
    }
    return NULL;
}

static sonde_status run(struct frame *frame, struct options *options, char **argv)
{
    struct exec_call call = {.options = options->values,
                             .argv = read_arguments(frame, options, argv),
                             .is_attended = true};
    exec_validate(&call, &frame->failure);
    frame_begin(frame, "exec", call.options->timeout);
    call.deadline = frame->deadline;
    call.cancel_fd = signals_fd();
    call.shows_output = !frame->output.is_quiet;
    json_t *record = exec_measure(&call, &frame->failure);
    output_report(&frame->output, record_handle(record), frame->tool);
    sonde_status status = record_status(record);
    json_decref(record);
    return status;
}

int main(int argc, char **argv)
{
    struct frame frame;
    frame_init(&frame, "sonde-exec");
    frame.flags.end_at_operand = true;
    flags_add_table(&frame.flags, &exec_table);
    if (argc < 1 || frame_answer_standard(&frame, argv, "-- COMMAND...",
                                          "any other tool or file copy, as a record"))
        return SONDE_OK;

    struct options options = {0};
    sonde_status status = SONDE_FAILED;
    if (library_is_ready() && options_init(&options, &exec_table))
        status = run(&frame, &options, argv);
    else
        console_message(frame.tool, "cannot start: out of memory");
    options_free(&options);
    return frame_end(&frame, status);
}
