#include "base/units.h"
#include "sweep/pairs.h"
#include "sweep/sweep.h"

#include <string.h>

#define AT(member) .offset = offsetof(struct sweep_options, member)

static const struct sonde_option rows[] = {
    {"vary", .type = OPTION_LIST, AT(vary), .value = "NAME=LIST",
     .help = "try each value of an option, as in streams=1,2,4..64; may be repeated"},
    {"out", .type = OPTION_TEXT, AT(out), .value = "DIR",
     .help = "keep the cells and plots here; the same command resumes"},
    {"repeat", .type = OPTION_COUNT, AT(repeat), .min = 1, .max = PLAN_MAX_REPEAT, .fallback = "1",
     .help = "measure every point this many times"},
    {"total-window", .type = OPTION_SWITCH, AT(total_window),
     .help = "divide the window among the streams"},
    {"rest", .type = OPTION_TIME, AT(rest), .max = 86400, .fallback = "1s",
     .help = "leave the path idle this long before each cell"},
    {"max-loss", .type = OPTION_NUMBER, AT(max_loss), .max = 1, .value = "SHARE",
     .fallback = "0.1%", .help = "udp: recommend the highest rate that loses no more"},
    {"before-cell", .type = OPTION_TEXT, AT(before_cell), .value = "COMMAND",
     .help = "run this first, with each varied value in $SONDE_NAME"},
    {"pair", .type = OPTION_LIST, AT(pairs), .value = "SRC,DST",
     .help = "instead of HOST: measure from SRC, through ssh; may be repeated"},
    {"dry-run", .type = OPTION_SWITCH, AT(dry_run), .help = "state the time and traffic, and stop"},
    {"svg", .type = OPTION_SWITCH, AT(svg), .help = "draw SVG instead of PNG"},
    {"report", .type = OPTION_SWITCH, AT(report),
     .help = "with DIR alone: report on a sweep again"},
    {"compare", .type = OPTION_SWITCH, AT(compare),
     .help = "with DIR1 DIR2 alone: plot before against after"},
};

static const struct option_table sweep_table = OPTION_TABLE(rows, struct sweep_options);

/* The flags depend on the probe, which is the first word. */
static const struct subject *add_flags(struct sweep *sweep, const char *first_word)
{
    struct flags *flags = &sweep->frame.flags;
    const struct subject *subject = subject_find(first_word);
    flags_add_table(flags, &sweep_table);
    const sonde_option *option = NULL;
    for (size_t i = 0; subject && (option = sonde_probe_option(subject->probe, i)); i++)
        if (strcmp(option->name, "every") != 0 && strcmp(option->name, "count") != 0)
            flags_add_option(flags, option);
    flags_add_table(flags, &ssh_table);
    return subject && engine_find(subject->probe) ? subject : NULL;
}

/* `job` checks each value as it comes. */
static void take_probe_option(struct sweep *sweep, struct job *job, const char *name,
                              const char *value)
{
    struct failure *failure = &sweep->frame.failure;
    if (strcmp(name, "target") == 0 && plan_option(&sweep->plan, name))
        failure_set(failure, CAUSE_USAGE, "a sweep has one HOST; for several, see --pair");
    if (!options_set_named(job->sets, JOB_SETS, name, value, failure))
        return;
    if (strcmp(name, "timeout") == 0)
        sweep->timeout = job_settings(job)->timeout;
    else
        plan_add_option(&sweep->plan, name, value);
}

static void read_arguments(struct sweep *sweep, struct job *job, char **rest)
{
    struct failure *failure = &sweep->frame.failure;
    struct arguments arguments = {.flags = &sweep->frame.flags, .rest = rest};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_FLAG) {
            if (!frame_take_flag(&sweep->frame, &arguments, sweep->sets, SWEEP_SETS) && job->engine)
                take_probe_option(sweep, job, arguments.flag->name, arguments.text);
        } else if (kind != ARGUMENT_OPERAND) {
            failure_set(failure, CAUSE_USAGE, "%s%s", arguments.problem,
                        job->engine ? "" : "; a probe's options need its name as the first word");
        } else if (job->engine) {
            take_probe_option(sweep, job, "target", arguments.text);
        } else if (sweep->operand_count++ < COUNT_OF(sweep->operands)) {
            sweep->operands[sweep->operand_count - 1] = arguments.text;
        }
    }
}

/* The sum comes from the rows, and quick tests would end at different times. */
static void fit_for_pairs(struct plan *plan, struct failure *failure)
{
    if (!plan->subject->knob)
        failure_set(failure, CAUSE_USAGE, "--pair goes with tcp or udp");
    double interval = 0;
    if (!plan_sets(plan, "interval"))
        plan_add_option(plan, "interval", "0.1");
    else if (!plan_option(plan, "interval") ||
             (parse_time(plan_option(plan, "interval"), &interval) && interval == 0))
        failure_set(failure, CAUSE_USAGE, "--pair needs one --interval above 0");
    if (!plan_sets(plan, "time") && !plan_sets(plan, "bytes"))
        plan_add_option(plan, "time", "10");
    pairs_validate(plan->pairs, failure);
}

static void make_plan(struct sweep *sweep)
{
    const struct sweep_options *options = sweep->options;
    const struct ssh_options *ssh = sweep->sets[SET_SSH].values;
    struct failure *failure = &sweep->frame.failure;
    struct plan *plan = &sweep->plan;
    plan->repeat = (size_t)options->repeat;
    plan->total_window = options->total_window;
    for (size_t i = 0; i < options->vary.count; i++)
        plan_vary(plan, options->vary.items[i], options->before_cell, failure);
    for (size_t i = 0; i < options->pairs.count; i++)
        plan_add_pair(plan, options->pairs.items[i], failure);

    bool has_far_end = plan_option(plan, "target") || ssh->destination;
    if (options->report || options->compare)
        failure_set(failure, CAUSE_USAGE, "--report and --compare take folders, and no probe");
    if (has_far_end == (options->pairs.count > 0))
        failure_set(failure, CAUSE_USAGE, "give either a HOST or --pair");
    if (options->pairs.count && !has_failed(failure))
        fit_for_pairs(plan, failure);
    if (!has_failed(failure) && plan_validate(plan, failure) && !options->out && !options->dry_run)
        failure_set(failure, CAUSE_USAGE, "give --out DIR, to keep the cells and the plots in");
}

static void check_folders(struct sweep *sweep)
{
    const struct sweep_options *options = sweep->options;
    struct failure *failure = &sweep->frame.failure;
    if (options->report == options->compare)
        failure_set(failure, CAUSE_USAGE,
                    "start with the probe, which is tcp, udp, abw, rtt or mtu, as in: sonde-sweep "
                    "tcp HOST --vary streams=1..16 --out DIR");
    else if (sweep->operand_count != (options->compare ? 2U : 1U))
        failure_set(failure, CAUSE_USAGE, "give --report DIR or --compare DIR1 DIR2");
}

bool sweep_read_command(struct sweep *sweep, char **argv)
{
    struct frame *frame = &sweep->frame;
    const struct subject *subject = add_flags(sweep, argv[1]);
    if (frame_answer_standard(frame, argv, "HOST",
                              "measures a grid of a probe's options, plots it and finds the knee\n"
                              "the probe comes first: sonde-sweep tcp|udp|abw|rtt|mtu ..."))
        return false;
    plan_init(&sweep->plan, subject);
    struct job job = {0};
    if (options_init(&sweep->sets[SET_SWEEP], &sweep_table) &&
        options_init(&sweep->sets[SET_SSH], &ssh_table) &&
        (!subject || job_init(&job, engine_find(subject->probe)))) {
        sweep->options = sweep->sets[SET_SWEEP].values;
        read_arguments(sweep, &job, argv + (subject ? 2 : 1));
        (subject ? make_plan : check_folders)(sweep);
    } else {
        failure_set_errno(&frame->failure, "cannot start");
    }
    job_free(&job);
    return true;
}
