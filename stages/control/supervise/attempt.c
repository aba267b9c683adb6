#include "attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/mem.h"
#include "base/oidmap.h"
#include "base/process.h"
#include "cli/rundir.h"
#include "cli/stage.h"
#include "progress.h"
#include "watcher.h"

enum {
    DRAIN_MS = (STOP_GRACE_SECONDS - 1) * 1000,
    STRAGGLER_MS = 2000,
};

typedef struct {
    pid_t script; /* 0 once it has exited */
    int script_code;
    int lifeline_fd;
    int report_fd;
    int presence_fd;     /* a pipe that every descendant holds open, until none is left */
    int64_t deadline_ms; /* for the stages to go by themselves; 0 until they are asked to */
    OidMap running;      /* the names of stages, by process id */
    Report first_cause;  /* these two are unset while their `a` is 0 */
    Report first_echo;
    bool restart;
} Attempt;

static volatile sig_atomic_t stop_requested;
static int wake_fds[2];

static void on_signal(int signal_number)
{
    const int saved_errno = errno;

    if (signal_number != SIGCHLD)
        stop_requested = true;
    (void) !write(wake_fds[1], "", 1);
    errno = saved_errno;
}

void attempt_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    if (pipe2(wake_fds, O_NONBLOCK | O_CLOEXEC) != 0)
        die_errno("could not create a pipe");
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGCHLD, &action, NULL);
}

bool attempt_stop_requested(void)
{
    return stop_requested;
}

static void drain_wakeups(void)
{
    char bytes[64];

    while (read(wake_fds[0], bytes, sizeof bytes) > 0)
        continue;
}

void attempt_pause(int64_t ms)
{
    for (const int64_t end = clock_ms() + ms; !stop_requested && clock_ms() < end;) {
        const int64_t watch_ms = watcher_tick();
        const int64_t left_ms = end - clock_ms();

        io_poll(&(struct pollfd){.fd = wake_fds[0], .events = POLLIN}, 1,
                MAX(MIN(left_ms, watch_ms), 0));
        drain_wakeups();
    }
}

static void take_report(Attempt *attempt, const Report *report)
{
    Report *slot = report->b ? &attempt->first_echo : &attempt->first_cause;

    switch (report->kind) {
    case REPORT_STARTED:
        free(oidmap_put(&attempt->running, (uint32_t) report->pid, xstrdup(report->stage)));
        break;
    case REPORT_ENDED:
        free(oidmap_put(&attempt->running, (uint32_t) report->pid, NULL));
        break;
    case REPORT_FAILED:
        /* A passing fault would only be retried, to meet the lasting one again. */
        if (slot->a == 0 || (slot->a == PGS_EXIT_TRANSIENT && report->a != PGS_EXIT_TRANSIENT &&
                             report->a != PGS_EXIT_FAILURE))
            *slot = *report;
        break;
    case REPORT_RESTART:
        attempt->restart |= attempt->first_cause.a == 0;
        break;
    case REPORT_ESTABLISHED:
        setenv(ESTABLISHED_VARIABLE, "1", 1);
        break;
    case REPORT_PIN:
        setting_assign((Setting) report->a, report->text, "");
        settings_export();
        break;
    case REPORT_COPY_TOTAL:
        progress_start(report->a, report->b);
        break;
    case REPORT_COPY_DONE:
        progress_add(report->a, report->b);
        break;
    case REPORT_RETAINED:
        watcher_hear(report->a);
        break;
    }
}

static void read_reports(Attempt *attempt)
{
    for (Report report; read(attempt->report_fd, &report, sizeof report) == sizeof report;)
        take_report(attempt, &report);
}

/* First the stages are asked to drain, then they are cut off, and last the script is killed. */
static void wind_down(Attempt *attempt)
{
    const int64_t now = clock_ms();

    if (attempt->deadline_ms == 0 && (stop_requested || attempt->script == 0)) {
        (void) !write(attempt->lifeline_fd, "", 1);
        attempt->deadline_ms = now + (stop_requested ? DRAIN_MS : STRAGGLER_MS);
    }
    if (attempt->deadline_ms == 0 || now < attempt->deadline_ms)
        return;

    attempt->deadline_ms = now + STRAGGLER_MS;
    if (attempt->lifeline_fd >= 0) {
        close(attempt->lifeline_fd);
        attempt->lifeline_fd = -1;
    } else if (attempt->script != 0) {
        kill(attempt->script, SIGKILL);
    } else {
        close(attempt->presence_fd);
        attempt->presence_fd = -1;
    }
}

static void watch(Attempt *attempt)
{
    while (attempt->script != 0 || attempt->presence_fd >= 0) {
        struct pollfd fds[] = {
            {.fd = attempt->presence_fd, .events = POLLIN},
            {.fd = attempt->report_fd, .events = POLLIN},
            {.fd = wake_fds[0], .events = POLLIN},
        };
        const int64_t progress_ms = progress_tick();
        const int64_t watch_ms = watcher_tick();
        int status = 0;

        io_poll(fds, LENGTH(fds),
                attempt->deadline_ms ? MAX(attempt->deadline_ms - clock_ms(), 0)
                                     : MIN(progress_ms, watch_ms));
        drain_wakeups();
        read_reports(attempt);
        if (attempt->script != 0 && waitpid(attempt->script, &status, WNOHANG) > 0) {
            attempt->script = 0;
            attempt->script_code = process_exit_code(status);
        }
        if (fds[0].revents) {
            close(attempt->presence_fd);
            attempt->presence_fd = -1;
        }
        wind_down(attempt);
    }
    read_reports(attempt);
}

static Verdict verdict_of(int code, const char *stage, const char *message)
{
    Verdict verdict = {.code = code};

    (void) snprintf(verdict.stage, sizeof verdict.stage, "%s", stage);
    (void) snprintf(verdict.message, sizeof verdict.message, "%s", message);
    return verdict;
}

/* The stage that failed first, not the broken pipes that followed. */
static Verdict judge(const Attempt *attempt)
{
    const Report *cause = &attempt->first_cause;
    const Report *echo = &attempt->first_echo;

    if (cause->a != 0) {
        Verdict verdict = verdict_of((int) cause->a, cause->stage, cause->text);
        verdict.logged = cause->a != PGS_EXIT_TRANSIENT;
        verdict.restart = attempt->restart && cause->a == PGS_EXIT_TRANSIENT;
        return verdict;
    }
    if (stop_requested || attempt->script_code == PGS_EXIT_OK)
        return (Verdict){.code = PGS_EXIT_OK};

    for (size_t i = 0; i < attempt->running.count; i++) {
        if (attempt->running.entries[i].value)
            return verdict_of(PGS_EXIT_TRANSIENT, attempt->running.entries[i].value, "killed");
    }

    /* An echo of nothing: a stage was killed before it could report its start. */
    if (echo->a != 0 || attempt->script_code > KILLED_BY_SIGNAL)
        return verdict_of(PGS_EXIT_TRANSIENT, "a process of the pipeline", "killed");
    return verdict_of(attempt->script_code == PGS_EXIT_TRANSIENT ? PGS_EXIT_TRANSIENT
                                                                 : PGS_EXIT_FAILURE,
                      "the pipeline", "failed");
}

Verdict attempt_run(char *const *argv)
{
    Attempt attempt = {0};
    int presence[2];

    rundir_renew();
    attempt.lifeline_fd = rundir_open_fifo(LIFELINE_FIFO);
    attempt.report_fd = rundir_open_fifo(REPORT_FIFO);
    if (pipe(presence) != 0)
        die_errno("could not create a pipe");
    fcntl(presence[0], F_SETFD, FD_CLOEXEC);

    attempt.script = process_start(argv, -1, -1);
    attempt.presence_fd = presence[0];
    close(presence[1]);
    watch(&attempt);

    const Verdict verdict = judge(&attempt);
    if (attempt.lifeline_fd >= 0)
        close(attempt.lifeline_fd);
    close(attempt.report_fd);
    oidmap_clear(&attempt.running, free);
    return verdict;
}
