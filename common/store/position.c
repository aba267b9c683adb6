#include "store/position.h"

#include "pg/query.h"

char position_advance_sql[] =
    "UPDATE pgs.job SET position = $2, timeline = $3, commit_time = coalesce($4, commit_time),"
    " commit_lsn = coalesce($7, commit_lsn), current_at = coalesce($4, now()), updated_at = now()"
    " WHERE name = $1 AND position = $5 AND generation = $6";

Lsn position_read(Conn *target)
{
    return query_lsn(target, "SELECT position FROM pgs.job WHERE name = $1",
                     PARAMS(conn_job(target)));
}

Lsn position_start(Conn *target, Lsn start)
{
    return query_lsn(
        target,
        "UPDATE pgs.job SET position = coalesce(position, $2) WHERE name = $1 RETURNING position",
        PARAMS(conn_job(target), lsn_text(start).text));
}

bool position_move(Conn *target, const Job *job, Lsn position, uint32_t timeline)
{
    return query_run(target,
                     "UPDATE pgs.job SET position = $2, timeline = $3, updated_at = now()"
                     " WHERE name = $1 AND position = $4 AND generation = $5",
                     PARAMS(conn_job(target), lsn_text(position).text, number_text(timeline).text,
                            lsn_text(job->bookmark.position).text,
                            number_text(job->generation).text)) > 0;
}

void position_set_hold(Conn *target, Lsn hold)
{
    query_run(target,
              "UPDATE pgs.job SET hold_at = $2 WHERE name = $1"
              " RETURNING pg_notify('" JOB_CHANNEL "', name)",
              PARAMS(conn_job(target), hold == LSN_NEVER ? NULL : lsn_text(hold).text));
}

bool position_break_hold(Conn *target, Lsn hold)
{
    return query_run(target, "UPDATE pgs.job SET hold_at = NULL WHERE name = $1 AND hold_at = $2",
                     PARAMS(conn_job(target), lsn_text(hold).text)) > 0;
}
