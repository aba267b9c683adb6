#include "applier.h"

#include <stdlib.h>

#include "follow.h"
#include "mem.h"
#include "objects.h"
#include "pg/connect.h"
#include "pg/control.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/steps.h"
#include "receipt.h"

/*
 * Statistics lag behind a table that fills quickly, and a plan made for an empty table would scan
 * all of it for every row. So rows are always reached through an index, if there is one.
 */
static const char session_settings[] = "SET session_replication_role = replica;"
                                       "SET plan_cache_mode = force_generic_plan;"
                                       "SET enable_seqscan = off;"
                                       "SET max_parallel_workers_per_gather = 0";

static void connect_to_target(Applier *applier)
{
    applier->target = conn_open(CONN_TARGET);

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
    if (applier->job.cut_over && conn_inherited_socket() >= 0)
        die(PGS_EXIT_TRANSIENT, "job \"%s\" was changed by another command", setting_text(SET_JOB));
    job_require_open(&applier->job);
    if (applier->job.bookmark.position != LSN_NONE) {
        applier->outdated_timeline = !header_check_continues(header, &applier->job.bookmark);
        header_check_filter(header->filter, applier->job.filter);
        return;
    }

    if (header->content != CONTENT_SNAPSHOT)
        die_hint(PGS_EXIT_CONTINUITY, "Apply the output of pgs-snapshot first.",
                 "there is a gap: the target has no copy for job \"%s\" to continue from",
                 setting_text(SET_JOB));
    job_register(applier->target, header);
}

static void require_finished_copies(Applier *applier)
{
    char *waiting = query_text(applier->target,
                               "SELECT schema_name || '.' || table_name FROM pgs.relation"
                               " WHERE job = $1 AND copied_at IS NULL LIMIT 1",
                               PARAMS(setting_text(SET_JOB)));
    if (waiting)
        die_hint(PGS_EXIT_TRANSIENT, "Finish it with \"pgs run\" or \"pgs-snapshot | pgs-apply\".",
                 "could not apply changes: table \"%s\" is waiting for its copy", waiting);
}

/* A guarded stream's changes to a table that the job lacks will be in that table's copy. */
static void place_table(const Applier *applier, Table *table)
{
    const Lsn *position = oidmap_get(&applier->copies, table->relation->oid);
    const uint32_t *home = oidmap_get(&applier->homes, table->relation->oid);

    table->copied_at = position ? *position : applier->header.guarded ? LSN_NEVER : LSN_NONE;
    table->home = home ? *home : 0;
}

void applier_read_copies(Applier *applier)
{
    oidmap_clear(&applier->copies, free);
    applier->copies = job_read_tables(applier->target);
    applier->has_stale_tables = false;
    for (size_t i = 0; i < applier->copies.count; i++)
        applier->has_stale_tables |= *(const Lsn *) applier->copies.entries[i].value == LSN_NEVER;

    /* Until it is level, a change may bear a name that has since passed to another table. */
    oidmap_clear(&applier->homes, free);
    if (applier->look.mode != DDL_FOLLOW && applier->header.content == CONTENT_CHANGES &&
        applier->job.bookmark.position < applier->look.position)
        applier->homes = objects_read_homes(applier->target);
    for (size_t i = 0; i < applier->tables.count; i++)
        place_table(applier, applier->tables.entries[i].value);
}

void applier_read_look(Applier *applier)
{
    PGresult *result = query(applier->target,
                             "SELECT position, ddl = 'follow', ddl = 'stop', whole, EXISTS ("
                             "  SELECT FROM pgs.object WHERE job = $1 AND NOT settled)"
                             " FROM (SELECT) AS one LEFT JOIN pgs.look ON job = $1",
                             PARAMS(setting_text(SET_JOB)));

    applier->look.position = result_lsn(result, 0, 0);
    applier->look.mode = result_bool(result, 0, 1)   ? DDL_FOLLOW
                         : result_bool(result, 0, 2) ? DDL_STOP
                                                     : DDL_ADD;
    applier->look.whole = result_bool(result, 0, 3);
    applier->look.unsettled = result_bool(result, 0, 4);
    PQclear(result);
}

void applier_do_due_work(Applier *applier)
{
    const Lsn steps_due_at = steps_run_due(applier->target);
    const bool was_unsettled = applier->look.unsettled;
    const Lsn schema_due_at = follow_settle(applier);

    if (was_unsettled)
        steps_run_due(applier->target); /* those that waited for a partition to be attached */
    applier->work_due_at = MIN(steps_due_at, schema_due_at);
    if (applier->homes.count > 0 && applier->job.bookmark.position >= applier->look.position)
        applier_read_copies(applier);
    else if (applier->homes.count > 0)
        applier->work_due_at = MIN(applier->work_due_at, applier->look.position);
}

static void start_changes(Applier *applier)
{
    applier_read_copies(applier);
    require_finished_copies(applier);
    applier_do_due_work(applier);

    /* A long wait for a lock is worth a line in the log, and should not hold our own locks. */
    query_run(applier->target, "SELECT set_config('lock_timeout', $1, false)",
              PARAMS(number_text((uint64_t) setting_number(SET_TIMEOUT)).text));

    /* The stored position may come from a commit that its session never saw flushed. */
    job_flush(applier->target);
    receipt_write(applier->job.bookmark.position);
}

void applier_start_stream(Applier *applier, const Frame *header)
{
    header_free(&applier->header);
    applier->header = header_parse(header);
    header_require_decoded(&applier->header);
    applier->read_to = applier->header.start;
    header_require_filtered(&applier->header, setting_text(SET_FILTER));
    if (!setting_given(SET_JOB))
        setting_assign(SET_JOB, applier->header.job, "in the stream");

    if (applier->target)
        query_deallocate(applier->target);
    else
        connect_to_target(applier);

    conn_set_encoding(applier->target, applier->header.encoding);
    query_run(applier->target, "SET lock_timeout = 0; LISTEN " JOB_CHANNEL, NO_PARAMS);
    oidmap_clear(&applier->tables, table_free);
    oidmap_clear(&applier->homes, free);

    find_job(applier);
    applier_read_look(applier);
    if (applier->header.content == CONTENT_CHANGES)
        start_changes(applier);
}

Table *applier_add_table(Applier *applier, const Frame *relation)
{
    Table *table = table_new(relation_parse(relation));

    place_table(applier, table);
    return oidmap_put(&applier->tables, table->relation->oid, table);
}

void applier_check_job(Applier *applier)
{
    Job stored = job_read(applier->target);

    if (!stored.exists || stored.generation != applier->job.generation)
        die(PGS_EXIT_TRANSIENT, "job \"%s\" was changed by another command", setting_text(SET_JOB));
    if (stored.bookmark.position != applier->job.bookmark.position)
        die(PGS_EXIT_TRANSIENT, "another session has moved job \"%s\" from %s to %s",
            setting_text(SET_JOB), lsn_text(applier->job.bookmark.position).text,
            lsn_text(stored.bookmark.position).text);
    applier->job.hold = stored.hold;
    job_free(&stored);
}

bool applier_is_notified(Applier *applier)
{
    PGconn *pg = applier->target->pg;
    bool notified = false;

    if (!PQconsumeInput(pg))
        error_die(applier->target, NULL, "keep the session");

    for (PGnotify *notice = NULL; (notice = PQnotifies(pg)); PQfreemem(notice)) {
        if (applier->header.content == CONTENT_CHANGES &&
            strcmp(notice->extra, setting_text(SET_JOB)) == 0)
            notified = true;
    }
    return notified;
}

void applier_close(Applier *applier)
{
    oidmap_clear(&applier->tables, table_free);
    oidmap_clear(&applier->copies, free);
    oidmap_clear(&applier->homes, free);
    buf_free(&applier->look.asked);
    job_free(&applier->job);
    header_free(&applier->header);
    conn_close(applier->target);
}
