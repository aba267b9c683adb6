/*
 * pgs-skip: passes over the transaction that has stopped a job.
 *
 * Everything before that transaction is on the target, and a stream leaves out whatever commits
 * before the job's position. So it is enough to move the position one byte past its commit.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cli/output.h"
#include "job/control.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "subcommand.h"

static const Program program = {
    .name = "pgs-skip",
    .summary = "pass over the transaction that has stopped a job",
    .operands = "LSN",
    .least_operands = 1,
    .most_operands = 1,
    .example = "pgs-skip --target dbname=copy 16/B374D848",
    .settings = SETTINGS(SET_TARGET, SET_JOB, SET_JSON, SET_TIMEOUT),
};

enum {
    CLAIM_WAIT_MS = 2000
};

static void skip(Conn *target, Lsn lsn)
{
    const char *job = conn_job(target);

    if (!job_lock(target, CLAIM_WAIT_MS))
        die_hint(PGS_EXIT_FAILURE, "Only a transaction that has stopped the job can be skipped.",
                 "could not skip %s: job \"%s\" is running", lsn_text(lsn).text, job);

    query_run(target, "BEGIN", NO_PARAMS);
    const Lsn failed = query_lsn(
        target,
        "SELECT failed_lsn FROM pgs.job WHERE name = $1 AND position <= failed_lsn FOR UPDATE",
        PARAMS(job));

    if (failed == LSN_NONE)
        die_hint(PGS_EXIT_USAGE, "\"pgs status\" shows the job's state.",
                 "cannot skip %s: no transaction has stopped job \"%s\"", lsn_text(lsn).text, job);
    if (failed != lsn)
        die_hint(PGS_EXIT_USAGE, "Give the position that the error names.",
                 "cannot skip %s: job \"%s\" was stopped by the transaction at %s",
                 lsn_text(lsn).text, job, lsn_text(failed).text);

    query_run(target,
              "WITH moved AS (UPDATE pgs.job SET position = failed_lsn + 1, updated_at = now()"
              "  WHERE name = $1 RETURNING name, failed_lsn, error)"
              "INSERT INTO pgs.skipped (job, commit_lsn, error) TABLE moved",
              PARAMS(job));
    query_run(target, "COMMIT", NO_PARAMS);
}

static int run(Settings *settings, Operands operands)
{
    Lsn lsn = LSN_NONE;

    if (!lsn_parse(operands.items[0], &lsn))
        die_hint(PGS_EXIT_USAGE,
                 "Give the one that the error names, as in \"pgs skip 16/B374D848\".",
                 "invalid argument: it is not a position");

    Conn *target = conn_open(settings, CONN_TARGET);
    Job job = job_read_started(target);

    job_require_open(settings, &job);

    const bool repeated =
        query_run(target, "SELECT FROM pgs.skipped WHERE job = $1 AND commit_lsn = $2",
                  PARAMS(setting_text(settings, SET_JOB), lsn_text(lsn).text)) > 0;

    if (!repeated)
        skip(target, lsn);

    if (setting_is_on(settings, SET_JSON))
        output_json(json_pack("{ss so sb}", "job", setting_text(settings, SET_JOB), "skipped",
                              output_lsn(lsn), "repeated", repeated));
    else
        printf("The transaction at %s %s skipped, and is recorded in pgs.skipped on the target.\n"
               "Carry on with \"pgs run\"; \"pgs verify\" shows what the target lacks.\n",
               lsn_text(lsn).text, repeated ? "was already" : "is");
    output_flush();
    job_free(&job);
    conn_close(target);
    return PGS_EXIT_OK;
}

const Subcommand skip_command = {&program, run};
