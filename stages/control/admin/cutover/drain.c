/* The source must see no write from the fence to the end, and for at least the quiet time. */
#include "drain.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hint.h"
#include "base/units.h"
#include "job/control.h"
#include "job/pending.h"
#include "source/source.h"
#include "store/cutovers.h"
#include "store/objects.h"
#include "store/steps.h"

#define STILL_WRITTEN "the source is still being written to: "
#define HINT_STOP_WRITES "Stop the application, or use --fence; then run this again."

enum {
    SMALL_LAG_MS = 100,
    ROUNDS_FOR_SMALL_LAG = 5, /* after which a quarter of the pause will do */
};

static const char open_writes_sql[] =
    "SELECT format('" STILL_WRITTEN
    "process %s of role \"%s\" has uncommitted changes', pid, usename),"
    "  '" HINT_STOP_WRITES "' FROM pg_stat_activity"
    " WHERE backend_xid IS NOT NULL AND " SQL_IS_OTHERS_SESSION
    " UNION ALL SELECT format('" STILL_WRITTEN "transaction %L is prepared', gid),"
    "  format('Run COMMIT PREPARED %L, or roll it back.', gid)"
    " FROM pg_prepared_xacts WHERE database = current_database()";

static bool is_paused(const Cutover *cutover)
{
    return cutover->progress->pausing;
}

/* After a cutover the job applies nothing more, so anything that the source has gained is lost. */
static void require_nothing_pending(Cutover *cutover)
{
    job_require_source(cutover->source, cutover->target, &cutover->job);

    OidMap pending = pending_read(cutover->source, &cutover->job, source_mark_now(cutover->source));
    if (pending.count > 0)
        die_hint(
            PGS_EXIT_CONTINUITY,
            for_job(
                "\"pgs verify\" shows how the two sides differ. \"pgs run --reopen\" brings those "
                "changes over, unless the target has been written to as well."),
            "job \"%s\" has been cut over, and the source has been written to since",
            setting_text(cutover->settings, SET_JOB));
    cutover->drained_to = cutover->job.bookmark.position;
}

/* Open transactions are looked for first, so one that ends meanwhile is seen in the stream. */
static bool drain_quiet_source(Cutover *cutover)
{
    Findings *findings = &cutover->findings;

    findings_on(findings, TOPIC_WRITES);
    findings_query(findings, GRADE_FAIL, cutover->source, open_writes_sql, NO_PARAMS);
    if (findings_have_failure(&cutover->findings))
        return false;

    findings_on(findings, TOPIC_DRAIN);
    if (cutover->job.state == JOB_CUT_OVER)
        require_nothing_pending(cutover);
    else
        cutover->drained_to = job_reach_now(cutover->source, cutover->target);

    findings_on(findings, TOPIC_WRITES);

    char *committed = cutovers_find_commit_since(cutover->target, cutover->began_at);
    if (committed)
        findings_add(findings, GRADE_FAIL,
                     xsprintf(STILL_WRITTEN "a transaction committed at %s", committed),
                     xstrdup(HINT_STOP_WRITES));
    free(committed);
    return !findings_have_failure(&cutover->findings);
}

static bool is_unchanged(Cutover *cutover, const Manifest *before)
{
    /* A pause has no time to read all of that twice. */
    Manifest after = is_paused(cutover) ? (Manifest){0} : manifest_read(cutover, cutover->source);
    char *changed = is_paused(cutover) ? NULL : manifest_difference(before, &after);

    if (!changed && share_has_changed(&cutover->schemas, cutover->source, cutover->target))
        changed = xstrdup("its schema");

    const bool unchanged = !changed;

    findings_on(&cutover->findings, TOPIC_WRITES);
    if (changed)
        findings_add(&cutover->findings, GRADE_FAIL,
                     xsprintf(STILL_WRITTEN "%s has changed", changed), xstrdup(HINT_STOP_WRITES));
    free(changed);
    manifest_free(&after);
    return unchanged;
}

static void check_leftovers(Cutover *cutover)
{
    Findings *findings = &cutover->findings;

    findings_on(findings, TOPIC_DRAIN);

    char *missing = steps_find_left(cutover->target);
    char *unsettled = objects_find_unsettled(cutover->target);
    PGresult *skipped = cutovers_list_skipped(cutover->target);

    if (missing)
        findings_add(findings, GRADE_FAIL,
                     xsprintf("%s has yet to be created on the target", missing),
                     xstrdup(for_job("Let \"pgs run\" finish, then run this again.")));
    if (unsettled)
        findings_add(findings, GRADE_FAIL,
                     xsprintf("a change to %s has yet to be made on the target", unsettled),
                     xstrdup(for_job("\"pgs run\" says what it needs.")));
    for (int row = 0; row < PQntuples(skipped); row++)
        findings_add(findings, GRADE_WARN,
                     xsprintf("the transaction at %s was skipped", PQgetvalue(skipped, row, 0)),
                     xstrdup(for_job("\"pgs verify\" shows whether the target still lacks it.")));
    PQclear(skipped);
    free(unsettled);
    free(missing);
}

static Manifest freeze(Cutover *cutover)
{
    query_run(cutover->frozen, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NO_PARAMS);
    return manifest_read(cutover, cutover->frozen);
}

static ExitCode move_the_rest(Cutover *cutover, const Manifest *manifest, const Manifest *done,
                              int64_t quiet_until_ms)
{
    clock_sleep_ms(MAX(quiet_until_ms - clock_ms(), 0));
    if (!drain_quiet_source(cutover))
        return PGS_EXIT_PREREQUISITE;

    carry_all(cutover, cutover->frozen, manifest, done);
    if (!is_paused(cutover))
        refresh_views(cutover);
    if (findings_have_failure(&cutover->findings))
        return PGS_EXIT_CONFLICT;
    if (!is_unchanged(cutover, manifest) || !drain_quiet_source(cutover))
        return PGS_EXIT_PREREQUISITE;

    check_leftovers(cutover);
    return findings_have_failure(&cutover->findings) ? PGS_EXIT_CONFLICT : PGS_EXIT_OK;
}

/* Behind a pause and a fence there is no application left to listen for. */
ExitCode drain_behind_fence(Cutover *cutover, const Manifest *done)
{
    const bool listens = !is_paused(cutover) || setting_given(cutover->settings, SET_QUIET_TIME);

    fence(cutover);
    findings_on(&cutover->findings, TOPIC_WRITES);
    cutover->began_at = query_text(cutover->source, "SELECT clock_timestamp()", NO_PARAMS);

    const int64_t quiet_until_ms =
        clock_ms() + (listens ? setting_number(cutover->settings, SET_QUIET_TIME) : 0);
    Manifest manifest = freeze(cutover);
    const ExitCode code = move_the_rest(cutover, &manifest, done, quiet_until_ms);

    query_run(cutover->frozen, "ROLLBACK", NO_PARAMS);
    manifest_free(&manifest);
    return code;
}

Manifest drain_work_ahead(Cutover *cutover)
{
    const Manifest done = freeze(cutover);

    carry_all(cutover, cutover->frozen, &done, &(Manifest){0});
    query_run(cutover->frozen, "ROLLBACK", NO_PARAMS);
    refresh_views(cutover);
    analyze_tables(cutover);
    return done;
}

/* Making the twin has moved the source's catalog, which is not to be read again in the downtime. */
void drain_renew_fingerprint(Cutover *cutover)
{
    char *fingerprint = catalog_fingerprint(cutover->source);

    if (share_has_changed(&cutover->schemas, cutover->source, cutover->target)) {
        findings_on(&cutover->findings, TOPIC_WRITES);
        die_hint(PGS_EXIT_PREREQUISITE, "Run this again once the migration is over.",
                 STILL_WRITTEN "its schema has changed");
    }
    free(cutover->schemas.fingerprint);
    cutover->schemas.fingerprint = fingerprint;
}

/* The drain will take about as long as the last of these rounds. */
void drain_await_small_lag(Cutover *cutover)
{
    const int64_t deadline = clock_ms() + setting_number(cutover->settings, SET_TIMEOUT);
    const int64_t tolerable_ms = setting_number(cutover->settings, SET_MAX_PAUSE) / 4;

    findings_on(&cutover->findings, TOPIC_DRAIN);
    job_keep_running(cutover->target);
    for (int round = 1;; round++) {
        const int64_t start_ms = clock_ms();

        job_reach_now(cutover->source, cutover->target);

        const int64_t took_ms = clock_ms() - start_ms;
        if (took_ms <= tolerable_ms && (took_ms <= SMALL_LAG_MS || round >= ROUNDS_FOR_SMALL_LAG))
            return;
        if (round >= ROUNDS_FOR_SMALL_LAG && clock_ms() >= deadline)
            die_hint(PGS_EXIT_PREREQUISITE,
                     "Run this when there are fewer writes, or raise --max-pause.",
                     "the target stays %s behind, which is too much for a pause",
                     duration_text(took_ms).text);
    }
}
