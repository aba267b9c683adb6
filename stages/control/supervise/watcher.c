#include "watcher.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/hint.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/self.h"
#include "base/units.h"
#include "cli/settings.h"
#include "pg/connect.h"
#include "source/retention.h"
#include "upkeep.h"

#define NEVER INT64_MAX

enum {
    CHECK_MS = RETENTION_REPORT_MS * 3 / 2, /* so that a stage's report comes first */
    RETRY_MS = 10000,
    UPKEEP_RETRY_MS = 1000,
    REMINDER_MS = 600000,
    STALL_NEWS_MS = 1000,
    TALLY_MS = 10000, /* each is a write to the source */
    LAST_WORD_MS = 2000,
    POLL_MS = 5,
    STILL_RUNNING = -1,
};

typedef struct {
    ExitCode (*work)(const Settings *settings);
    pid_t pid; /* 0 unless it is running */
    int64_t due_ms;
} Task;

static bool started;
static pid_t supervisor;
static SinkKind sink;
static Verdict failure; /* the latest */
static Deliveries heard;
static Deliveries counting; /* what the task has, of those */
static bool stall_is_noted;
static int64_t counted_ms = -TALLY_MS;

/* Fails if it has warned. */
static ExitCode check_retained(const Settings *settings)
{
    Conn *source = conn_open(settings, CONN_SOURCE);
    const Retention slot = retention_read(source);

    conn_close(source);
    if (slot.bytes <= setting_number(settings, SET_WARN_RETAINED))
        return PGS_EXIT_OK;

    char *detail = slot.limited ? xsprintf("The slot will be lost after another %s.",
                                           size_text(slot.room).text)
                                : xstrdup("Nothing limits it but the source's disk.");
    log_full(LOG_WARNING, detail,
             for_job("See \"pgs status\", and look for long transactions on the source."),
             "slot \"%s\" retains %s of WAL on the source, which is over --warn-retained",
             setting_text(settings, SET_JOB), size_text(slot.bytes).text);
    free(detail);
    return PGS_EXIT_FAILURE;
}

/* Names come in the stream's encoding, and a long text may have been cut within a character. */
static char *made_storable(char *text)
{
    if (!utf8_is_valid((Bytes){(const uint8_t *) text, strlen(text)})) {
        for (char *c = text; *c; c++)
            *c = (char) (*c & 0x80 ? '?' : *c);
    }
    return text;
}

static ExitCode note_failure(const Settings *settings)
{
    Store *store = store_open(settings, sink);

    failure.message[strcspn(failure.message, "\n")] = '\0';
    store_note_failure(store,
                       &(Failure){.code = (ExitCode) failure.code,
                                  .message = made_storable(failure.message),
                                  .hint = *failure.hint ? made_storable(failure.hint) : NULL});
    store_close(store);
    return PGS_EXIT_OK;
}

static ExitCode count_deliveries(const Settings *settings)
{
    Store *store = store_open(settings, sink);

    store_count_deliveries(store, counting);
    store_close(store);
    return PGS_EXIT_OK;
}

static ExitCode keep_up(const Settings *settings)
{
    (void) signal(SIGINT, SIG_DFL);
    (void) signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == supervisor)
        upkeep_run(settings, sink);
    return PGS_EXIT_OK;
}

static Task upkeep = {.work = keep_up, .due_ms = NEVER};
static Task retention = {.work = check_retained, .due_ms = NEVER};
static Task tally = {.work = count_deliveries, .due_ms = NEVER};
static Task record = {.work = note_failure, .due_ms = NEVER};

/* Trouble here is not the job's, and only means that the task is to be run again. */
static bool keep_quiet(const Failure *trouble)
{
    log_debug("%s", trouble->message);
    exit(PGS_EXIT_TRANSIENT);
}

/* Starts the task if it is due. Returns its exit code, once, or else STILL_RUNNING. */
static int tend(const Settings *settings, Task *task)
{
    int status = 0;

    if (task->pid != 0 && waitpid(task->pid, &status, WNOHANG) > 0) {
        task->pid = 0;
        return process_exit_code(status);
    }
    if (task->pid == 0 && clock_ms() >= task->due_ms) {
        const pid_t pid = pipes_fork();

        if (pid == 0) {
            process_rename("pgs-watch");
            log_set_exit_hook(keep_quiet);
            exit((int) task->work(settings));
        }
        task->pid = MAX(pid, 0);
        task->due_ms = pid > 0 ? NEVER : clock_ms() + RETRY_MS;
    }
    return STILL_RUNNING;
}

static int64_t next_start(const Task *task)
{
    return task->pid == 0 ? task->due_ms : NEVER;
}

/* Has the tally come due if there is anything to tell. */
static void plan_tally(bool at_once)
{
    if (heard.stalled != stall_is_noted)
        tally.due_ms = at_once ? 0 : counted_ms + STALL_NEWS_MS;
    else if (heard.delivered + heard.retries + heard.dead_letters > 0)
        tally.due_ms = at_once ? 0 : counted_ms + TALLY_MS;
}

static void tend_tally(const Settings *settings, bool at_once)
{
    if (tally.pid == 0) {
        counting = heard;
        plan_tally(at_once);
    }

    const int code = tend(settings, &tally);
    if (code == STILL_RUNNING)
        return;
    counted_ms = clock_ms();
    if (code == PGS_EXIT_OK) {
        heard = (Deliveries){heard.delivered - counting.delivered, heard.retries - counting.retries,
                             heard.dead_letters - counting.dead_letters, heard.stalled};
        stall_is_noted = counting.stalled;
    }
    plan_tally(at_once && code == PGS_EXIT_OK);
}

/* A job with a folder has its name from there, which takes it a moment. */
void watcher_start(SinkKind kind)
{
    started = true;
    supervisor = getpid();
    sink = kind;
    retention.due_ms = sink == SINK_TARGET ? 0 : clock_ms() + CHECK_MS;
}

int64_t watcher_tick(const Settings *settings)
{
    const int retention_code = tend(settings, &retention);
    const int record_code = tend(settings, &record);
    const int upkeep_code = tend(settings, &upkeep);
    const int64_t now = clock_ms();

    if (retention_code != STILL_RUNNING)
        retention.due_ms = now + (retention_code == PGS_EXIT_FAILURE ? REMINDER_MS : CHECK_MS);
    if (record_code > PGS_EXIT_OK)
        record.due_ms = MIN(record.due_ms, now + RETRY_MS);
    if (upkeep_code > PGS_EXIT_OK)
        upkeep.due_ms = now + UPKEEP_RETRY_MS;

    tend_tally(settings, false);

    const int64_t next = MIN(MIN(next_start(&retention), next_start(&record)), next_start(&tally));
    return MAX(MIN(next, next_start(&upkeep)) - now, 0);
}

void watcher_begin_upkeep(void)
{
    if (started && upkeep.pid == 0)
        upkeep.due_ms = 0;
}

void watcher_hear(const Settings *settings, int64_t retained)
{
    if (started && retained <= setting_number(settings, SET_WARN_RETAINED))
        retention.due_ms = MAX(retention.due_ms, clock_ms() + CHECK_MS);
}

void watcher_count(Deliveries more)
{
    if (started && sink == SINK_COMMAND)
        heard = (Deliveries){heard.delivered + more.delivered, heard.retries + more.retries,
                             heard.dead_letters + more.dead_letters, more.stalled};
}

/* A run that never got the job, such as a second one, has nothing to say about it. */
void watcher_tell(const Verdict *verdict)
{
    if (!started || verdict->code == PGS_EXIT_OK || !getenv(ESTABLISHED_VARIABLE))
        return;

    failure = *verdict;
    record.due_ms = 0;
}

static void call_off(Task *task)
{
    if (task->pid != 0) {
        kill(task->pid, SIGKILL);
        process_wait(task->pid);
    }
    *task = (Task){.work = task->work, .due_ms = NEVER};
}

static bool is_pending(const Task *task)
{
    return task->pid != 0 || task->due_ms == 0;
}

void watcher_stop(const Settings *settings, bool failed)
{
    const int64_t deadline = clock_ms() + LAST_WORD_MS;

    call_off(&upkeep);
    call_off(&retention);
    if (!failed)
        call_off(&record);
    for (tend_tally(settings, true); is_pending(&record) || is_pending(&tally);) {
        if (clock_ms() >= deadline)
            break;
        clock_sleep_ms(POLL_MS);
        tend(settings, &record);
        if (is_pending(&tally))
            tend_tally(settings, true);
    }
    call_off(&record);
    call_off(&tally);
}
