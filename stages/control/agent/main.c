/* pgs-agent: the far end of pgs-dispatch. It runs the job, or part of a copy, that it is sent. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/lines.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/write.h"
#include "cli/rundir.h"
#include "cli/stage.h"
#include "job/protocol.h"

static const Program program = {
    .name = "pgs-agent",
    .summary = "do the work that pgs-dispatch sends to this host",
    .remark = "It takes an order on its input. Over ssh it is started as \"pgs agent\".",
    .example = "ssh worker pgs-agent --version",
    .drains = true,
};

typedef struct {
    pid_t pid;
    int output_fd; /* ends once all of the task's processes have gone */
    int report_fd;
    int lifeline_fd;
    bool stopping;
} Task;

static void send_reply(const Reply *reply)
{
    Buf line = {0};

    reply_put(&line, reply);
    (void) write_all(STDOUT_FILENO, line.data, line.len);
    buf_free(&line);
}

static void take_order(Settings *settings)
{
    Lines input = {.fd = STDIN_FILENO, .name = "the order", .any_length = true};
    const char *line = NULL;

    while (!isatty(STDIN_FILENO) && !line && lines_fill(&input))
        line = lines_next(&input);
    order_adopt(settings, line ? line : "", getenv(RUN_DIR_VARIABLE));
    program_configure_log(settings);
    lines_free(&input);
}

/* A job has a supervisor of its own. For a part, this program stands in for the distant one. */
static Task start_task(const Settings *settings)
{
    const char *scripts = getenv(PIPELINES_VARIABLE);
    const char *directory = getenv(RUN_DIR_VARIABLE);
    const bool is_part = setting_given(settings, SET_PART);
    Task task = {.lifeline_fd = rundir_open_fifo(directory, LIFELINE_FIFO),
                 .report_fd = rundir_open_fifo(directory, REPORT_FIFO)};
    int input_fd = -1;

    if (!scripts)
        die_hint(PGS_EXIT_USAGE, "Run it as \"pgs agent\".", "cannot find the pipelines' scripts");

    char *argv[] = {is_part ? xsprintf("%s/copy.sh", scripts) : xstrdup("pgs-supervise"),
                    is_part ? NULL : xstrdup("run"), NULL};
    task.pid = process_start_piped(argv, &input_fd, &task.output_fd);
    close(input_fd);
    free(argv[0]);
    free(argv[1]);
    return task;
}

static void stop_task(Task *task)
{
    if (task->stopping)
        return;
    task->stopping = true;
    (void) !write(task->lifeline_fd, "", 1);
    kill(task->pid, SIGTERM);
    alarm(STOP_GRACE_SECONDS + 2); /* then this program exits, and takes the task along */
}

static void pass_reports(const Task *task)
{
    Reply reply = {.kind = REPLY_REPORT};

    while (read(task->report_fd, &reply.report, sizeof reply.report) == sizeof reply.report)
        send_reply(&reply);
}

/* False at the end of the input. */
static bool discard(int fd)
{
    char bytes[BUFSIZ];
    const ssize_t got = read(fd, bytes, sizeof bytes);

    return got > 0 || (got < 0 && errno == EINTR);
}

static void watch(const Settings *settings, Task *task)
{
    int64_t heard_ms = clock_ms();

    for (bool running = true; running;) {
        struct pollfd fds[] = {
            {.fd = task->stopping ? -1 : STDIN_FILENO, .events = POLLIN},
            {.fd = task->output_fd, .events = POLLIN},
            {.fd = task->report_fd, .events = POLLIN},
        };

        /* Each beat is answered, and one that does not come is made up for. */
        if (!io_poll(fds, LENGTH(fds), protocol_beat_ms(settings)) || fds[0].revents)
            send_reply(&(Reply){.kind = REPLY_ALIVE});
        if (fds[0].revents)
            heard_ms = clock_ms();
        if ((fds[0].revents && !discard(STDIN_FILENO)) || stop_is_requested() ||
            clock_ms() - heard_ms > setting_number(settings, SET_TIMEOUT))
            stop_task(task);
        running = !fds[1].revents || discard(task->output_fd);
        pass_reports(task);
    }
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);
    unsetenv(RUN_DIR_VARIABLE);
    setenv(RUN_DIR_VARIABLE, rundir_make(), 1);
    take_order(&settings);

    Task task = start_task(&settings);
    send_reply(&(Reply){.kind = REPLY_ALIVE});
    watch(&settings, &task);

    /* Work that was killed, or stopped as by this host's shutdown, is for another to finish. */
    const int code = process_wait(task.pid);
    const bool stopped = code == PGS_EXIT_OK && (task.stopping || stop_is_requested());
    if (code < KILLED_BY_SIGNAL && !stopped)
        send_reply(&(Reply){.kind = REPLY_EXIT, .code = code});
    return PGS_EXIT_OK;
}
