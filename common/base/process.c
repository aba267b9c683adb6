#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"

void process_exec(char *const *argv)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void) signal(SIGPIPE, SIG_DFL);
    execvp(argv[0], argv);
    log_full(LOG_ERROR, NULL, NULL, "could not run \"%s\": %s", argv[0], strerror(errno));
    _exit(PROGRAM_NOT_FOUND);
}

pid_t process_fork(void)
{
    const pid_t pid = fork();

#ifdef __linux__
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    return pid;
}

void process_rename(const char *name)
{
    self_set_name(name);
#ifdef __linux__
    prctl(PR_SET_NAME, name);
#endif
}

static pid_t start(char *const *argv, int stdin_fd, int stdout_fd, int stderr_fd)
{
    const pid_t pid = process_fork();

    if (pid < 0)
        die_errno("could not start \"%s\"", argv[0]);
    if (pid > 0)
        return pid;

    if (stdin_fd >= 0)
        dup2(stdin_fd, STDIN_FILENO);
    if (stdout_fd >= 0)
        dup2(stdout_fd, STDOUT_FILENO);
    if (stderr_fd >= 0)
        dup2(stderr_fd, STDERR_FILENO);
    process_exec(argv);
}

pid_t process_start(char *const *argv, int stdout_fd, int stderr_fd)
{
    return start(argv, -1, stdout_fd, stderr_fd);
}

pid_t process_start_piped(char *const *argv, int *to, int *from)
{
    int in[2];
    int out[2];

    if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
        die_errno("could not create a pipe");

    const pid_t pid = start(argv, in[0], out[1], -1);
    close(in[0]);
    close(out[1]);
    *to = in[1];
    *from = out[0];
    return pid;
}

int process_exit_code(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : KILLED_BY_SIGNAL + WTERMSIG(wait_status);
}

int process_wait(pid_t pid)
{
    int status = 0;

    while (waitpid(pid, &status, 0) < 0) {
        if (errno != EINTR)
            die_errno("could not wait for a child process");
    }
    return process_exit_code(status);
}

bool process_wait_for(pid_t pid, int64_t timeout_ms, int *exit_code)
{
    const int64_t deadline = clock_ms() + timeout_ms;
    siginfo_t ended = {0};
    sigset_t child;
    sigset_t before;

    /* While it is blocked, a signal that comes between the check and the wait is not lost. */
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    for (int64_t left = timeout_ms; left > 0; left = deadline - clock_ms()) {
        if (waitid(P_PID, (id_t) pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0)
            die_errno("could not wait for a child process");
        if (ended.si_pid != 0)
            break;
        sigtimedwait(&child, NULL, &(struct timespec){left / 1000, left % 1000 * 1000000});
    }
    sigprocmask(SIG_SETMASK, &before, NULL);

    if (ended.si_pid != 0)
        *exit_code = process_wait(pid);
    return ended.si_pid != 0;
}

int process_capture(char *const *argv, Buf *out, Buf *errors)
{
    Buf *sinks[] = {out, errors};
    struct pollfd fds[2];
    int ends[2][2];

    for (size_t i = 0; i < LENGTH(fds); i++) {
        if (pipe2(ends[i], O_CLOEXEC) != 0)
            die_errno("could not create a pipe");
        fds[i] = (struct pollfd){.fd = ends[i][0], .events = POLLIN};
    }

    const pid_t pid = process_start(argv, ends[0][1], ends[1][1]);
    close(ends[0][1]);
    close(ends[1][1]);

    while (fds[0].fd >= 0 || fds[1].fd >= 0) {
        io_poll(fds, LENGTH(fds), -1);
        for (size_t i = 0; i < LENGTH(fds); i++) {
            if (!fds[i].revents)
                continue;

            const ssize_t got = read(fds[i].fd, buf_reserve(sinks[i], BUFSIZ), BUFSIZ);
            if (got > 0) {
                sinks[i]->len += (size_t) got;
            } else {
                close(fds[i].fd);
                fds[i].fd = -1;
            }
        }
    }
    return process_wait(pid);
}

uint64_t process_count_cores(void)
{
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint64_t) online : 1;
}
