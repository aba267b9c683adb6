/* pgs-status: how a job is doing, for people, scripts and monitors. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/process.h"
#include "base/stop.h"
#include "control/admin/subcommand.h"
#include "status.h"

static const Program program = {
    .name = "pgs-status",
    .summary = "show a job's state, lag, retained WAL and progress",
    .remark = "What a job file says comes before any option or variable.",
    .operands = "[JOBFILE...]",
    .example = "pgs-status --source dbname=shop --target dbname=copy --watch",
    .settings = SETTINGS(SET_SOURCE, SINK_SETTINGS, SET_JOB, SET_REVERSE, SET_JSON, SET_PROMETHEUS,
                         SET_WATCH, SET_INTERVAL, SET_MAX_LAG, SET_TIMEOUT),
    .drains = true,
};

static ExitCode show(Settings *settings, Operands job_files)
{
    ExitCode code = PGS_EXIT_OK;
    json_t *statuses = job_files.count > 0 ? status_survey(settings, job_files, &code)
                                           : json_pack("[o]", status_gather(settings, &code));

    if (setting_is_on(settings, SET_JSON)) {
        for (size_t i = 0; i < json_array_size(statuses); i++)
            output_json(json_incref(json_array_get(statuses, i)));
    } else if (setting_is_on(settings, SET_PROMETHEUS)) {
        status_print_metrics(statuses);
        code = PGS_EXIT_OK; /* collectors throw away the output of a command that fails */
    } else {
        if (setting_is_on(settings, SET_WATCH))
            fputs(isatty(STDOUT_FILENO) ? "\033[H\033[J" : "\n", stdout);
        if (job_files.count > 0)
            status_print_table(statuses);
        else
            status_print_text(json_array_get(statuses, 0));
    }
    json_decref(statuses);
    return code;
}

/* Each probe is a process of its own, so that a server that goes down does not end the watch. */
static ExitCode watch(Settings *settings, Operands job_files)
{
    while (!stop_is_requested() && !io_ready(STDOUT_FILENO, 0)) {
        const int64_t next_ms = clock_ms() + setting_number(settings, SET_INTERVAL);
        const pid_t probe = fork();

        if (probe < 0)
            die_errno("could not start a process");
        if (probe == 0)
            exit((int) show(settings, job_files));
        if (process_wait(probe) == PGS_EXIT_USAGE && job_files.count == 0)
            return PGS_EXIT_USAGE;
        if (!stop_is_requested())
            clock_sleep_ms(MAX(next_ms - clock_ms(), 0));
    }
    return PGS_EXIT_OK;
}

static int run(Settings *settings, Operands job_files)
{
    if (setting_is_on(settings, SET_JSON) && setting_is_on(settings, SET_PROMETHEUS))
        die_hint(PGS_EXIT_USAGE, "Choose one.", "cannot use --json together with --prometheus");
    return (int) (setting_is_on(settings, SET_WATCH) ? watch(settings, job_files)
                                                     : show(settings, job_files));
}

const Subcommand status_command = {&program, run};
