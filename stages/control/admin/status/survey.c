/* Several jobs at once, each looked at by a process that has that job's settings. */
#include "status.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/process.h"

enum {
    MOST_AT_ONCE = 32
};

typedef struct {
    pid_t pid;
    FILE *output;
} Probe;

static bool print_failure(const Failure *failure)
{
    output_json(status_of_unknown(failure->message));
    return true;
}

static Probe start_probe(const Settings *settings, const char *job_file)
{
    int ends[2];
    const pid_t pid = pipe(ends) == 0 ? fork() : -1;

    if (pid < 0)
        die_errno("could not start a process");
    if (pid == 0) {
        Settings own = settings_copy(settings);
        ExitCode code = PGS_EXIT_OK;

        dup2(ends[1], STDOUT_FILENO);
        log_set_exit_hook(print_failure);
        settings_adopt(&own, job_file);
        settings_heed_reverse(&own);
        output_json(status_gather(&own, &code));
        exit((int) code);
    }
    close(ends[1]);
    return (Probe){pid, fdopen(ends[0], "r")};
}

static json_t *finish_probe(const Probe *probe, ExitCode *highest)
{
    json_t *status = json_loadf(probe->output, 0, NULL);

    (void) fclose(probe->output);

    const int code = process_wait(probe->pid);
    const bool told = status && code <= PGS_EXIT_DAMAGED;
    *highest = MAX(*highest, told ? (ExitCode) code : PGS_EXIT_FAILURE);
    return status ? status : status_of_unknown("reading the job's status was cut short");
}

json_t *status_survey(const Settings *settings, Operands job_files, ExitCode *code)
{
    json_t *statuses = json_array();
    Probe *probes = xcalloc(job_files.count, sizeof *probes);

    for (size_t started = 0, done = 0; done < job_files.count; done++) {
        for (; started < MIN(done + MOST_AT_ONCE, job_files.count); started++)
            probes[started] = start_probe(settings, job_files.items[started]);

        json_t *status = finish_probe(&probes[done], code);
        json_object_set_new(status, "job_file", output_text(job_files.items[done]));
        json_array_append_new(statuses, status);
    }
    free(probes);
    return statuses;
}
