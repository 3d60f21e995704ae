#include "child.h"

#include "child_group.h"
#include "files.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* How often to look for the exit, on a kernel without pidfd_open. */
#define EXIT_CHECK (2 * MILLISECOND)

enum { CHUNK_BYTES = 65536, FINAL_CHUNKS = 32 };

static int open_terminal(void)
{
    int fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (fd >= 0 && tcgetpgrp(fd) != getpgrp())
        close_fd(&fd);
    return fd;
}

bool child_can_prompt(void)
{
    int fd = open_terminal();
    return fd >= 0 && close(fd) == 0;
}

void child_take_terminal_back(struct child *child)
{
    if (child->terminal_fd < 0)
        return;
    /* This process is in the background now, where the call would stop it. */
    sigset_t stop;
    sigset_t callers;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stop, &callers);
    tcsetpgrp(child->terminal_fd, getpgrp());
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    close_fd(&child->terminal_fd);
}

/* Returns 0 or an errno. For a pipe, `*ours` and `*theirs` are its ends. */
static int plan_stream(posix_spawn_file_actions_t *actions, int number, enum child_stream stream,
                       int *ours, int *theirs)
{
    if (stream == CHILD_INHERIT)
        return 0;
    if (stream == CHILD_NULL)
        return posix_spawn_file_actions_addopen(actions, number, "/dev/null", O_RDWR, 0);
    if (stream == CHILD_TO_STDERR && number == STDOUT_FILENO)
        return posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, number);
    int ends[2];
    if (number == STDIN_FILENO ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                               : pipe2(ends, O_CLOEXEC))
        return errno;
    *ours = ends[0];
    *theirs = ends[1];
    fcntl(*ours, F_SETFL, O_NONBLOCK);
    return posix_spawn_file_actions_adddup2(actions, *theirs, number);
}

static void plan_process(posix_spawnattr_t *attributes, pid_t group)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setpgroup(attributes, group);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                             POSIX_SPAWN_SETSIGMASK);
}

/* Returns 0 or an errno. */
static int spawn(struct child *child, const struct child_plan *plan)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    plan_process(&attributes, child->group);
    enum child_stream streams[] = {plan->input, plan->output, plan->errors};
    int *ours[] = {&child->input_fd, &child->output_fd, &child->errors_fd};
    int theirs[] = {-1, -1, -1};
    int error = plan->folder ? posix_spawn_file_actions_addchdir_np(&actions, plan->folder) : 0;
    for (int number = 0; number < 3 && !error; number++)
        error = plan_stream(&actions, number, streams[number], ours[number], &theirs[number]);
    child->began = clock_monotonic();
    if (!error)
        error =
            posix_spawnp(&child->pid, plan->argv[0], &actions, &attributes, plan->argv, environ);
    for (int number = 0; number < 3; number++)
        close_fd(&theirs[number]);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool child_start(struct child *child, const struct child_plan *plan, struct failure *failure)
{
    *child =
        (struct child){.name = plan->argv[0], .echoes_errors = plan->errors == CHILD_TO_STDERR};
    child->input_fd = child->output_fd = child->errors_fd = -1;
    child->exit_fd = child->lifeline_fd = child->terminal_fd = -1;
    /* Where it is inherited as ignored, no child can be waited for. */
    signal(SIGCHLD, SIG_DFL);
    child->group = child_group_open(&child->lifeline_fd);
    if (child->group < 0)
        return failure_set_errno(failure, "cannot run %s", child->name);
    if (plan->may_prompt && (child->terminal_fd = open_terminal()) >= 0)
        tcsetpgrp(child->terminal_fd, child->group);
    errno = spawn(child, plan);
    if (errno) {
        child->pid = 0;
        return failure_set_errno(failure, "cannot run %s", child->name);
    }
#ifdef SYS_pidfd_open
    child->exit_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
#endif
    return true;
}

static void keep_last_words(struct child *child, const char *bytes, size_t length)
{
    size_t room = sizeof child->last_words - 1;
    size_t fresh = MIN(length, room);
    size_t held = strlen(child->last_words);
    size_t kept = MIN(held, room - fresh);
    memmove(child->last_words, child->last_words + held - kept, kept);
    memcpy(child->last_words + kept, bytes + length - fresh, fresh);
    child->last_words[kept + fresh] = '\0';
}

/* Returns whether there was anything. */
static bool read_stream(struct child *child, int *fd)
{
    char bytes[CHUNK_BYTES];
    ssize_t length = *fd < 0 ? 0 : read(*fd, bytes, sizeof bytes);
    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
        close_fd(fd);
    if (length <= 0)
        return false;
    if (fd == &child->errors_fd) {
        keep_last_words(child, bytes, (size_t)length);
        if (child->echoes_errors)
            file_write_whole(STDERR_FILENO, bytes, (size_t)length);
    } else if (child->output.length < CHILD_OUTPUT_BYTES) {
        text_add_bytes(&child->output, bytes, (size_t)length);
    } else {
        child->output.failed = true;
    }
    return true;
}

static void reap(struct child *child, int flags)
{
    if (child->has_exited || wait4(child->pid, &child->status, flags, &child->usage) != child->pid)
        return;
    child->has_exited = true;
    child->ended = clock_monotonic();
    /* Bounded, because a process that it left behind may write on. */
    for (int i = 0; i < FINAL_CHUNKS; i++) {
        bool had_output = read_stream(child, &child->output_fd);
        if (!read_stream(child, &child->errors_fd) && !had_output)
            break;
    }
}

static bool poll_child(struct child *child, nanos deadline, int cancel_fd, int writing_fd)
{
    struct pollfd fds[] = {{.fd = cancel_fd, .events = POLLIN},
                           {.fd = child->output_fd, .events = POLLIN},
                           {.fd = child->errors_fd, .events = POLLIN},
                           {.fd = child->exit_fd, .events = POLLIN},
                           {.fd = writing_fd, .events = POLLOUT}};
    poll_until(fds, COUNT_OF(fds),
               child->exit_fd >= 0 ? deadline : MIN(deadline, clock_monotonic() + EXIT_CHECK));
    read_stream(child, &child->output_fd);
    read_stream(child, &child->errors_fd);
    reap(child, WNOHANG);
    return !fds[0].revents && (child->has_exited || clock_monotonic() < deadline);
}

bool child_poll(struct child *child, nanos deadline, int cancel_fd)
{
    return poll_child(child, deadline, cancel_fd, -1);
}

/* Returns what is left of `input`: NULL once it is sent, or the child has stopped reading. */
static const char *feed(struct child *child, const char *input)
{
    ssize_t sent = send(child->input_fd, input, strlen(input), MSG_NOSIGNAL);
    if (sent < 0 ? errno == EAGAIN : input[sent] != '\0')
        return input + MAX(sent, 0);
    close_fd(&child->input_fd);
    return NULL;
}

static bool feed_and_wait(struct child *child, const char *input, nanos deadline, int cancel_fd,
                          struct failure *failure)
{
    while (!child->has_exited) {
        input = input ? feed(child, input) : NULL;
        if (poll_child(child, deadline, cancel_fd, input ? child->input_fd : -1))
            continue;
        if (clock_monotonic() >= deadline)
            return failure_set(failure, CAUSE_TIMEOUT, "%s was still running at the timeout",
                               child->name);
        return failure_set(failure, CAUSE_CANCELLED, "interrupted");
    }
    /* Ctrl-C can end the child before the group's keeper has passed it on. */
    if (child->terminal_fd >= 0 && WIFSIGNALED(child->status) &&
        WTERMSIG(child->status) == SIGINT) {
        raise(SIGINT);
        return failure_set(failure, CAUSE_CANCELLED, "interrupted");
    }
    return true;
}

bool child_wait(struct child *child, nanos deadline, int cancel_fd, struct failure *failure)
{
    return feed_and_wait(child, NULL, deadline, cancel_fd, failure);
}

void child_end(struct child *child)
{
    if (child->group <= 0)
        return;
    if (child->pid > 0 && !child->has_exited) {
        kill(-child->group, SIGTERM);
        kill(-child->group, SIGCONT);
        child_wait(child, clock_monotonic() + SECOND, -1, &(struct failure){0});
    }
    /* It may have left the group. */
    if (child->pid > 0 && !child->has_exited && kill(child->pid, SIGKILL) == 0)
        reap(child, 0);
    child_take_terminal_back(child);
    child_group_close(child->group, &child->lifeline_fd);
    child->group = 0;
    int *fds[] = {&child->input_fd, &child->output_fd, &child->errors_fd, &child->exit_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_fd(fds[i]);
}

bool child_succeeded(const struct child *child, enum cause cause, struct failure *failure)
{
    if (child->status == 0)
        return true;
    const char *words = child->last_words;
    size_t end = strlen(words);
    while (end > 0 && strchr(" \r\n", words[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !strchr("\r\n", words[start - 1]))
        start--;
    bool was_killed = WIFSIGNALED(child->status);
    return failure_set(failure, cause, "%.100s %s %d%s%.*s", child->name,
                       was_killed ? "was ended by signal" : "exited with status",
                       was_killed ? WTERMSIG(child->status) : WEXITSTATUS(child->status),
                       end ? ": " : "", (int)(end - start), words + start);
}

bool child_run(struct child *child, const struct child_plan *plan, const char *input,
               nanos deadline, int cancel_fd, struct failure *failure)
{
    bool exited = child_start(child, plan, failure) &&
                  feed_and_wait(child, input, deadline, cancel_fd, failure);
    child_end(child);
    return exited && child_succeeded(child, CAUSE_COMMAND, failure);
}

void child_free(struct child *child)
{
    free(child->output.data);
    child->output = (struct text){0};
}
