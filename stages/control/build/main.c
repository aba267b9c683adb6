/* pgs-build: runs the schema steps that are due on the target. Several can share the work. */
#include "cli/stage.h"
#include "cli/supervision.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "store/state.h"
#include "store/steps.h"

static const Program program = {
    .name = "pgs-build",
    .summary = "build the indexes, constraints and statistics that a copy has left to do",
    .example = "seq 4 | parallel -N0 pgs-build --target dbname=copy",
    .settings = SETTINGS(SET_TARGET, SET_JOB, SET_BESIDE, SET_TIMEOUT),
};

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    Conn *target = conn_open(&settings, CONN_TARGET);
    Job job = job_read(target);

    if (!job.exists)
        die_hint(PGS_EXIT_PREREQUISITE, "Check --job and --target.", "the target has no job \"%s\"",
                 setting_text(&settings, SET_JOB));
    job_migrate(target);
    query_run(target, "SET session_replication_role = replica", NO_PARAMS);
    if (steps_run_ahead(target)) {
        /* The rows are all in, even if a host that was lost never reported some of them. */
        supervision_report(REPORT_COPY_DONE, INT32_MAX, 0, NULL);
        steps_run_due(target);
    }

    job_free(&job);
    conn_close(target);
    return PGS_EXIT_OK;
}
