#include "visit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/lines.h"
#include "base/mem.h"
#include "base/process.h"
#include "cli/stage.h"
#include "job/protocol.h"

typedef struct {
    const Host *host;
    pid_t pid;
    int to_fd; /* -1 once the agent has been asked to stop */
    Buf outbox;
    Lines inbox;
    int64_t heard_ms;
    Outcome outcome;
} Visit;

/* Only the user's own ssh command is shell text. The host's name and port are arguments. */
static void start_agent(Visit *session)
{
    const Host *host = session->host;
    const char *ssh = host->command ? host->command : getenv("PARALLEL_SSH");
    char *script = host->login ? xsprintf("exec %s ${2:+-p \"$2\"} \"$1\" pgs agent",
                                          ssh && *ssh ? ssh : "ssh -T -o BatchMode=yes")
                               : xstrdup("exec pgs-agent");
    char shell[] = "sh";
    char flag[] = "-c";

    session->pid =
        process_start_piped((char *[]){shell, flag, script, shell, host->login, host->port, NULL},
                            &session->to_fd, &session->inbox.fd);
    fcntl(session->to_fd, F_SETFL, O_NONBLOCK);
    free(script);
}

static void hang_up(Visit *session)
{
    if (session->to_fd >= 0)
        close(session->to_fd);
    session->to_fd = -1;
}

static void send_some(Visit *session)
{
    const ssize_t sent = write(session->to_fd, session->outbox.data, session->outbox.len);

    if (sent > 0)
        buf_consume(&session->outbox, (size_t) sent);
}

/* The process ids of another host mean nothing here, so starts and ends stay there. */
static void pass_report(const Host *host, const Report *report)
{
    char *text = xsprintf("on host \"%s\": %s", host->label, report->text);

    if (report->kind == REPORT_FAILED || report->kind == REPORT_COPY_DONE)
        supervision_report(report->kind, report->a, report->b, text);
    free(text);
}

static void take_replies(const Settings *settings, Visit *session)
{
    for (const char *line = NULL; (line = lines_next(&session->inbox));) {
        const Reply reply = reply_parse(line);

        if (reply.kind == REPLY_NONE)
            continue;
        if (!session->outcome.started && setting_given(settings, SET_PART))
            log_debug("copying part %s on host \"%s\"", setting_text(settings, SET_PART),
                      session->host->label);
        else if (!session->outcome.started)
            log_info("running on host \"%s\"", session->host->label);

        session->outcome.started = true;
        session->heard_ms = clock_ms();
        if (reply.kind == REPLY_REPORT)
            pass_report(session->host, &reply.report);
        if (reply.kind == REPLY_EXIT)
            session->outcome = (Outcome){.started = true, .finished = true, .code = reply.code};
    }
}

/* False if the host fell silent, and true if the session ended. */
static bool converse(const Settings *settings, Visit *session)
{
    int64_t next_beat_ms = 0;

    while (clock_ms() - session->heard_ms <= setting_number(settings, SET_TIMEOUT)) {
        if (stop_is_requested() && !session->outcome.started)
            return false;
        if (stop_is_requested())
            hang_up(session);
        if (clock_ms() >= next_beat_ms) {
            buf_puts(&session->outbox, "\n");
            next_beat_ms = clock_ms() + protocol_beat_ms(settings);
        }

        struct pollfd fds[] = {
            {.fd = session->inbox.fd, .events = POLLIN},
            {.fd = session->outbox.len > 0 ? session->to_fd : -1, .events = POLLOUT},
        };
        io_poll(fds, LENGTH(fds), MAX(next_beat_ms - clock_ms(), 0));
        if (fds[1].revents & POLLERR)
            hang_up(session);
        else if (fds[1].revents)
            send_some(session);
        if (fds[0].revents && !lines_fill(&session->inbox))
            return true;
        take_replies(settings, session);
    }
    return false;
}

/* `ended` is what converse() returned, and `code` is ssh's. */
static const char *trouble_of(const Visit *session, bool ended, int code)
{
    if (!ended)
        return "it does not answer";
    if (session->outcome.started)
        return "the work was cut short";
    if (code != PROGRAM_NOT_FOUND)
        return "the session ended before it began work";
    return session->host->command ? "the command before its name, or pgs there, is not on PATH"
                                  : "ssh, or pgs there, is not on PATH";
}

Outcome visit(const Settings *settings, const Host *host, Bytes order)
{
    Visit session = {
        .host = host,
        .inbox = {.name = "the agent's replies", .any_length = true},
        .heard_ms = clock_ms(),
    };

    buf_put(&session.outbox, order.data, order.len);
    start_agent(&session);

    const bool ended = converse(settings, &session);
    hang_up(&session);
    if (!ended)
        kill(session.pid, SIGKILL);

    session.outcome.trouble = trouble_of(&session, ended, process_wait(session.pid));
    close(session.inbox.fd);
    buf_free(&session.outbox);
    lines_free(&session.inbox);
    return session.outcome;
}
