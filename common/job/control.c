#include "job/control.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/hint.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/units.h"
#include "job/gap.h"
#include "job/ruled.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "store/position.h"
#include "store/standing.h"
#include "store/tables.h"

enum {
    POLL_MS = 10,
    READING_POLL_MS = 100,
    REPORT_MS = 5000,
    FEEDER_PAUSE_MS = 5000, /* a fanout has no pgs-apply while it reads the schema */
};

void job_require_made(const Settings *settings, const Job *job)
{
    if (job->state == JOB_NEW && setting_is_on(settings, SET_REVERSED))
        die_hint(PGS_EXIT_PREREQUISITE,
                 "\"pgs cutover --with-reverse\" sets it up, and \"pgs check --with-reverse\" "
                 "shows whether it can.",
                 "there is no reverse job \"%s\"", setting_text(settings, SET_JOB));
}

Job job_read_started(Conn *target)
{
    const Job job = job_read(target);

    job_require_made(target->settings, &job);
    if (job.bookmark.position == LSN_NONE)
        die_hint(PGS_EXIT_PREREQUISITE, "Check --job and --target, or start it with \"pgs run\".",
                 "the target has no job \"%s\"", conn_job(target));
    return job;
}

void job_require_sink(const Settings *settings, const Job *job)
{
    if (!job->exists && store_find_sink(settings) == SINK_COMMAND &&
        settings_find_recipient(settings) == SET_END)
        setting_required(settings, SET_TARGET);
}

bool job_has_begun(Conn *source, const Job *job)
{
    const uint32_t oid = job->bookmark.publication_oid;

    return job->exists &&
           (oid == 0 ||
            query_is_true(source, "SELECT oid = $2 FROM pg_publication WHERE pubname = $1",
                          PARAMS(publication_name(source->settings), number_text(oid).text)));
}

Job job_read_begun(Store *store)
{
    if (store_find_sink(store_settings(store)) == SINK_TARGET)
        return job_read_started(store_conn(store));

    const Job job = store_read(store);
    job_require_sink(store_settings(store), &job);
    if (job.state == JOB_NEW)
        die_hint(PGS_EXIT_PREREQUISITE, "Check --job and the sink, or start the job.",
                 "there is no job \"%s\" with this sink",
                 setting_text(store_settings(store), SET_JOB));
    return job;
}

void job_require_open(const Settings *settings, const Job *job)
{
    if (job->state == JOB_CUT_OVER)
        die_hint(
            PGS_EXIT_CONTINUITY,
            for_job(
                "Its tables are the application's now; \"pgs cleanup --yes\" removes the job. To "
                "back out of the cutover, use \"pgs run --reopen\"."),
            "job \"%s\" has been cut over", setting_text(settings, SET_JOB));
}

void job_require_awake(Conn *target)
{
    if (standing_read(target).dormant)
        die_hint(PGS_EXIT_PREREQUISITE, "Run that cutover again, with the same flags.",
                 "job \"%s\" is waiting for a cutover that has not finished", conn_job(target));
}

void job_require_own_slot(Conn *target, ExitCode code)
{
    if (standing_read(target).fanned_out)
        die_hint(code,
                 "Start \"pgs fanout\" again; verify and cutover work beside it. To give up its "
                 "archive and any other targets, use \"pgs run --take-over\".",
                 "replication slot \"%s\" belongs to a fanout, whose archive would be left with a "
                 "gap",
                 conn_job(target));
}

/* Text is converted only where it must be, and then through the one encoding that all can reach. */
void job_choose_encoding(Settings *settings, Conn *source, Conn *target)
{
    const char *own = conn_server_encoding(source);
    const bool raw = strcmp(own, "SQL_ASCII") == 0;
    const bool same = strcmp(own, conn_server_encoding(target)) == 0;

    conn_pair(source, target);
    setting_put_default(settings, SET_ENCODING, trigger_needed_encoding(source));
    setting_put_default(settings, SET_ENCODING,
                        raw || (same && !setting_given(settings, SET_FILTER)) ? own : "UTF8");
}

void job_require_source(Conn *source, Conn *target, const Job *job)
{
    const Slot slot = slot_read(source, conn_job(source));

    header_check_filter(keyed_filter_mark(rules_of(source->settings)), job->filter);
    if (slot.active_pid == 0 && !job_is_locked(target)) {
        continuity_require(source, &job->bookmark);
        return;
    }

    /* Its slot moves on, and may be past the position that was read a moment ago. */
    Header header = continuity_describe(source);
    header_check_continues(&header, &job->bookmark);
    header_free(&header);
}

void job_require_copied(Conn *source, Conn *target, const Job *job)
{
    const char *waiting = tables_find_unfinished(target);

    job_require_awake(target);
    if (waiting)
        die_hint(PGS_EXIT_PREREQUISITE,
                 for_job("Let \"pgs run\" finish it; \"pgs status\" shows how far it is."),
                 "the copy of table \"%s\" is not finished", waiting);

    if (job->state != JOB_CUT_OVER) {
        job_require_source(source, target, job);
        if (job_is_locked(target))
            ruled_require_in_force(target);
        return;
    }

    /* It is not to go on, so its slot does not matter. */
    header_check_filter(keyed_filter_mark(rules_of(source->settings)), job->filter);
    if (source_is_other(source, job->bookmark.system_id, job->bookmark.database_oid))
        die_hint(PGS_EXIT_CONTINUITY, "Check --source.", "job \"%s\" belongs to another source",
                 conn_job(source));
}

static bool holding;

void job_hold(Conn *target, Lsn position)
{
    if (!holding)
        query_run(target, "SELECT pg_advisory_lock(" HOLD_LOCK ")", PARAMS(conn_job(target)));
    holding = true;
    position_set_hold(target, position);
}

void job_release(Conn *target)
{
    position_set_hold(target, LSN_NEVER);
    query_run(target, "SELECT pg_advisory_unlock(" HOLD_LOCK ")", PARAMS(conn_job(target)));
    holding = false;
}

/* It takes the job's settings from the environment, and speaks only of what goes wrong. */
static pid_t start_run(const Settings *settings, Lsn until)
{
    const bool quiet = setting_number(settings, SET_LOG_LEVEL) == LOG_INFO;
    char *words[] = {xstrdup("pgs-supervise"),
                     xstrdup("run"),
                     xstrdup("--reopen=false"),
                     xstrdup("--take-over=false"),
                     quiet ? xstrdup("--log-level=warning") : NULL,
                     NULL};
    Settings own = settings_copy(settings);

    setting_put(&own, SET_UNTIL, until == LSN_NEVER ? NULL : lsn_text(until).text);
    settings_export(&own);
    settings_free(&own);

    const pid_t pid = process_start(words, -1, -1);
    for (char **word = words; *word; word++)
        free(*word);
    return pid;
}

/*
 * False while a fanout or a replay feeds the target, and while anything has the slot. A run would
 * only contend for that, and never end.
 */
static bool may_start_run(Conn *target, int64_t claimed_ms)
{
    static int64_t fed_until_ms;

    if (job_has_applier(target))
        fed_until_ms = clock_ms() + FEEDER_PAUSE_MS;
    if (clock_ms() < fed_until_ms)
        return false;

    Conn *source = conn_open(target->settings, CONN_SOURCE);
    const Slot slot = slot_read(source, conn_job(target));

    conn_close(source);
    if (slot.active_pid == 0) {
        job_require_own_slot(target, PGS_EXIT_PREREQUISITE);
        return true;
    }
    if (clock_ms() - claimed_ms >= FEEDER_PAUSE_MS)
        die_hint(PGS_EXIT_PREREQUISITE,
                 "If a capture has it, feed the target with \"pgs replay --follow\" meanwhile.",
                 "replication slot \"%s\" is in use by process %s, which does not feed this target",
                 conn_job(target), number_text(slot.active_pid).text);
    clock_sleep_ms(READING_POLL_MS);
    return false;
}

/* Returns the exit code of a run that has failed. */
static ExitCode reach(Conn *target, Lsn position)
{
    int64_t report_at = clock_ms() + REPORT_MS;
    int64_t claimed_ms = clock_ms();
    pid_t run = 0;
    int status = 0;

    for (;; clock_sleep_ms(POLL_MS)) {
        Job job = job_read_started(target);
        const Lsn stored = job.bookmark.position;

        job_free(&job);
        if (stored >= position)
            break;
        if (clock_ms() >= report_at) {
            log_info("waiting for the target, which has %s of WAL to go",
                     size_text((int64_t) (position - stored)).text);
            report_at += REPORT_MS;
        }

        if (run != 0 || job_is_locked(target))
            claimed_ms = clock_ms();
        else if (may_start_run(target, claimed_ms))
            run = start_run(target->settings, position);

        if (run != 0 && waitpid(run, &status, WNOHANG) > 0) {
            run = 0;
            /* It may only have lost the claim to a run that was between two attempts. */
            if (status != 0 && !job_is_locked(target))
                return (ExitCode) MIN(process_exit_code(status), PGS_EXIT_TRANSIENT);
        }
    }

    /* Under a hold it might never reach its end, if a new copy has moved that. */
    if (run != 0 && holding)
        kill(run, SIGTERM);
    if (run != 0)
        process_wait(run);
    return PGS_EXIT_OK;
}

void job_keep_running(Conn *target)
{
    if (job_is_locked(target) || job_has_applier(target) || standing_read(target).fanned_out)
        return;

    const pid_t run = start_run(target->settings, LSN_NEVER);
    while (!job_is_locked(target) && waitpid(run, NULL, WNOHANG) == 0)
        clock_sleep_ms(POLL_MS);
}

#define NOT_REACHED "could not bring the target up to %s"

bool job_try_reach(Conn *target, Lsn position)
{
    const ExitCode code = reach(target, position);

    if (code != PGS_EXIT_OK && code != PGS_EXIT_CONFLICT)
        die(code, NOT_REACHED, lsn_text(position).text);
    return code == PGS_EXIT_OK;
}

void job_reach(Conn *target, Lsn position)
{
    if (!job_try_reach(target, position))
        die(PGS_EXIT_CONFLICT, NOT_REACHED, lsn_text(position).text);
}

bool job_has_schema(Conn *source, Conn *target, Lsn position)
{
    json_t *reading = job_load_reading(target);
    char *waiting = tables_find_unfinished(target);
    bool current = !waiting;

    if (reading) {
        json_object_set_new(reading, "own", json_boolean(publication_is_own(source)));
        current &= field_lsn(reading, "position") <= position &&
                   gap_since(reading, source, false) == GAP_NONE;
    }
    free(waiting);
    json_decref(reading);
    return current;
}

/* A job that is running checks the schema whenever it meets a mark. */
Lsn job_reach_now(Conn *source, Conn *target)
{
    for (;; clock_sleep_ms(READING_POLL_MS)) {
        const Lsn now = source_mark_now(source);

        job_reach(target, now);
        if (job_has_schema(source, target, now))
            return now;
    }
}
