/*
 * pgs-supervise: the front door. It reads the settings, passes them to the command's script through
 * the environment, and runs that again after each passing fault.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "attempt.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/units.h"
#include "cli/flags.h"
#include "commands.h"
#include "progress.h"
#include "watcher.h"

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 10000,
    HEALTHY_AFTER_MS = 2000, /* an attempt that lasted this long starts the backoff afresh */
};

/* Until the settings have once led to a job, a server that does not answer may be a typo. */
static bool is_worth_retrying(int64_t failing_for_ms)
{
    return getenv(ESTABLISHED_VARIABLE) || failing_for_ms < setting_number(SET_TIMEOUT);
}

static Verdict run_retrying(char *const *script)
{
    const int64_t first_start = clock_ms();

    attempt_catch_signals();
    for (int64_t pause_ms = SHORTEST_PAUSE_MS;; pause_ms = MIN(pause_ms * 2, LONGEST_PAUSE_MS)) {
        const int64_t start = clock_ms();
        Verdict verdict = attempt_run(script);

        if (verdict.restart && !attempt_stop_requested()) {
            pause_ms = SHORTEST_PAUSE_MS;
            attempt_pause(pause_ms);
            continue;
        }
        watcher_tell(&verdict);
        if (verdict.code != PGS_EXIT_TRANSIENT)
            return verdict;
        if (clock_ms() - start >= HEALTHY_AFTER_MS)
            pause_ms = SHORTEST_PAUSE_MS;

        if (!attempt_stop_requested()) {
            if (!is_worth_retrying(clock_ms() + pause_ms - first_start)) {
                verdict.code = PGS_EXIT_FAILURE;
                return verdict;
            }
            log_warning("%s: %s; retrying in %s", verdict.stage, verdict.message,
                        duration_text(pause_ms).text);
            attempt_pause(pause_ms);
        }
        if (attempt_stop_requested())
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
    const Command *command = command_find(argv[1]);
    const Operands operands = flags_parse(&command->program, argc - 1, argv + 1);
    const char *directory = getenv(PIPELINES_VARIABLE);

    self_set_name("pgs");
    if (!directory)
        die_hint(PGS_EXIT_USAGE, "Run it as \"pgs\" or \"run-pipeline.sh\".",
                 "cannot find the pipelines' scripts");

    /* The script's path takes the place of the command's name, just before the operands. */
    char **script = operands.items - 1;
    script[0] = xsprintf("%s/%s.sh", directory, command->name);
    settings_export();
    unsetenv(RUN_DIR_VARIABLE);
    unsetenv(ESTABLISHED_VARIABLE);
    if (setting_is_on(SET_TAKE_OVER))
        setenv(ESTABLISHED_VARIABLE, "1", 1);
    if (command->mode == RUN_DIRECTLY)
        exec_program(command, argv);
    if (command->mode == RUN_ONCE)
        process_exec(script);

    umask(S_IRWXG | S_IRWXO);
    (void) signal(SIGPIPE, SIG_IGN);

    if (command->mode == RUN_WATCHED)
        watcher_start();

    const Verdict verdict = run_retrying(script);
    watcher_stop(verdict.code != PGS_EXIT_OK);
    if (verdict.code != PGS_EXIT_OK && !verdict.logged)
        log_full(LOG_ERROR, NULL, NULL, "%s: %s", verdict.stage, verdict.message);
    if (progress_is_unfinished())
        supervision_warn_of_unfinished_copy();
    free(script[0]);
    return verdict.code;
}
