#include "cli/console.h"
#include "cli/flags.h"
#include "cli/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

static const struct usage usage = {"sonded", "", "the far end of every Sonde probe"};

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

static sonde_status serve(sonde_server *server, struct arguments *arguments)
{
    sonde_status status = SONDE_OK;
    for (enum argument_kind kind; !status && (kind = arguments_next(arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_OPERAND)
            console_message(usage.tool, "takes no argument such as '%s'", arguments->text);
        else if (kind != ARGUMENT_FLAG)
            console_message(usage.tool, "%s", arguments->problem);
        if (kind != ARGUMENT_FLAG)
            return SONDE_USAGE;
        status = sonde_server_set(server, arguments->flag->name, arguments->text);
    }
    if (status == SONDE_OK)
        status = sonde_server_start(server);
    if (status != SONDE_OK)
        console_message(usage.tool, "%s", sonde_server_error(server));
    sonde_server_wait(server);
    return status;
}

int main(int argc, char **argv)
{
    struct flags flags = {.count = 0};
    for (size_t i = 0; sonde_server_option(i); i++)
        flags_add_option(&flags, sonde_server_option(i));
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
