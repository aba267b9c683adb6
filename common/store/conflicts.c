#include "store/conflicts.h"

#include "pg/query.h"

/* A change goes by its transaction's position and its digest, with a blank between them. */
#define CHANGE_NAME "($2::pg_lsn || ' ' || $3)"
#define POSITION_OF(name) "split_part(" name ", ' ', 1)::pg_lsn"

void conflicts_record(Conn *target, const Conflict *conflict)
{
    query_run(target,
              "INSERT INTO pgs.conflict (job, commit_lsn, schema_name, table_name, change, kind,"
              "  resolution, detail, key, source_row, target_row)"
              " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
              PARAMS(conn_job(target), lsn_text(conflict->commit_lsn).text, conflict->schema,
                     conflict->table, conflict->change, conflict->kind, conflict->resolution,
                     conflict->detail, conflict->key, conflict->source_row, conflict->target_row));
}

void conflicts_note_failure(Conn *target, Lsn commit_lsn, uint64_t digest)
{
    query_run(target, "UPDATE pgs.job SET failed_change = " CHANGE_NAME " WHERE name = $1",
              PARAMS(conn_job(target), lsn_text(commit_lsn).text,
                     digest ? number_text(digest).text : NULL));
}

bool conflicts_allow_skip(Conn *target, Lsn commit_lsn)
{
    const LsnText lsn = lsn_text(commit_lsn);

    if (!query_is_true(target,
                       "SELECT " POSITION_OF("failed_change") " = $2 FROM pgs.job WHERE name = $1",
                       PARAMS(conn_job(target), lsn.text)))
        die_hint(PGS_EXIT_USAGE, "Mend the target, or leave out --change to skip all of it.",
                 "cannot skip a change of %s: no single row has stopped that transaction",
                 lsn.text);
    return query_run(target,
                     "UPDATE pgs.job SET updated_at = now(), changes_to_skip = failed_change"
                     "  || ARRAY(SELECT c FROM unnest(changes_to_skip) c"
                     "   WHERE " POSITION_OF(
                         "c") " = $2)"
                              " WHERE name = $1 AND failed_change <> ALL (changes_to_skip)",
                     PARAMS(conn_job(target), lsn.text)) > 0;
}

bool conflicts_have_skips(Conn *target)
{
    return query_run(target,
                     "SELECT FROM pgs.job, unnest(changes_to_skip) c"
                     " WHERE name = $1 AND position <= " POSITION_OF("c"),
                     PARAMS(conn_job(target))) > 0;
}

bool conflicts_may_skip(Conn *target, Lsn commit_lsn, uint64_t digest)
{
    return query_is_true(
        target, "SELECT " CHANGE_NAME " = ANY (changes_to_skip) FROM pgs.job WHERE name = $1",
        PARAMS(conn_job(target), lsn_text(commit_lsn).text, number_text(digest).text));
}
