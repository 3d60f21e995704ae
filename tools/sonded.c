#include "base/units.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/one_shot.h"
#include "cli/signals.h"
#include "cli/user.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct usage usage = {"sonded", "", "the far end of every Sonde probe"};

enum { FIRST_UNPRIVILEGED_PORT = 1024 };

static const struct flag own_flags[] = {
    {"user", .value = "NAME", .help = "when started as root, become this user"},
    {"one-shot", .help = "for --ssh: take a key from stdin, and end when that closes"},
};

/* What concerns the process, and not the server in it. */
struct process {
    const char *user;
    bool is_one_shot, has_low_port;
};

static sonde_server *_Atomic reloaded_server;

static void log_line(void *context, const char *line)
{
    (void)context;
    console_log(usage.tool, line);
}

static void stop(void *server)
{
    sonde_server_stop(server);
}

static void on_hangup(int number)
{
    (void)number;
    sonde_server *server = reloaded_server;
    if (server)
        sonde_server_reload_keys(server);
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

static bool is_low_port(const char *name, const char *value)
{
    double port = 0;
    return (strcmp(name, "port") == 0 || strcmp(name, "iperf3-port") == 0) &&
           parse_count(value, &port) && port > 0 && port < FIRST_UNPRIVILEGED_PORT;
}

static bool configure(sonde_server *server, struct arguments *arguments, struct process *process,
                      struct failure *failure)
{
    for (enum argument_kind kind; (kind = arguments_next(arguments)) != ARGUMENT_END;) {
        if (kind == ARGUMENT_OPERAND)
            return failure_set(failure, CAUSE_USAGE, "takes no argument such as '%s'",
                               arguments->text);
        if (kind != ARGUMENT_FLAG)
            return failure_set(failure, CAUSE_USAGE, "%s", arguments->problem);
        sonde_status status = SONDE_OK;
        const char *name = arguments->flag->name;
        process->has_low_port |= is_low_port(name, arguments->text);
        if (strcmp(name, "one-shot") == 0)
            process->is_one_shot = true;
        else if (strcmp(name, "user") == 0)
            process->user = arguments->text;
        else
            status = sonde_server_set(server, name, arguments->text);
        if (status != SONDE_OK)
            return failure_set(failure, status == SONDE_USAGE ? CAUSE_USAGE : CAUSE_LOCAL, "%s",
                               sonde_server_error(server));
    }
    return !process->is_one_shot || one_shot_take_key(server, failure);
}

static void warn_of_unreadable_keys(struct arguments *arguments, const char *user)
{
    while (arguments_next(arguments) == ARGUMENT_FLAG)
        if (strcmp(arguments->flag->name, "key-file") == 0 && access(arguments->text, R_OK) != 0)
            console_message(usage.tool, "%s cannot read %s, so SIGHUP will not reload the keys",
                            user, arguments->text);
}

static sonde_status serve(sonde_server *server, struct arguments arguments)
{
    struct failure failure = {0};
    struct process process = {0};
    struct arguments again = arguments;
    /* The keys are read as root, and the ports opened as the user: each test binds sockets of its
     * own to the UDP port, which the kernel lets only its owner share. */
    if (!configure(server, &arguments, &process, &failure) ||
        (process.user && !user_become(process.user, process.has_low_port, &failure))) {
        console_message(usage.tool, "%s", failure.message);
        return cause_status(failure.cause);
    }
    if (process.user)
        warn_of_unreadable_keys(&again, process.user);
    else if (geteuid() == 0 && !process.is_one_shot)
        console_message(usage.tool, "running as root, which it does not need; give --user nobody");
    if (!process.is_one_shot) {
        reloaded_server = server;
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hangup, .sa_flags = SA_RESTART},
                  NULL);
    }
    sonde_status status = sonde_server_start(server);
    if (status != SONDE_OK) {
        console_message(usage.tool, "%s", sonde_server_error(server));
    } else if (process.is_one_shot) {
        one_shot_serve(server);
        sonde_server_stop(server);
    }
    sonde_server_wait(server);
    reloaded_server = NULL;
    return status;
}

int main(int argc, char **argv)
{
    struct flags flags = {.count = 0};
    for (size_t i = 0; sonde_server_option(i); i++)
        flags_add_option(&flags, sonde_server_option(i));
    flags_add(&flags, own_flags, COUNT_OF(own_flags));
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
    sonde_status status = serve(server, (struct arguments){.flags = &flags, .rest = argv + 1});
    signals_catch(NULL, NULL);
    sonde_server_free(server);
    signals_reraise();
    return (int)status;
}
