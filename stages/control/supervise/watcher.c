#include "watcher.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/self.h"
#include "cli/settings.h"

#define NEVER INT64_MAX

enum {
    CHECK_MS = RETENTION_REPORT_MS * 3 / 2, /* so that a stage's report comes first */
    RETRY_MS = 10000,
    REMINDER_MS = 600000,
    LAST_WORD_MS = 2000,
    POLL_MS = 5,
    STILL_RUNNING = -1,
};

typedef struct {
    pid_t pid; /* 0 unless it is running */
    int64_t due_ms;
    char *failure; /* to record; NULL to look at the slot */
} Errand;

static bool started;
static Errand retention = {.due_ms = NEVER};
static Errand record = {.due_ms = NEVER};

/* Starts the errand if it is due. Returns its exit code, once, or else STILL_RUNNING. */
static int tend(Errand *errand)
{
    char program[] = "pgs-watch";
    int status = 0;

    if (errand->pid != 0 && waitpid(errand->pid, &status, WNOHANG) > 0) {
        errand->pid = 0;
        return process_exit_code(status);
    }
    if (errand->pid == 0 && clock_ms() >= errand->due_ms) {
        setting_export_as(SET_FAILURE, errand->failure);
        errand->pid = process_try_start((char *[]){program, NULL});
        errand->due_ms = errand->pid != 0 ? NEVER : clock_ms() + RETRY_MS;
        setting_export_as(SET_FAILURE, NULL);
    }
    return STILL_RUNNING;
}

static int64_t next_start(const Errand *errand)
{
    return errand->pid == 0 ? errand->due_ms : NEVER;
}

void watcher_start(void)
{
    started = true;
    retention.due_ms = 0;
}

int64_t watcher_tick(void)
{
    const int retention_code = tend(&retention);
    const int record_code = tend(&record);
    const int64_t now = clock_ms();

    if (retention_code != STILL_RUNNING)
        retention.due_ms = now + (retention_code == PGS_EXIT_FAILURE ? REMINDER_MS : CHECK_MS);
    if (record_code > PGS_EXIT_OK)
        record.due_ms = MIN(record.due_ms, now + RETRY_MS);
    return MAX(MIN(next_start(&retention), next_start(&record)) - now, 0);
}

void watcher_hear(int64_t retained)
{
    if (started && retained <= setting_number(SET_WARN_RETAINED))
        retention.due_ms = MAX(retention.due_ms, clock_ms() + CHECK_MS);
}

/* A run that never got the job, such as a second one, has nothing to say about it. */
void watcher_tell(const Verdict *verdict)
{
    if (!started || verdict->code == PGS_EXIT_OK || !getenv(ESTABLISHED_VARIABLE))
        return;

    free(record.failure);
    record.failure = xsprintf("%d %s", verdict->code, verdict->message);
    record.due_ms = 0;
}

static void call_off(Errand *errand)
{
    if (errand->pid != 0) {
        kill(errand->pid, SIGKILL);
        process_wait(errand->pid);
    }
    free(errand->failure);
    *errand = (Errand){.due_ms = NEVER};
}

void watcher_stop(bool failed)
{
    const int64_t deadline = clock_ms() + (failed ? LAST_WORD_MS : 0);

    call_off(&retention);
    for (; (record.pid != 0 || record.due_ms == 0) && clock_ms() < deadline;
         clock_sleep_ms(POLL_MS))
        tend(&record);
    call_off(&record);
}
