#include "watcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "mem.h"
#include "process.h"

enum {
    LAST_WORD_MS = 2000,
    POLL_MS = 5,
};

static pid_t watcher;
static int pipe_fd = -1;

void watcher_start(void)
{
    char program[] = "pgs-watch";
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        die_errno("could not create a pipe");
    fcntl(ends[0], F_SETFD, 0);

    char *path = xsprintf("/dev/fd/%d", ends[0]);
    watcher = process_start((char *[]){program, path, NULL}, -1, -1);
    pipe_fd = ends[1];
    close(ends[0]);
    free(path);
}

/* A run that never got the job, such as a second one, has nothing to say about it. */
void watcher_tell(const Verdict *verdict)
{
    if (watcher == 0 || verdict->code == PGS_EXIT_OK || !getenv(ESTABLISHED_VARIABLE))
        return;

    char *line = xsprintf("%d %.*s\n", verdict->code, (int) strcspn(verdict->message, "\n"),
                          verdict->message);
    (void) !write(pipe_fd, line, strlen(line));
    free(line);
}

void watcher_stop(bool failed)
{
    const int64_t deadline = clock_ms() + (failed ? LAST_WORD_MS : 0);

    if (watcher == 0)
        return;
    close(pipe_fd);
    while (waitpid(watcher, NULL, WNOHANG) == 0) {
        if (clock_ms() >= deadline) {
            kill(watcher, SIGKILL);
            process_wait(watcher);
            return;
        }
        clock_sleep_ms(POLL_MS);
    }
}
