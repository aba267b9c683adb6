/*
 * pgs-cutover: makes the target ready for the application, and stops the job.
 *
 * The source must see no write from the start to the end, and for at least the quiet time. Any step
 * can be repeated, and the job is stopped only once all the others have passed.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "carry.h"
#include "control/admin/subcommand.h"
#include "job/control.h"
#include "job/pending.h"
#include "job/report.h"
#include "pg/connect.h"
#include "source/source.h"
#include "store/cutovers.h"
#include "store/objects.h"
#include "store/steps.h"

static const Program program = {
    .name = "pgs-cutover",
    .summary = "make the target ready for the application, and stop the job",
    .example = "pgs cutover --source dbname=shop --target dbname=copy --fence",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_FILTER, SET_DDL, SET_TEE, SET_FENCE,
                         SET_ACCEPT_SCHEMA, SET_QUIET_TIME, SET_REPLACE, SET_JSON, SET_TIMEOUT),
};

#define STILL_WRITTEN "the source is still being written to: "
#define HINT_STOP_WRITES "Stop the application, or use --fence; then run this again."

static const char open_writes_sql[] =
    "SELECT format('" STILL_WRITTEN
    "process %s of role \"%s\" has uncommitted changes', pid, usename),"
    "  '" HINT_STOP_WRITES "' FROM pg_stat_activity"
    " WHERE backend_xid IS NOT NULL AND " SQL_IS_OTHERS_SESSION
    " UNION ALL SELECT format('" STILL_WRITTEN "transaction %L is prepared', gid),"
    "  format('Run COMMIT PREPARED %L, or roll it back.', gid)"
    " FROM pg_prepared_xacts WHERE database = current_database()";

static Cutover cutover;
static Lsn drained_to;

static bool has_failed(void)
{
    return findings_have_failure(&cutover.findings);
}

static void conclude(const Settings *settings)
{
    fence_lift(&cutover);
    if (setting_is_on(settings, SET_JSON)) {
        output_json(json_pack("{ss sb so so so}", "job", setting_text(settings, SET_JOB), "ready",
                              !has_failed(), "position", output_lsn(drained_to), "unfence",
                              output_text(cutover.unfence), "checks",
                              report_json(&cutover.findings)));
        return;
    }
    report_print(&cutover.findings);
    if (cutover.schema_differs)
        printf("\nRun the SQL under each difference on the target, in that order, or add "
               "--accept-schema.\n");
    if (cutover.unfence)
        printf("\nThe source is fenced. To undo that, run there:\n  %s\n", cutover.unfence);
    printf("\nThe target is %s.\n",
           has_failed() ? "not ready"
                        : "ready. When the job is no longer needed, run \"pgs cleanup --yes\"");
    output_flush();
}

/* After a cutover the job applies nothing more, so anything that the source has gained is lost. */
static void require_nothing_pending(void)
{
    job_require_source(cutover.source, cutover.target, &cutover.job);

    OidMap pending = pending_read(cutover.source, &cutover.job, source_mark_now(cutover.source));
    if (pending.count > 0)
        die_hint(PGS_EXIT_CONTINUITY,
                 "\"pgs verify\" shows how the two sides differ. \"pgs run --reopen\" brings those "
                 "changes over, unless the target has been written to as well.",
                 "job \"%s\" has been cut over, and the source has been written to since",
                 setting_text(cutover.settings, SET_JOB));
    drained_to = cutover.job.bookmark.position;
}

/* Open transactions are looked for first, so one that ends meanwhile is seen in the stream. */
static bool drain_quiet_source(void)
{
    Findings *findings = &cutover.findings;

    findings_on(findings, TOPIC_WRITES);
    findings_query(findings, GRADE_FAIL, cutover.source, open_writes_sql, NO_PARAMS);
    if (has_failed())
        return false;

    findings_on(findings, TOPIC_DRAIN);
    if (cutover.job.state == JOB_CUT_OVER)
        require_nothing_pending();
    else
        drained_to = job_reach_now(cutover.source, cutover.target);

    findings_on(findings, TOPIC_WRITES);

    char *committed = cutovers_find_commit_since(cutover.target, cutover.began_at);
    if (committed)
        findings_add(findings, GRADE_FAIL,
                     xsprintf(STILL_WRITTEN "a transaction committed at %s", committed),
                     xstrdup(HINT_STOP_WRITES));
    free(committed);
    return !has_failed();
}

static bool is_unchanged(const Manifest *before)
{
    Manifest after = manifest_read(&cutover, cutover.source);
    char *changed = manifest_difference(before, &after);

    if (!changed && share_has_changed(&cutover.schemas, cutover.source, cutover.target))
        changed = xstrdup("its schema");

    const bool unchanged = !changed;

    findings_on(&cutover.findings, TOPIC_WRITES);
    if (changed)
        findings_add(&cutover.findings, GRADE_FAIL,
                     xsprintf(STILL_WRITTEN "%s has changed", changed), xstrdup(HINT_STOP_WRITES));
    free(changed);
    manifest_free(&after);
    return unchanged;
}

static void check_leftovers(void)
{
    Findings *findings = &cutover.findings;

    findings_on(findings, TOPIC_DRAIN);

    char *missing = steps_find_left(cutover.target);
    char *unsettled = objects_find_unsettled(cutover.target);
    PGresult *skipped = cutovers_list_skipped(cutover.target);

    if (missing)
        findings_add(findings, GRADE_FAIL,
                     xsprintf("%s has yet to be created on the target", missing),
                     xstrdup("Let \"pgs run\" finish, then run this again."));
    if (unsettled)
        findings_add(findings, GRADE_FAIL,
                     xsprintf("a change to %s has yet to be made on the target", unsettled),
                     xstrdup("\"pgs run\" says what it needs."));
    for (int row = 0; row < PQntuples(skipped); row++)
        findings_add(findings, GRADE_WARN,
                     xsprintf("the transaction at %s was skipped", PQgetvalue(skipped, row, 0)),
                     xstrdup("\"pgs verify\" shows whether the target still lacks it."));
    PQclear(skipped);
    free(unsettled);
    free(missing);
}

/*
 * A run that is interrupted finds the mark, and ends. It can commit nothing once the job's row is
 * locked, so whatever the snapshot does not see is someone else's work.
 */
static void stop_job(void)
{
    Conn *target = cutover.target;

    job_migrate(target);
    query_run(target, "BEGIN", NO_PARAMS);
    job_interrupt(target);
    cutovers_mark(target, cutover.began_at);
    fence_keep(); /* a commit that seems to fail may have happened */
    query_run(target, "COMMIT", NO_PARAMS);

    findings_on(&cutover.findings, TOPIC_JOB);
    if (!job_lock(target, setting_number(cutover.settings, SET_TIMEOUT)))
        findings_add(&cutover.findings, GRADE_WARN,
                     xstrdup("its run can apply nothing more, but has not ended"),
                     xstrdup("Stop that run."));
}

static ExitCode move_the_rest(Conn *frozen, const Manifest *manifest, int64_t quiet_until_ms)
{
    clock_sleep_ms(MAX(quiet_until_ms - clock_ms(), 0));
    if (!drain_quiet_source())
        return PGS_EXIT_PREREQUISITE;

    carry_all(&cutover, frozen, manifest);
    refresh_views(&cutover);
    if (has_failed())
        return PGS_EXIT_CONFLICT;
    if (!is_unchanged(manifest) || !drain_quiet_source())
        return PGS_EXIT_PREREQUISITE;

    check_leftovers();
    if (has_failed())
        return PGS_EXIT_CONFLICT;
    stop_job();
    return PGS_EXIT_OK;
}

static ExitCode cut_over(void)
{
    /* Whatever can be known beforehand is checked while the application is still up. */
    if (cutover.job.state != JOB_CUT_OVER)
        survey(&cutover);

    const bool target_is_lacking = has_failed();
    carry_survey(&cutover);
    if (has_failed())
        return target_is_lacking ? PGS_EXIT_CONFLICT : PGS_EXIT_PREREQUISITE;

    fence(&cutover);
    findings_on(&cutover.findings, TOPIC_WRITES);
    cutover.began_at = query_text(cutover.source, "SELECT clock_timestamp()", NO_PARAMS);

    const int64_t quiet_until_ms = clock_ms() + setting_number(cutover.settings, SET_QUIET_TIME);
    Conn *frozen = conn_open(cutover.settings, CONN_SOURCE);
    query_run(frozen, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NO_PARAMS);

    Manifest manifest = manifest_read(&cutover, frozen);
    const ExitCode code = move_the_rest(frozen, &manifest, quiet_until_ms);
    manifest_free(&manifest);
    conn_close(frozen);
    return code;
}

/* So that the schemas can be compared, and the downtime has no backlog to wait for. */
static void catch_up(void)
{
    const Lsn now = source_mark_now(cutover.source);

    if (!job_try_reach(cutover.target, now)) {
        findings_on(&cutover.findings, TOPIC_DRAIN);
        die_hint(PGS_EXIT_CONFLICT, "\"pgs run\" says what it needs.",
                 "the job is stuck before a change that it cannot apply");
    }
    if (!job_has_schema(cutover.source, cutover.target, now))
        job_reach_now(cutover.source, cutover.target);
}

static int run(Settings *settings, Operands none)
{
    (void) none;
    cutover.settings = settings;
    report_catch_failures(settings, &cutover.findings, conclude);

    findings_on(&cutover.findings, TOPIC_CONNECTION);
    cutover.source = conn_open(settings, CONN_SOURCE);
    cutover.target = conn_open(settings, CONN_TARGET);
    findings_on(&cutover.findings, TOPIC_CONTINUITY);
    conn_pair(cutover.source, cutover.target);
    cutover.job = job_read_started(cutover.target);
    setting_put_default(settings, SET_PUBLICATION, cutover.job.publication);
    job_require_copied(cutover.source, cutover.target, &cutover.job);
    if (cutover.job.state != JOB_CUT_OVER)
        catch_up();
    cutover.scope = scope_read(cutover.source, cutover.target, &cutover.job);

    const ExitCode code = cut_over();
    report_catch_failures(settings, NULL, NULL);
    conclude(settings);

    free(cutover.began_at);
    free(cutover.unfence);
    share_free(&cutover.schemas);
    findings_free(&cutover.findings);
    scope_free(&cutover.scope);
    job_free(&cutover.job);
    conn_close(cutover.source);
    conn_close(cutover.target);
    return (int) code;
}

const Subcommand cutover_command = {&program, run};
