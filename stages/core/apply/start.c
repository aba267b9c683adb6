#include "start.h"

#include <stdlib.h>

#include "base/hint.h"
#include "core/apply/schema/follow.h"
#include "format/receipt.h"
#include "job/control.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"
#include "store/sequences.h"

/*
 * Statistics lag behind a table that fills quickly, and a plan made for an empty table would scan
 * all of it for every row. So rows are always reached through an index, if there is one.
 */
static const char session_settings[] = "SET session_replication_role = replica;"
                                       "SET plan_cache_mode = force_generic_plan;"
                                       "SET enable_seqscan = off; SET enable_memoize = off;"
                                       "SET max_parallel_workers_per_gather = 0";

static void connect_to_target(Applier *applier)
{
    applier->target = conn_open(applier->settings, CONN_TARGET);

    PGresult *result = query_try(applier->target, session_settings, NO_PARAMS);
    if (!result_is_ok(result))
        die_hint(error_exit_code(applier->target, result, PGS_EXIT_PREREQUISITE),
                 "Run GRANT SET ON PARAMETER session_replication_role TO the target's role, or "
                 "before PostgreSQL 15 use a superuser.",
                 "could not set up the session on the target: %s",
                 error_message(applier->target, result));
    PQclear(result);
}

/* A snapshot may start a job. Until its schema unit commits, the job has no position. */
static void find_job(Applier *applier)
{
    const Header *header = &applier->header;

    job_free(&applier->job);
    job_migrate(applier->target);
    applier->job = job_read(applier->target);

    /* A run that has the claim was there before the cutover, and its next attempt ends it. */
    if (applier->job.state == JOB_CUT_OVER && setting_given(applier->settings, SET_READING))
        die(PGS_EXIT_TRANSIENT, "job \"%s\" was changed by another command",
            setting_text(applier->settings, SET_JOB));
    job_require_open(applier->settings, &applier->job);
    if (applier->job.state != JOB_NEW) {
        if (applier->beside != LSN_NONE) {
            applier->job.bookmark.position = applier->beside;
            applier->job.bookmark.last_commit = LSN_NONE;
            applier->job.hold = LSN_NEVER;
        }
        applier->outdated_timeline = !header_check_continues(header, &applier->job.bookmark);
        header_check_filter(header->filter, applier->job.filter);
        return;
    }

    if (header->content != CONTENT_SNAPSHOT)
        die_hint(PGS_EXIT_CONTINUITY, "Apply the output of pgs-snapshot first.",
                 "there is a gap: the target has no copy for job \"%s\" to continue from",
                 setting_text(applier->settings, SET_JOB));
    job_register(applier->target, header);
}

/* A long wait for a lock is worth a line in the log, and should not hold our own locks. */
static void limit_lock_waits(Applier *applier)
{
    query_run(applier->target, "SELECT set_config('lock_timeout', $1, false)",
              PARAMS(number_text((uint64_t) setting_number(applier->settings, SET_TIMEOUT)).text));
}

static void start_changes(Applier *applier)
{
    if (applier->job.state == JOB_COPYING)
        die_hint(PGS_EXIT_TRANSIENT,
                 for_job("Finish it with \"pgs run\" or \"pgs-snapshot | pgs-apply\"."),
                 "could not apply changes: table \"%s\" is waiting for its copy",
                 tables_find_unfinished(applier->target));
    applier_read_copies(applier);
    applier->tables_moved = true;
    follow_do_due_work(applier);

    limit_lock_waits(applier);

    /* The stored position may come from a commit that its session never saw flushed. */
    job_flush(applier->target);
    receipt_write(applier->job.bookmark.position);
}

/* The schema and the steps are the job's own stream's to see to. */
static void start_catching_up(Applier *applier)
{
    applier_read_copies(applier);
    applier->work_due_at = LSN_NEVER;
    for (size_t i = 0; i < applier->copies.count; i++)
        applier->beside_count += *(const Lsn *) applier->copies.entries[i].value != LSN_NEVER;
    if (applier->beside_count == 0)
        die(PGS_EXIT_TRANSIENT, "the copy has been taken over or called off");
}

static void suit_session(Applier *applier)
{
    conn_set_encoding(applier->target, applier->header.encoding);
    query_run(applier->target, "SET lock_timeout = 0", NO_PARAMS);
    if (applier->beside == LSN_NONE)
        query_run(applier->target, "LISTEN " JOB_CHANNEL, NO_PARAMS);
    sequences_name_writer(applier->target, applier->beside == LSN_NONE ? "stream" : "beside");
    job_announce_applier(applier->target);
}

/* The old one goes last, so that the job is never seen to be without one. */
void start_session_anew(Applier *applier)
{
    Conn *old = applier->target;

    connect_to_target(applier);
    suit_session(applier);
    conn_close(old);
    applier_check_job(applier);
    applier->tables_moved = true;
    job_keep_path(applier->target, applier->header.search_path);
    if (applier->beside == LSN_NONE)
        limit_lock_waits(applier);
}

void start_stream(Applier *applier, const Frame *header)
{
    header_free(&applier->header);
    applier->header = header_parse(header);
    header_require_decoded(&applier->header);
    applier->read_to = applier->header.start;
    header_require_filtered(&applier->header, setting_text(applier->settings, SET_FILTER));
    if (!setting_given(applier->settings, SET_JOB))
        setting_assign(applier->settings, SET_JOB, applier->header.job, "in the stream");

    if (applier->target)
        query_deallocate(applier->target);
    else
        connect_to_target(applier);

    applier->beside = setting_lsn(applier->settings, SET_BESIDE);
    suit_session(applier);
    oidmap_clear(&applier->tables, table_free);
    oidmap_clear(&applier->bindings, free);
    find_job(applier);
    job_keep_path(applier->target, applier->header.search_path);
    applier_load_reading(applier);
    if (applier->header.content == CONTENT_CHANGES && applier->beside != LSN_NONE)
        start_catching_up(applier);
    else if (applier->header.content == CONTENT_CHANGES)
        start_changes(applier);
}
