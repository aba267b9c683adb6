/*
 * pgs-supervise: the front door. It reads the settings and runs the command, and again after each
 * passing fault. For a job, each attempt is a life of its own; see life.c.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/stop.h"
#include "base/units.h"
#include "cli/flags.h"
#include "clone.h"
#include "commands.h"
#include "life.h"
#include "progress.h"
#include "watcher.h"

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 10000,
    HEALTHY_AFTER_MS = 2000, /* an attempt that lasted this long starts the backoff afresh */
};

/* Until the settings have once led to a job, a server that does not answer may be a typo. */
static bool is_worth_retrying(const Settings *settings, int64_t failing_for_ms)
{
    return getenv(ESTABLISHED_VARIABLE) || failing_for_ms < setting_number(settings, SET_TIMEOUT);
}

static void hear_retry(const Report *report)
{
    Verdict verdict = {.code = PGS_EXIT_TRANSIENT};

    memcpy(verdict.message, report->text, sizeof verdict.message);
    watcher_tell(&verdict);
    watcher_count((Deliveries){.retries = report->a, .stalled = report->b != 0});
}

static void hear(void *argument, const Report *report)
{
    Settings *settings = argument;

    if (report->kind == REPORT_ESTABLISHED)
        setenv(ESTABLISHED_VARIABLE, "1", 1);
    else if (report->kind == REPORT_UNDER_WAY)
        watcher_begin_upkeep();
    else if (report->kind == REPORT_PIN)
        setting_put(settings, (Setting) report->a, report->text);
    else if (report->kind == REPORT_COPY_TOTAL)
        progress_start(settings, report->a, report->b);
    else if (report->kind == REPORT_COPY_DONE)
        progress_add(settings, report->a, report->b);
    else if (report->kind == REPORT_RETAINED)
        watcher_hear(settings, report->a);
    else if (report->kind == REPORT_DELIVERED)
        watcher_count((Deliveries){.delivered = report->a, .dead_letters = report->b});
    else if (report->kind == REPORT_RETRY)
        hear_retry(report);
}

static Verdict attempt(const Command *command, Run *run)
{
    run->established = getenv(ESTABLISHED_VARIABLE) != NULL;

    Pipe *pipe = command->mode == RUN_JOB ? pipe_fork("pgs-job", life_live, run)
                 : command->mode == RUN_CLONE
                     ? pipe_fork("pgs-clone", clone_make, run)
                     : pipe_start(run->settings, command->name, run->operands);
    while (!pipe_is_over(pipe)) {
        const int64_t progress_ms = progress_tick(run->settings);
        const int64_t watch_ms = watcher_tick(run->settings);

        pipes_wait(-1, MIN(progress_ms, watch_ms));
    }
    return pipe_finish(pipe);
}

/* Returns early on a request to stop. */
static void pause_for(const Settings *settings, int64_t ms)
{
    for (const int64_t end = clock_ms() + ms; !stop_is_requested() && clock_ms() < end;) {
        const int64_t watch_ms = watcher_tick(settings);

        pipes_wait(-1, MIN(end - clock_ms(), watch_ms));
    }
}

static Verdict run_retrying(const Command *command, Run *run)
{
    const int64_t first_start = clock_ms();

    pipes_supervise(hear, run->settings, true);
    for (int64_t pause_ms = SHORTEST_PAUSE_MS;; pause_ms = MIN(pause_ms * 2, LONGEST_PAUSE_MS)) {
        const int64_t start = clock_ms();
        Verdict verdict = attempt(command, run);

        watcher_tell(&verdict);
        if (verdict.code != PGS_EXIT_TRANSIENT)
            return verdict;
        if (clock_ms() - start >= HEALTHY_AFTER_MS)
            pause_ms = SHORTEST_PAUSE_MS;

        if (!stop_is_requested()) {
            if (!is_worth_retrying(run->settings, clock_ms() + pause_ms - first_start)) {
                verdict.code = PGS_EXIT_FAILURE;
                return verdict;
            }
            log_warning("%s: %s; retrying in %s", verdict.stage, verdict.message,
                        duration_text(pause_ms).text);
            pause_for(run->settings, pause_ms);
        }
        if (stop_is_requested())
            return (Verdict){.code = PGS_EXIT_OK};
    }
}

/* The operands are still in place, after the first two arguments. */
static _Noreturn void exec_program(const Command *command, char **argv)
{
    argv[0] = xsprintf("pgs-%s", command->name);
    argv[1] = xstrdup("--");
    process_exec(argv);
}

int main(int argc, char **argv)
{
    static Settings settings;
    const Command *command = command_find(argv[1]);
    const Operands operands = flags_parse(&settings, &command->program, argc - 1, argv + 1);
    const char *directory = getenv(PIPELINES_VARIABLE);

    self_set_name("pgs");
    if (!directory)
        die_hint(PGS_EXIT_USAGE, "Run it as \"pgs\" or \"run-pipeline.sh\".",
                 "cannot find the pipelines' scripts");

    Run run = {.settings = &settings,
               .operands = operands.items,
               .until_now = setting_given(&settings, SET_UNTIL) &&
                            setting_lsn(&settings, SET_UNTIL) == LSN_NONE};
    if (command->set_up)
        command->set_up(&run);
    settings_export(&settings);
    unsetenv(RUN_DIR_VARIABLE);
    unsetenv(ESTABLISHED_VARIABLE);
    if (setting_is_on(&settings, SET_TAKE_OVER))
        setenv(ESTABLISHED_VARIABLE, "1", 1);
    if (command->mode == RUN_DIRECTLY)
        exec_program(command, argv);
    if (command->mode == RUN_ONCE)
        process_exec((char *[]){xsprintf("%s/%s.sh", directory, command->name), NULL});

    umask(S_IRWXG | S_IRWXO);
    (void) signal(SIGPIPE, SIG_IGN);

    if (run.sink && run.sink->kind != SINK_STDOUT && !run.requests)
        watcher_start(run.sink->kind);

    const Verdict verdict = run_retrying(command, &run);
    watcher_stop(&settings, verdict.code != PGS_EXIT_OK);
    if (verdict.code != PGS_EXIT_OK && !verdict.logged)
        log_full(LOG_ERROR, NULL, NULL, "%s: %s", verdict.stage, verdict.message);
    if (command->mode == RUN_CLONE && verdict.code == PGS_EXIT_OK && stop_is_requested())
        die_hint(PGS_EXIT_FAILURE, "Run it again, which starts over.",
                 "the clone was stopped before it had finished");
    if (command->mode != RUN_CLONE && progress_is_unfinished())
        supervision_warn_of_unfinished_copy(setting_text(&settings, SET_JOB));
    return verdict.code;
}
