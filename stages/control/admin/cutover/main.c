/*
 * pgs-cutover: makes the target ready for the application, and stops the job.
 *
 * Any step can be repeated, and the job is stopped only once all the others have passed:
 *
 *   survey ─▶ prepare ─▶ pause ─▶ fence ─▶ drain ─▶ mark ─▶ switch ─▶ resume ─▶ wake the twin
 *
 * Until the switch has been made, a failure takes everything back; see keeper.c. A cutover that
 * finds the mark only ever goes forward.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/hint.h"
#include "base/units.h"
#include "control/admin/subcommand.h"
#include "drain.h"
#include "job/control.h"
#include "job/report.h"
#include "pg/connect.h"
#include "source/source.h"
#include "store/cutovers.h"
#include "store/shards.h"

static const Program program = {
    .name = "pgs-cutover",
    .summary = "make the target ready for the application, and stop the job",
    .example = "pgs cutover --source dbname=shop --target dbname=copy --fence",
    .settings =
        SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_FILTER, SET_DDL, SET_TEE, SET_FENCE,
                 SET_ACCEPT_SCHEMA, SET_QUIET_TIME, SET_REPLACE, SET_WITH_REVERSE, SET_REVERSE,
                 SET_PAUSE, SET_SWITCH, SET_RESUME, SET_MAX_PAUSE, SET_JSON, SET_TIMEOUT),
};

static Cutover cutover;

static bool has_failed(void)
{
    return findings_have_failure(&cutover.findings);
}

static void conclude(const Settings *settings)
{
    pause_is_overdue();
    keeper_finish(&cutover);
    if (setting_is_on(settings, SET_JSON)) {
        output_json(json_pack("{ss sb so so so}", "job", setting_text(settings, SET_JOB), "ready",
                              !has_failed(), "position", output_lsn(cutover.drained_to), "unfence",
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
    if (has_failed() && cutover.progress && cutover.progress->switched)
        printf(
            "\nThe application belongs on the target now. Run the same command again to finish.\n");
    else if (has_failed())
        printf("\nThe target is not ready.\n");
    else if (cutover.twin)
        printf("\nThe target is ready. To keep the source current, start \"pgs run%s\".\n",
               setting_is_on(&cutover.twin->settings, SET_REVERSED) ? " --reverse" : "");
    else
        printf("\nThe target is ready. When the job is no longer needed, run \"pgs cleanup "
               "--yes\".\n");
    output_flush();
}

/* What has failed once the time was up is only the echo of that. */
static void conclude_failure(const Settings *settings)
{
    const bool overdue = pause_is_overdue();

    if (overdue) {
        Finding *last = &cutover.findings.items[cutover.findings.count - 1];

        *last = (Finding){TOPIC_PAUSE, GRADE_FAIL,
                          xsprintf("the cutover could not be made within the %s of --max-pause",
                                   duration_text(setting_number(settings, SET_MAX_PAUSE)).text),
                          xstrdup("Look for long transactions and locks, or allow more time.")};
    }
    conclude(settings);
    if (overdue)
        exit(PGS_EXIT_PREREQUISITE);
}

/*
 * A run that is interrupted finds the mark, and waits. It can commit nothing once the job's row is
 * locked, so whatever the snapshot does not see is someone else's work.
 */
static void mark(void)
{
    Conn *target = cutover.target;

    query_run(target, "BEGIN", NO_PARAMS);
    job_interrupt(target);
    cutovers_mark(target, cutover.began_at);
    standing_set_step(target, CUTOVER_SWITCHING);
    if (cutover.twin)
        standing_note_reverse(target);
    cutover.progress->marking = true; /* a commit that seems to fail may have happened */
    query_run(target, "COMMIT", NO_PARAMS);
}

/* The target's fence is from an earlier cutover, the other way. It falls only behind the source's.
 */
static void open_target(void)
{
    if (!fence_is_up(cutover.target))
        return;

    findings_on(&cutover.findings, TOPIC_FENCE);
    if (cutover.unfence) {
        cutover.progress->target_is_open = true;
        fence_lower(cutover.target);
    } else {
        findings_add(&cutover.findings, GRADE_WARN, xstrdup("the target is read-only"),
                     xstrdup("Reset default_transaction_read_only on its database."));
    }
}

static void finish(void)
{
    cutover.progress->switched = true;
    if (cutover.twin)
        reverse_wake(&cutover);
    findings_on(&cutover.findings, TOPIC_JOB);
    standing_set_step(cutover.target, CUTOVER_IDLE);
    if (!job_lock(cutover.target, setting_number(cutover.settings, SET_TIMEOUT)))
        findings_add(&cutover.findings, GRADE_WARN,
                     xstrdup("its run can apply nothing more, but has not ended"),
                     xstrdup("Stop that run."));

    /* It would retain all that the twin writes, and can never be read again. */
    if (cutover.twin)
        twin_release_slot(cutover.source);
}

/* A later cutover must know the fence for this one's, if the keeper is killed as well. */
static void claim_fence(void)
{
    if (setting_is_on(cutover.settings, SET_FENCE) && !fence_is_up(cutover.source)) {
        cutover.progress->fencing = true;
        standing_set_step(cutover.target, CUTOVER_FENCING);
    }
}

/* Whatever can be known beforehand is checked while the application is still up. */
static ExitCode check_ahead(void)
{
    if (cutover.job.state != JOB_CUT_OVER)
        survey(&cutover);

    const bool target_is_lacking = has_failed();
    carry_survey(&cutover);
    if (cutover.twin && cutover.job.state != JOB_CUT_OVER)
        twin_check(cutover.twin, &cutover.findings, cutover.source, cutover.target,
                   cutover.scope.published);
    return target_is_lacking ? PGS_EXIT_CONFLICT
           : has_failed()    ? PGS_EXIT_PREREQUISITE
                             : PGS_EXIT_OK;
}

static ExitCode cut_over(void)
{
    const bool pauses = setting_given(cutover.settings, SET_PAUSE);
    Manifest done = pauses ? drain_work_ahead(&cutover) : (Manifest){0};
    ExitCode code = PGS_EXIT_CONFLICT;

    if (!has_failed()) {
        if (cutover.twin)
            reverse_prepare(&cutover);
        drain_renew_fingerprint(&cutover);
        if (pauses)
            drain_await_small_lag(&cutover);
        claim_fence();
        pause_begin(&cutover);
        code = drain_behind_fence(&cutover, &done);
    }
    manifest_free(&done);
    if (code != PGS_EXIT_OK)
        return code;

    mark();
    open_target();
    pause_end(&cutover);
    finish();
    return PGS_EXIT_OK;
}

/* Once the twin is awake, the source changes through that, and nothing is left to bring over. */
static ExitCode repeat(void)
{
    if (cutover.twin && !cutover.twin->standing.dormant) {
        cutover.drained_to = cutover.job.bookmark.position;
        fence(&cutover);
    } else {
        const ExitCode code = drain_behind_fence(&cutover, &(Manifest){0});

        if (code != PGS_EXIT_OK)
            return code;
    }

    cutover.progress->fencing = false;
    if (cutover.standing.step == CUTOVER_SWITCHING) {
        pause_begin(&cutover);
        open_target();
        pause_end(&cutover);
    }
    finish();
    return PGS_EXIT_OK;
}

static void find_twin(void)
{
    const char *job = conn_job(cutover.target);
    const bool wanted = setting_is_on(cutover.settings, SET_WITH_REVERSE);
    const bool is_cut_over = cutover.job.state == JOB_CUT_OVER;

    if (is_cut_over ? cutover.standing.reverse_from != LSN_NONE : wanted)
        cutover.twin = twin_open(cutover.settings);
    if (!is_cut_over || (!wanted && !cutover.twin))
        return;

    findings_on(&cutover.findings, TOPIC_REVERSE);
    if (!cutover.twin)
        die_hint(
            PGS_EXIT_PREREQUISITE,
            for_job("Writes to the target since then are on no record. If there were none, use "
                    "\"pgs run --reopen\", and cut over again."),
            "job \"%s\" has been cut over without a way back", job);
    if (cutover.twin->job.state != JOB_STREAMING && cutover.twin->job.state != JOB_COPYING)
        die_hint(PGS_EXIT_CONTINUITY,
                 "To move again, remove the jobs with \"pgs cleanup --yes\", and start afresh.",
                 "job \"%s\" has been cut over, and its way back has been %s since", job,
                 cutover.twin->job.exists ? "taken" : "removed");
}

/* The keeper has this session too, so a cutover that follows a kill waits until that is done. */
static Conn *take_turn(const Settings *settings)
{
    Conn *conn = conn_open(settings, CONN_TARGET);

    if (!cutovers_lock(conn, setting_number(settings, SET_TIMEOUT)))
        die_hint(PGS_EXIT_PREREQUISITE, "Let it end, then run this again.",
                 "another cutover of job \"%s\" is under way", conn_job(conn));
    return conn;
}

/* So that the schemas can be compared, and the downtime has no backlog to wait for. */
static void catch_up(void)
{
    const Lsn now = source_mark_now(cutover.source);

    if (!job_try_reach(cutover.target, now)) {
        findings_on(&cutover.findings, TOPIC_DRAIN);
        die_hint(PGS_EXIT_CONFLICT, for_job("\"pgs run\" says what it needs."),
                 "the job is stuck before a change that it cannot apply");
    }
    if (!job_has_schema(cutover.source, cutover.target, now))
        job_reach_now(cutover.source, cutover.target);
}

static int run(Settings *settings, Operands none)
{
    (void) none;
    cutover.settings = settings;
    pause_check_settings(settings);
    if (setting_is_on(settings, SET_WITH_REVERSE))
        settings_require_reversible(settings);
    report_catch_failures(settings, &cutover.findings, conclude_failure);

    findings_on(&cutover.findings, TOPIC_CONNECTION);
    cutover.source = conn_open(settings, CONN_SOURCE);
    cutover.frozen = conn_open(settings, CONN_SOURCE);
    cutover.target = conn_open(settings, CONN_TARGET);

    Conn *turn = take_turn(settings);
    findings_on(&cutover.findings, TOPIC_CONTINUITY);
    conn_pair(cutover.source, cutover.target);
    cutover.job = job_read_started(cutover.target);
    if (shard_text(cutover.target))
        die_hint(PGS_EXIT_USAGE,
                 "Stop the source's writes, then use \"pgs verify\" and \"pgs cleanup\".",
                 "cannot cut over job \"%s\": it is one shard of its target",
                 conn_job(cutover.target));
    cutover.standing = standing_read(cutover.target);
    setting_put_default(settings, SET_PUBLICATION, cutover.job.publication);
    job_require_copied(cutover.source, cutover.target, &cutover.job);
    job_migrate(cutover.target);
    find_twin();

    /* Without a fence, each of these would leave two sides to write to. */
    if (cutover.twin || cutover.standing.is_reverse || setting_given(settings, SET_PAUSE))
        setting_put(settings, SET_FENCE, "true");
    keeper_start(&cutover);

    /* If this one fails, it also takes back what one that was killed has left. */
    if (cutover.standing.step == CUTOVER_FENCING) {
        cutover.progress->fencing = true;
        cutover.progress->pausing = setting_given(settings, SET_PAUSE);
    }

    if (cutover.job.state != JOB_CUT_OVER)
        catch_up();
    cutover.scope = scope_read(cutover.source, cutover.target, &cutover.job);

    ExitCode code = check_ahead();
    if (code == PGS_EXIT_OK)
        code = cutover.job.state == JOB_CUT_OVER ? repeat() : cut_over();
    report_catch_failures(settings, NULL, NULL);
    conclude(settings);

    free(cutover.began_at);
    free(cutover.unfence);
    share_free(&cutover.schemas);
    findings_free(&cutover.findings);
    scope_free(&cutover.scope);
    job_free(&cutover.job);
    twin_close(cutover.twin);
    conn_close(turn);
    conn_close(cutover.frozen);
    conn_close(cutover.source);
    conn_close(cutover.target);
    return (int) code;
}

const Subcommand cutover_command = {&program, run};
