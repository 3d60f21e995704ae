#include "ssh.h"

#include "net/clock.h"
#include "net/thread.h"
#include "one_shot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define AT(member) .offset = offsetof(struct ssh_options, member)
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* Where nobody is there to type a password. */
#define LONGEST_LOGIN (60 * SECOND)

enum { SHELL_CANNOT_RUN = 126, SHELL_CANNOT_FIND = 127 };

static bool is_name(const char *text, size_t length, const char *allowed)
{
    return length > 0 && length < SSH_HOST_BYTES && *text != '-' && strspn(text, allowed) >= length;
}

/* ssh can hand both parts to a shell, as %r and %h of a ProxyCommand. */
static bool is_destination(const char *text)
{
    const char *at = strrchr(text, '@');
    const char *host = at ? at + 1 : text;
    /* One colon is a port, which belongs in ssh_config; an IPv6 address has more. */
    bool has_port = strchr(host, ':') && strchr(host, ':') == strrchr(host, ':');
    return (!at || is_name(text, (size_t)(at - text), ALPHANUMERIC "._-@")) && !has_port &&
           is_name(host, strlen(host), ALPHANUMERIC "._-:%");
}

static bool is_program(const char *text)
{
    return *text != '-' && text_is_printable(text);
}

static const struct sonde_option rows[] = {
    {"ssh", .type = OPTION_TEXT, AT(destination), .value = "[USER@]HOST", .accepts = is_destination,
     .example = "me@far.example.org", .help = "start sonded there for this run, through ssh"},
    {"remote-path", .type = OPTION_TEXT, AT(remote_path), .value = "PATH", .accepts = is_program,
     .example = "~/bin/sonded", .help = "where sonded is there, if not on PATH"},
    {"ssh-config", .type = OPTION_TEXT, AT(config), .value = "FILE",
     .help = "give ssh this configuration file"},
};

const struct option_table ssh_table = OPTION_TABLE(rows, struct ssh_options);

bool ssh_validate(const struct ssh_options *options, struct failure *failure)
{
    return options->destination || !(options->remote_path || options->config) ||
           failure_set(failure, CAUSE_USAGE, "--remote-path and --ssh-config need --ssh");
}

void text_add_shell_word(struct text *text, const char *word)
{
    bool is_at_home = strncmp(word, "~/", 2) == 0;
    text_add(text, "%s%s'", text->length ? " " : "", is_at_home ? "~/" : "");
    for (word += is_at_home ? 2 : 0; *word; word++)
        text_add(text, strchr("'\\!", *word) ? "'\\%c'" : "%c", *word);
    text_add(text, "'");
}

static size_t begin_command(const struct ssh_options *options, const char *mode,
                            const char *words[SSH_WORDS])
{
    /* A terminal at the far end would echo the key. */
    static const char *const fixed[] = {"ssh", "-Tx", "-oClearAllForwardings=yes",
                                        "-oRemoteCommand=none", "-oConnectTimeout=20"};
    size_t count = COUNT_OF(fixed);
    memcpy(words, fixed, sizeof fixed);
    if (mode)
        words[count++] = mode;
    if (options->config) {
        words[count++] = "-F";
        words[count++] = options->config;
    }
    words[count++] = "--";
    words[count++] = options->destination;
    words[count] = words[count + 1] = NULL;
    return count;
}

size_t ssh_begin_command(const struct ssh_options *options, bool may_prompt,
                         const char *words[SSH_WORDS])
{
    return begin_command(options, may_prompt && child_can_prompt() ? NULL : "-oBatchMode=yes",
                         words);
}

bool ssh_find_host(const struct ssh_options *options, char host[SSH_HOST_BYTES], nanos deadline,
                   int cancel_fd, struct failure *failure)
{
    const char *words[SSH_WORDS];
    begin_command(options, "-G", words);
    struct child_plan plan = {(char *const *)words, .output = CHILD_PIPE, .errors = CHILD_PIPE};
    struct child child;
    if (child_start(&child, &plan, failure) && child_wait(&child, deadline, cancel_fd, failure))
        child_succeeded(&child, CAUSE_SSH, failure);
    child_end(&child);
    const char *line = child.output.data ? strstr(child.output.data, "\nhostname ") : NULL;
    if (!line || sscanf(line, " hostname %255s", host) != 1)
        failure_set(failure, CAUSE_SSH, "ssh -G does not give the address of %s; name the HOST too",
                    options->destination);
    child_free(&child);
    return !has_failed(failure);
}

static char *remote_command(const struct ssh_options *options, int port)
{
    struct text command = {0};
    text_add(&command, "exec");
    text_add_shell_word(&command, options->remote_path ? options->remote_path : "sonded");
    text_add(&command, " --one-shot --no-limits --port %d", port);
    return text_finish(&command);
}

/* 0 until the whole line has come. A login script may have printed anything before it. */
static int announced_port(const struct text *output)
{
    const char *line =
        output->data ? memmem(output->data, output->length, ONE_SHOT_READY, strlen(ONE_SHOT_READY))
                     : NULL;
    char *end = NULL;
    long port = line ? strtol(line + strlen(ONE_SHOT_READY), &end, 10) : 0;
    return port > 0 && port <= 65535 && *end == '\n' ? (int)port : 0;
}

static bool explain_exit(const struct child *child, const struct ssh_options *options,
                         struct failure *failure)
{
    int status = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : -1;
    struct failure reason = {.message = "ssh exited with no output"};
    child_succeeded(child, CAUSE_SSH, &reason);
    bool is_absent = status == SHELL_CANNOT_FIND || status == SHELL_CANNOT_RUN;
    return failure_set(failure, CAUSE_SSH, "cannot start sonded on %s%s: %s", options->destination,
                       is_absent ? " (copy it there, and name it with --remote-path)" : "",
                       reason.message);
}

static bool await_port(struct ssh_far_end *far, const struct ssh_options *options, nanos deadline,
                       int cancel_fd, struct failure *failure)
{
    struct child *child = &far->child;
    nanos give_up =
        child->terminal_fd >= 0 ? deadline : MIN(deadline, child->began + LONGEST_LOGIN);
    while (!(far->port = announced_port(&child->output))) {
        if (child->has_exited)
            return explain_exit(child, options, failure);
        if (child_poll(child, give_up, cancel_fd))
            continue;
        if (clock_monotonic() < give_up)
            return failure_set(failure, CAUSE_CANCELLED, "interrupted");
        return failure_set(failure, give_up == deadline ? CAUSE_TIMEOUT : CAUSE_SSH,
                           "ssh did not start sonded on %s in time", options->destination);
    }
    return true;
}

/* Keeps the server alive, and its log from filling the pipe. */
static void tend(void *argument)
{
    struct ssh_far_end *far = argument;
    for (nanos beat = 0; !far->child.has_exited;) {
        if (clock_monotonic() >= beat) {
            send(far->child.input_fd, "\n", 1, MSG_NOSIGNAL);
            beat = clock_monotonic() + ONE_SHOT_BEAT;
        }
        if (!child_poll(&far->child, beat, far->stop_bell) && clock_monotonic() < beat)
            return;
    }
}

bool ssh_far_end_open(struct ssh_far_end *far, const struct ssh_options *options, int port,
                      bool may_prompt, nanos deadline, int cancel_fd, struct failure *failure)
{
    const char *words[SSH_WORDS];
    char *command = remote_command(options, port);
    words[ssh_begin_command(options, may_prompt, words)] = command;
    struct child_plan plan = {(char *const *)words, CHILD_PIPE, CHILD_PIPE, CHILD_PIPE,
                              .may_prompt = may_prompt};
    far->key = sonde_key_generate();
    if (!command || !far->key) {
        free(command);
        return failure_set(failure, CAUSE_LOCAL, "cannot run ssh: out of memory");
    }
    bool started = child_start(&far->child, &plan, failure);
    free(command);
    if (!started)
        return false;
    /* If ssh has gone already, its exit says why. */
    send(far->child.input_fd, far->key, strlen(far->key), MSG_NOSIGNAL);
    send(far->child.input_fd, "\n", 1, MSG_NOSIGNAL);
    if (!await_port(far, options, deadline, cancel_fd, failure))
        return false;
    child_take_terminal_back(&far->child);
    far->stop_bell = bell_open();
    far->is_tended = far->stop_bell >= 0 && thread_start(&far->thread, tend, far);
    if (!far->is_tended)
        close_fd(&far->stop_bell);
    return far->is_tended || failure_set_errno(failure, "cannot keep ssh running");
}

void ssh_far_end_close(struct ssh_far_end *far)
{
    if (far->is_tended) {
        bell_ring(far->stop_bell);
        pthread_join(far->thread, NULL);
        close_fd(&far->stop_bell);
        /* In good order, so that the port is free for the next run. */
        close_fd(&far->child.input_fd);
        child_wait(&far->child, clock_monotonic() + SECOND, -1, &(struct failure){0});
    }
    child_end(&far->child);
    child_free(&far->child);
    if (far->key)
        explicit_bzero(far->key, strlen(far->key));
    sonde_free(far->key);
    *far = (struct ssh_far_end){0};
}
