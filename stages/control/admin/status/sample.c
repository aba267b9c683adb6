#include "sample.h"

#include "base/clock.h"
#include "pg/query.h"
#include "store/tables.h"

/* Rows on their way in show only to the role that copies them, and to pg_read_all_stats. */
static const char tables_sql[] =
    "SELECT source_oid, schema_name, table_name,"
    "  CASE WHEN state = 'current' THEN 'copied' WHEN state = 'catching up' OR arriving IS NOT NULL"
    "   OR (copied_rows > 0 AND copying_at IS NOT NULL) THEN 'copying' ELSE 'waiting' END,"
    "  CASE WHEN copying_at IS NULL AND state <> 'current' THEN 0"
    "   ELSE copied_rows + coalesce(arriving, 0) END, source_bytes"
    " FROM " SQL_TABLES " LEFT JOIN (SELECT nspname, relname, sum(tuples_processed)"
    "   FROM pg_stat_progress_copy JOIN pg_class c ON c.oid = relid"
    "    JOIN pg_namespace n ON n.oid = relnamespace"
    "   WHERE datname = current_database() AND command = 'COPY FROM' GROUP BY 1, 2)"
    "  AS p (nspname, relname, arriving)"
    "  ON (nspname, relname) = (schema_name, table_name) AND copied_at IS NULL"
    " WHERE job = $1 ORDER BY 2, 3";

bool sample_is_copied(const Sample *sample, int row)
{
    return strcmp(PQgetvalue(sample->tables, row, TABLE_PROGRESS), "copied") == 0;
}

/* The slot is read first, so that it is never ahead of the job unless there is a gap. */
Sample sample_take(const Settings *settings, Conn *source, Conn *target)
{
    Sample sample = {.taken_ms = clock_ms()};

    if (source) {
        sample.slot = slot_read(source, setting_text(settings, SET_JOB));
        sample.source_end = query_lsn(source, "SELECT " SQL_END_OF_LOG, NO_PARAMS);
    }
    if (target)
        sample.job = job_read(target);
    if (!sample.job.exists)
        return sample;

    sample.running = job_is_locked(target) || sample.slot.active_pid != 0;
    sample.tables = query(target, tables_sql, PARAMS(setting_text(settings, SET_JOB)));
    for (int row = 0; row < PQntuples(sample.tables); row++) {
        sample.copied_rows += (int64_t) result_number(sample.tables, row, TABLE_ROWS);
        sample.uncopied += !sample_is_copied(&sample, row);
    }
    return sample;
}

void sample_free(Sample *sample)
{
    job_free(&sample->job);
    PQclear(sample->tables);
}
