#include "frame.h"

#include "console.h"
#include "net/clock.h"
#include "net/thread.h"
#include "signals.h"

#include <string.h>

/* The time to stop in good order and write the record, before the process is ended by force. */
#define GRACE (3 * SECOND)

void frame_init(struct frame *frame, const char *tool)
{
    *frame = (struct frame){.tool = tool,
                            .output = OUTPUT_DEFAULTS,
                            .began = clock_monotonic(),
                            .deadline = NEVER,
                            .lock_fd = -1};
    console_open();
}

bool frame_answer_standard(struct frame *frame, char **argv, const char *operands,
                           const char *summary)
{
    output_add_flags(&frame->flags);
    flags_add_table(&frame->flags, &cron_table);
    flags_add_standard(&frame->flags);
    if (flags_answer_standard(&frame->flags, argv, &(struct usage){frame->tool, operands, summary}))
        return true;
    if (!options_init(&frame->cron, &cron_table))
        failure_set_errno(&frame->failure, "cannot start");
    return false;
}

bool frame_take_flag(struct frame *frame, struct arguments *arguments, struct options *sets,
                     size_t count)
{
    if (output_take_flag(&frame->output, arguments)) {
        if (*arguments->problem)
            failure_set(&frame->failure, CAUSE_USAGE, "%s", arguments->problem);
        return true;
    }
    /* A log may serve as its own lock. */
    const struct flag *flag = arguments->flag;
    if (flag->value && strcmp(flag->value, "FILE") == 0 && strcmp(flag->name, "lock") != 0)
        output_spare(&frame->output, arguments->text);
    for (size_t i = 0; i <= count; i++) {
        struct options *set = i < count ? &sets[i] : &frame->cron;
        const struct sonde_option *row = option_find(set->table, arguments->flag->name);
        if (row && set->values && set->given)
            options_set(set, row, arguments->text, &frame->failure);
        if (row)
            return true;
    }
    return false;
}

bool frame_begin(struct frame *frame, const char *probe, nanos timeout)
{
    signals_catch(NULL, NULL);
    if (timeout) {
        frame->deadline = frame->began + timeout;
        signals_exit_after(timeout + GRACE, frame->tool, output_timeout_status(&frame->output));
    }
    if (frame->output.is_quiet)
        console_hide_progress();
    return output_open(&frame->output, probe, &frame->failure) &&
           cron_await_start(frame->cron.values, frame->deadline, &frame->lock_fd, &frame->failure);
}

int frame_end(struct frame *frame, sonde_status status)
{
    console_clear_progress();
    int exit_status = output_close(&frame->output, frame->tool, status);
    close_fd(&frame->lock_fd);
    options_free(&frame->cron);
    signals_reraise();
    return exit_status;
}
