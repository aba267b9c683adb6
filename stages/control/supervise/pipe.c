#include "pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/oidmap.h"
#include "base/process.h"
#include "base/stop.h"
#include "cli/rundir.h"

enum {
    DRAIN_MS = (STOP_GRACE_SECONDS - 1) * 1000,
    STRAGGLER_MS = 2000,
    MOST_PIPES = 3, /* a stream, and beside it a copy and a reading */
};

typedef struct {
    char name[sizeof((Report){0}).stage];
    Buf hint; /* of the failure that it is about to report */
} Member;

struct Pipe {
    char *directory;
    pid_t leader; /* 0 once it has exited */
    int leader_code;
    int lifeline_fd;
    int report_fd;
    int presence_fd;     /* a pipe that every descendant holds open, until none is left */
    int64_t deadline_ms; /* for the stages to go by themselves; 0 until they are asked to */
    OidMap members;      /* by process id; NULL once one has ended */
    bool ending;         /* pgs-stream has been, or is to be, asked to end */
    bool echoed;
    Verdict cause; /* unset while its code is 0 */
    News news;
};

static Pipe *pipes[MOST_PIPES];
static void (*listen_to)(void *, const Report *);
static void *listener_context;
static volatile sig_atomic_t stops_in_order;
static int wake_fds[2] = {-1, -1};
static bool always_lingers;

static void on_signal(int signal_number)
{
    const int saved_errno = errno;

    if (signal_number != SIGCHLD && !stops_in_order)
        _exit(PGS_EXIT_OK);
    if (signal_number != SIGCHLD)
        stop_request();
    (void) !write(wake_fds[1], "", 1);
    errno = saved_errno;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void ask_to_drain(Pipe *pipe, int64_t patience_ms)
{
    if (pipe->deadline_ms != 0)
        return;
    (void) !write(pipe->lifeline_fd, "", 1);
    pipe->deadline_ms = clock_ms() + patience_ms;
}

/* Whatever this process has died of, its stages get to deliver what they hold. */
static void finish_all(void)
{
    for (size_t i = 0; i < MOST_PIPES; i++) {
        if (pipes[i])
            ask_to_drain(pipes[i], STRAGGLER_MS);
    }
    for (size_t i = 0; i < MOST_PIPES; i++) {
        if (pipes[i])
            pipe_finish(pipes[i]);
    }
}

void pipes_supervise(void (*listener)(void *, const Report *), void *context, bool lingers)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    listen_to = listener;
    listener_context = context;
    stops_in_order = always_lingers = lingers;
    if (pipe2(wake_fds, O_NONBLOCK | O_CLOEXEC) != 0)
        die_errno("could not create a pipe");
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGCHLD, &action, NULL);
    (void) atexit(finish_all);
}

pid_t pipes_fork(void)
{
    const pid_t pid = process_fork();

    if (pid != 0)
        return pid;

    stops_in_order = false;
    close_once(&wake_fds[0]);
    close_once(&wake_fds[1]);
    for (size_t i = 0; i < MOST_PIPES; pipes[i++] = NULL) {
        if (pipes[i]) {
            close_once(&pipes[i]->lifeline_fd);
            close_once(&pipes[i]->report_fd);
            close_once(&pipes[i]->presence_fd);
        }
    }
    supervision_leave();
    return 0;
}

static void member_free(void *member)
{
    if (member)
        buf_free(&((Member *) member)->hint);
    free(member);
}

static Verdict verdict_of(int code, const char *stage, const char *message)
{
    Verdict verdict = {.code = code};

    (void) snprintf(verdict.stage, sizeof verdict.stage, "%s", stage);
    (void) snprintf(verdict.message, sizeof verdict.message, "%s", message);
    return verdict;
}

static void take_failure(Pipe *pipe, const Report *report, Member *member)
{
    const bool is_lasting = report->a != PGS_EXIT_TRANSIENT && report->a != PGS_EXIT_FAILURE;

    /* A passing fault would only be retried, to meet the lasting one again. */
    if (report->b) {
        pipe->echoed = true;
    } else if (pipe->cause.code == 0 || (pipe->cause.code == PGS_EXIT_TRANSIENT && is_lasting)) {
        pipe->cause = verdict_of((int) report->a, report->stage, report->text);
        pipe->cause.logged = report->a != PGS_EXIT_TRANSIENT;
        (void) snprintf(pipe->cause.hint, sizeof pipe->cause.hint, "%s",
                        member ? buf_str(&member->hint) : "");
    }
}

static void signal_stream(const Pipe *pipe, pid_t pid, const Member *member)
{
    if (pipe->ending && member && strcmp(member->name, "pgs-stream") == 0)
        kill(pid, SIGTERM);
}

static void take_report(Pipe *pipe, const Report *report)
{
    Member *member = oidmap_get(&pipe->members, (uint32_t) report->pid);

    switch (report->kind) {
    case REPORT_STARTED:
        member = xcalloc(1, sizeof *member);
        memcpy(member->name, report->stage, sizeof member->name);
        member_free(oidmap_put(&pipe->members, (uint32_t) report->pid, member));
        signal_stream(pipe, report->pid, member);
        break;
    case REPORT_ENDED:
        member_free(oidmap_put(&pipe->members, (uint32_t) report->pid, NULL));
        break;
    case REPORT_HINT:
        if (member)
            buf_puts(&member->hint, report->text);
        break;
    case REPORT_FAILED:
        take_failure(pipe, report, member);
        break;
    case REPORT_OUTDATED:
        if (pipe->cause.code == 0) {
            pipe->cause = verdict_of(PGS_EXIT_TRANSIENT, report->stage, report->text);
            pipe->cause.outdated = true;
        }
        break;
    case REPORT_NEWCOMERS:
        pipe->news.newcomers = true;
        break;
    case REPORT_TABLES_MOVED:
        pipe->news.tables_moved = true;
        pipe->news.copy_outdated |= report->a != 0;
        break;
    default:
        pipe->news.copy_begun |= report->kind == REPORT_COPY_TOTAL;
        pipe->news.tables_copied += report->kind == REPORT_COPY_DONE ? report->a : 0;
        listen_to(listener_context, report);
    }
}

static void read_reports(Pipe *pipe)
{
    for (Report report; read(pipe->report_fd, &report, sizeof report) == sizeof report;)
        take_report(pipe, &report);
}

/* First the stages are asked to drain, then they are cut off, and last the leader is killed. */
static void wind_down(Pipe *pipe)
{
    if (stop_is_requested() || pipe->leader == 0)
        ask_to_drain(pipe, stop_is_requested() ? DRAIN_MS : STRAGGLER_MS);
    if (pipe->deadline_ms == 0 || clock_ms() < pipe->deadline_ms)
        return;

    pipe->deadline_ms = clock_ms() + STRAGGLER_MS;
    if (pipe->lifeline_fd >= 0)
        close_once(&pipe->lifeline_fd);
    else if (pipe->leader != 0)
        kill(pipe->leader, SIGKILL);
    else
        close_once(&pipe->presence_fd);
}

static void tend(Pipe *pipe)
{
    const bool deserted = pipe->presence_fd >= 0 && io_ready(pipe->presence_fd, POLLIN);
    int status = 0;

    if (pipe->leader != 0 && waitpid(pipe->leader, &status, WNOHANG) > 0) {
        pipe->leader = 0;
        pipe->leader_code = process_exit_code(status);
    }
    read_reports(pipe);
    if (deserted)
        close_once(&pipe->presence_fd);
    if (!pipe_is_over(pipe))
        wind_down(pipe);
}

void pipes_wait(int fd, int64_t timeout_ms)
{
    struct pollfd fds[2 + 2 * MOST_PIPES] = {{.fd = wake_fds[0], .events = POLLIN},
                                             {.fd = fd, .events = POLLIN}};
    size_t count = 2;
    char wakeups[64];

    for (size_t i = 0; i < MOST_PIPES; i++) {
        if (!pipes[i] || pipe_is_over(pipes[i]))
            continue;
        fds[count++] = (struct pollfd){.fd = pipes[i]->presence_fd, .events = POLLIN};
        fds[count++] = (struct pollfd){.fd = pipes[i]->report_fd, .events = POLLIN};
        if (pipes[i]->deadline_ms != 0)
            timeout_ms = MIN(timeout_ms, pipes[i]->deadline_ms - clock_ms());
        else if (stop_is_requested())
            timeout_ms = 0;
    }
    io_poll(fds, count, MAX(timeout_ms, 0));
    while (read(wake_fds[0], wakeups, sizeof wakeups) > 0)
        continue;
    for (size_t i = 0; i < MOST_PIPES; i++) {
        if (pipes[i])
            tend(pipes[i]);
    }
}

/* Where `pipe` is listed. For NULL, a free place. */
static Pipe **place_of(const Pipe *pipe)
{
    size_t i = 0;

    while (i < MOST_PIPES - 1 && pipes[i] != pipe)
        i++;
    return &pipes[i];
}

/* Returns NULL in the new process. */
static Pipe *spawn(void)
{
    Pipe *pipe = xcalloc(1, sizeof *pipe);
    int presence[2];

    stops_in_order = true;
    pipe->directory = rundir_make();
    pipe->lifeline_fd = rundir_open_fifo(pipe->directory, LIFELINE_FIFO);
    pipe->report_fd = rundir_open_fifo(pipe->directory, REPORT_FIFO);
    if (pipe2(presence, O_CLOEXEC) != 0)
        die_errno("could not create a pipe");
    pipe->presence_fd = presence[0];
    *place_of(NULL) = pipe;

    pipe->leader = pipes_fork();
    if (pipe->leader == 0) {
        fcntl(presence[1], F_SETFD, 0);
        setenv(RUN_DIR_VARIABLE, pipe->directory, 1);
        return NULL;
    }
    close(presence[1]);
    if (pipe->leader < 0) {
        pipe->leader = 0;
        die_errno("could not start a process");
    }
    return pipe;
}

Pipe *pipe_start(const Settings *settings, const char *script, char *const *operands)
{
    Pipe *pipe = spawn();
    char **argv = NULL;
    size_t count = 0;

    if (pipe)
        return pipe;

    settings_export(settings);
    *APPEND(argv, count) = xsprintf("%s/%s.sh", getenv(PIPELINES_VARIABLE), script);
    for (; operands && *operands; operands++)
        *APPEND(argv, count) = *operands;
    *APPEND(argv, count) = NULL;
    process_exec(argv);
}

Pipe *pipe_fork(const char *name, void (*function)(void *), void *argument)
{
    Pipe *pipe = spawn();

    if (pipe)
        return pipe;

    process_rename(name);
    supervision_join();
    function(argument);
    exit(PGS_EXIT_OK);
}

News *pipe_news(Pipe *pipe)
{
    return &pipe->news;
}

void pipe_end_stream(Pipe *pipe)
{
    if (pipe->ending)
        return;
    pipe->ending = true;
    for (size_t i = 0; i < pipe->members.count; i++)
        signal_stream(pipe, (pid_t) pipe->members.entries[i].oid, pipe->members.entries[i].value);
}

void pipe_kill(Pipe *pipe)
{
    close_once(&pipe->report_fd);
    close_once(&pipe->lifeline_fd);
    if (pipe->leader != 0)
        kill(pipe->leader, SIGKILL);
}

bool pipe_is_over(const Pipe *pipe)
{
    return pipe->leader == 0 && pipe->presence_fd < 0;
}

/* The stage that failed first, not the broken pipes that followed. */
static Verdict judge(const Pipe *pipe)
{
    if (pipe->cause.code != 0)
        return pipe->cause;
    if (stop_is_requested() || pipe->leader_code == PGS_EXIT_OK)
        return (Verdict){.code = PGS_EXIT_OK};

    for (size_t i = 0; i < pipe->members.count; i++) {
        const Member *member = pipe->members.entries[i].value;

        if (member)
            return verdict_of(PGS_EXIT_TRANSIENT, member->name, "killed");
    }

    /* An echo of nothing: a stage was killed before it could report its start. */
    if (pipe->echoed || pipe->leader_code > KILLED_BY_SIGNAL)
        return verdict_of(PGS_EXIT_TRANSIENT, "a process of the pipeline", "killed");
    return verdict_of(pipe->leader_code == PGS_EXIT_TRANSIENT ? PGS_EXIT_TRANSIENT
                                                              : PGS_EXIT_FAILURE,
                      "the pipeline", "failed");
}

Verdict pipe_finish(Pipe *pipe)
{
    while (!pipe_is_over(pipe))
        pipes_wait(-1, INT64_MAX);

    const Verdict verdict = judge(pipe);

    *place_of(pipe) = NULL;
    pipe_kill(pipe);
    rundir_remove(pipe->directory);
    oidmap_clear(&pipe->members, member_free);
    free(pipe);

    bool lingers = always_lingers;
    for (size_t i = 0; i < MOST_PIPES; i++)
        lingers |= pipes[i] != NULL;
    stops_in_order = lingers;
    return verdict;
}

void verdict_enforce(const Verdict *verdict)
{
    if (verdict->code == PGS_EXIT_OK)
        return;
    if (verdict->outdated)
        supervision_end_outdated(verdict->message);
    if (!verdict->logged && verdict->code != PGS_EXIT_TRANSIENT)
        die((ExitCode) verdict->code, "%s: %s", verdict->stage, verdict->message);
    supervision_report_failure(verdict->stage, &(Failure){.code = (ExitCode) verdict->code,
                                                          .message = verdict->message,
                                                          .hint = verdict->hint});
    exit(verdict->code);
}
