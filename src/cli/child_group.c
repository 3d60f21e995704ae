#include "child_group.h"

#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t tool; /* set in the keeper alone */

/* While the group has the terminal, Ctrl-C is meant for the tool as well. Ctrl-Z is undone, since
 * the shell would not see the group stop and the terminal would hang. */
static void on_keyboard(int number)
{
    if (number != SIGINT)
        kill(0, SIGCONT);
    else if (getppid() == tool)
        kill(tool, SIGINT);
}

/* It must not hold a lock, a socket or another keeper's lifeline. */
static void close_all_but_stdin(long descriptors)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 1, ~0U, 0) == 0)
        return;
#endif
    for (int fd = 1; fd < descriptors; fd++)
        close(fd);
}

/* Runs after a fork, so it makes only the calls that a signal handler may. */
static _Noreturn void keep(pid_t parent, int lifeline, long descriptors)
{
    tool = parent;
    if (setpgid(0, 0) != 0 || dup2(lifeline, STDIN_FILENO) < 0)
        _exit(1);
    close_all_but_stdin(descriptors);
    sigset_t blocked;
    sigfillset(&blocked);
    static const int keys[] = {SIGINT, SIGTSTP};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        sigaction(keys[i], &(struct sigaction){.sa_handler = on_keyboard}, NULL);
        sigdelset(&blocked, keys[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    char byte = 0;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        continue;
    kill(0, SIGKILL);
    _exit(0);
}

pid_t child_group_open(int *lifeline_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    long descriptors = sysconf(_SC_OPEN_MAX);
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pid_t self = getpid();
    pid_t keeper = fork();
    if (keeper == 0)
        keep(self, ends[0], descriptors);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    close_fd(&ends[0]);
    if (keeper < 0)
        close_fd(&ends[1]);
    else
        setpgid(keeper, keeper); /* whichever of the two runs first */
    *lifeline_fd = ends[1];
    return keeper;
}

void child_group_close(pid_t group, int *lifeline_fd)
{
    kill(-group, SIGKILL);
    close_fd(lifeline_fd);
    while (waitpid(group, NULL, 0) < 0 && errno == EINTR)
        continue;
}
