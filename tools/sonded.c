#include "cli/console.h"
#include "cli/flags.h"
#include "cli/one_shot.h"
#include "cli/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

static const struct usage usage = {"sonded", "", "the far end of every Sonde probe"};

static const struct flag one_shot = {
    "one-shot", .help = "for --ssh: take a key from stdin, and end when that closes"};

static void log_line(void *context, const char *line)
{
    (void)context;
    console_message(usage.tool, "%s", line);
}

static void stop(void *server)
{
    sonde_server_stop(server);
}

/* One test can take 256 descriptors, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool configure(sonde_server *server, struct arguments *arguments, bool *is_one_shot,
                      struct failure *failure)
{
    for (enum argument_kind kind; (kind = arguments_next(arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_OPERAND)
            return failure_set(failure, CAUSE_USAGE, "takes no argument such as '%s'",
                               arguments->text);
        if (kind != ARGUMENT_FLAG)
            return failure_set(failure, CAUSE_USAGE, "%s", arguments->problem);
        sonde_status status = SONDE_OK;
        if (strcmp(arguments->flag->name, one_shot.name) == 0)
            *is_one_shot = true;
        else
            status = sonde_server_set(server, arguments->flag->name, arguments->text);
        if (status != SONDE_OK)
            return failure_set(failure, status == SONDE_USAGE ? CAUSE_USAGE : CAUSE_LOCAL, "%s",
                               sonde_server_error(server));
    }
    return !*is_one_shot || one_shot_take_key(server, failure);
}

static sonde_status serve(sonde_server *server, struct arguments *arguments)
{
    struct failure failure = {0};
    bool is_one_shot = false;
    if (!configure(server, arguments, &is_one_shot, &failure)) {
        console_message(usage.tool, "%s", failure.message);
        return cause_status(failure.cause);
    }
    sonde_status status = sonde_server_start(server);
    if (status != SONDE_OK) {
        console_message(usage.tool, "%s", sonde_server_error(server));
    } else if (is_one_shot) {
        one_shot_serve(server);
        sonde_server_stop(server);
    }
    sonde_server_wait(server);
    return status;
}

int main(int argc, char **argv)
{
    struct flags flags = {.count = 0};
    for (size_t i = 0; sonde_server_option(i); i++)
        flags_add_option(&flags, sonde_server_option(i));
    flags_add(&flags, &one_shot, 1);
    flags_add_standard(&flags);
    if (argc < 1 || flags_answer_standard(&flags, argv, &usage))
        return SONDE_OK;

    console_open();
    raise_descriptor_limit();
    sonde_server *server = sonde_server_new();
    if (!server) {
        console_message(usage.tool, "cannot start: %s", strerror(errno));
        return SONDE_FAILED;
    }
    sonde_server_set_log(server, log_line, NULL);
    signals_catch(stop, server);
    sonde_status status = serve(server, &(struct arguments){.flags = &flags, .rest = argv + 1});
    signals_catch(NULL, NULL);
    sonde_server_free(server);
    signals_reraise();
    return (int)status;
}
