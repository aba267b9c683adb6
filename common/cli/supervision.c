#include "cli/supervision.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/write.h"

static int report_fd = -1;
static int lifeline_fd = -1;

static void report_as(const char *stage, ReportKind kind, int64_t a, int64_t b, const char *text)
{
    Report report = {.kind = kind, .pid = getpid(), .a = a, .b = b};

    if (report_fd < 0)
        return;
    (void) snprintf(report.stage, sizeof report.stage, "%s", stage);
    (void) snprintf(report.text, sizeof report.text, "%s", text ? text : "");
    (void) write_all(report_fd, &report, sizeof report);
}

void supervision_report(ReportKind kind, int64_t a, int64_t b, const char *text)
{
    report_as(self_name(), kind, a, b, text);
}

void supervision_report_failure(const char *stage, const Failure *failure)
{
    const size_t piece = sizeof((Report){0}).text - 1;

    for (size_t at = 0; failure->hint && at < strnlen(failure->hint, LONGEST_HINT); at += piece)
        report_as(stage, REPORT_HINT, 0, 0, failure->hint + at);
    report_as(stage, REPORT_FAILED, failure->code, failure->secondary, failure->message);
}

/* The supervisor words the passing faults itself, and leaves out the echoes. */
static bool report_failure(const Failure *failure)
{
    supervision_report_failure(self_name(), failure);
    return failure->secondary || failure->code == PGS_EXIT_TRANSIENT;
}

static void on_lifeline_event(int signal_number)
{
    const int saved_errno = errno;
    struct pollfd lifeline = {.fd = lifeline_fd, .events = POLLIN};

    (void) signal_number;
    if (poll(&lifeline, 1, 0) > 0) {
        if (lifeline.revents & POLLHUP)
            _exit(PGS_EXIT_TRANSIENT);
        (void) raise(SIGTERM);
    }
    errno = saved_errno;
}

static int open_fifo(const char *directory, const char *name, int mode)
{
    char *path = xsprintf("%s/%s", directory, name);
    const int fd = open(path, mode | O_NONBLOCK | O_CLOEXEC);

    free(path);
    return fd;
}

void supervision_join(void)
{
    const char *directory = getenv(RUN_DIR_VARIABLE);

    if (!directory)
        return;

    lifeline_fd = open_fifo(directory, LIFELINE_FIFO, O_RDONLY);
    sigaction(SIGIO, &(struct sigaction){.sa_handler = on_lifeline_event, .sa_flags = SA_RESTART},
              NULL);
    fcntl(lifeline_fd, F_SETOWN, getpid());
    fcntl(lifeline_fd, F_SETFL, O_NONBLOCK | O_ASYNC);

    /* Opening fails without a reader. Start nothing new for a job that is dead or stopping. */
    report_fd = open_fifo(directory, REPORT_FIFO, O_WRONLY);
    if (report_fd < 0 || lifeline_fd < 0 || io_ready(lifeline_fd, POLLIN))
        exit(PGS_EXIT_TRANSIENT);

    supervision_report(REPORT_STARTED, 0, 0, NULL);
    log_set_exit_hook(report_failure);
    (void) atexit(supervision_leave);
}

void supervision_leave(void)
{
    if (report_fd < 0)
        return;
    supervision_report(REPORT_ENDED, 0, 0, NULL);
    close(lifeline_fd);
    close(report_fd);
    report_fd = lifeline_fd = -1;
}

void supervision_end_outdated(const char *reason)
{
    if (report_fd < 0)
        die(PGS_EXIT_TRANSIENT, "%s", reason);
    supervision_report(REPORT_OUTDATED, 0, 0, reason);
    exit(PGS_EXIT_TRANSIENT);
}

void supervision_warn_of_unfinished_copy(const char *job)
{
    log_full(LOG_WARNING, NULL,
             "Run the job again to carry on, or give it up with \"pgs cleanup --yes\".",
             "the copy is not finished, and slot \"%s\" retains WAL on the source meanwhile", job);
}
