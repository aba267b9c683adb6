#include "store/standing.h"

#include <stdlib.h>

#include "format/changes.h"
#include "pg/query.h"
#include "store/state.h"

static const char *const step_names[] = {
    [CUTOVER_IDLE] = NULL, [CUTOVER_FENCING] = "fencing", [CUTOVER_SWITCHING] = "switching"};

Standing standing_read(Conn *target)
{
    if (!query_is_true(target, "SELECT to_regclass('pgs.job') IS NOT NULL", NO_PARAMS))
        return (Standing){0};

    PGresult *result =
        query(target,
              "SELECT j->>'cutover_step' = $2, j->>'cutover_step' = $3, j->>'reverse_from',"
              "  j->>'reverses' IS NOT NULL, (j->>'dormant')::bool, (j->>'fanned_out')::bool"
              " FROM (SELECT (SELECT to_jsonb(job) FROM pgs.job WHERE name = $1)) AS found (j)",
              PARAMS(conn_job(target), step_names[CUTOVER_FENCING], step_names[CUTOVER_SWITCHING]));
    const Standing standing = {.step = result_bool(result, 0, 0)   ? CUTOVER_FENCING
                                       : result_bool(result, 0, 1) ? CUTOVER_SWITCHING
                                                                   : CUTOVER_IDLE,
                               .reverse_from = result_lsn(result, 0, 2),
                               .is_reverse = result_bool(result, 0, 3),
                               .dormant = result_bool(result, 0, 4),
                               .fanned_out = result_bool(result, 0, 5)};

    PQclear(result);
    return standing;
}

void standing_set_step(Conn *target, CutoverStep step)
{
    query_run(target, "UPDATE pgs.job SET cutover_step = $2 WHERE name = $1",
              PARAMS(conn_job(target), step_names[step]));
}

void standing_set_fanned_out(Conn *target, bool fanned_out)
{
    job_migrate(target);
    query_run(target, "UPDATE pgs.job SET fanned_out = $2 WHERE name = $1 AND fanned_out <> $2",
              PARAMS(conn_job(target), fanned_out ? "t" : "f"));
}

void standing_note_reverse(Conn *target)
{
    query_run(target,
              "UPDATE pgs.job SET reverse_from ="
              " pg_logical_emit_message(true, '" MARKER_PREFIX "', '') WHERE name = $1",
              PARAMS(conn_job(target)));
}

void standing_make_dormant(Conn *target, const char *publication)
{
    query_run(target, "UPDATE pgs.job SET dormant = true, reverses = $2 WHERE name = $1",
              PARAMS(conn_job(target), publication ? publication : ""));
}

char *standing_read_twin_publication(Conn *target)
{
    return query_text(target,
                      "SELECT nullif(to_jsonb(job)->>'reverses', '') FROM pgs.job WHERE name = $1",
                      PARAMS(conn_job(target)));
}

void standing_set_publication(Conn *target, uint32_t oid)
{
    query_run(target, "UPDATE pgs.job SET publication_oid = $2 WHERE name = $1 AND dormant",
              PARAMS(conn_job(target), number_text(oid).text));
}

void standing_adopt_table(Conn *target, const Relation *relation)
{
    query_run(target,
              "INSERT INTO pgs.relation (job, source_oid, schema_name, table_name, copied_at,"
              "  filled, state) SELECT name, $2, $3, $4, position, true, 'current'"
              " FROM pgs.job WHERE name = $1 AND dormant",
              PARAMS(conn_job(target), number_text(relation->oid).text, relation->schema,
                     relation->name));
}

char *standing_list_landed(Conn *target, const char *source_oids)
{
    return query_text(
        target,
        "SELECT concat(string_agg(DISTINCT coalesce(relid, landed)::oid::text, ','))"
        " FROM pgs.relation, to_regclass(format('%I.%I', schema_name, table_name)) landed"
        "  LEFT JOIN pg_partition_tree(landed) ON true"
        " WHERE job = $1 AND source_oid = ANY (string_to_array($2, ',')::oid[])"
        "  AND isleaf IS NOT FALSE",
        PARAMS(conn_job(target), source_oids));
}

void standing_wake(Conn *target, Conn *twins_target, Lsn position)
{
    char *carried = query_text(twins_target, "SELECT json_agg(c) FROM pgs.carried c WHERE job = $1",
                               PARAMS(conn_job(twins_target)));

    query_run(
        target,
        "WITH woken AS (UPDATE pgs.job SET dormant = false, position = $2, commit_lsn = NULL,"
        "  current_at = now(), updated_at = now() WHERE name = $1 AND dormant RETURNING name)"
        "INSERT INTO pgs.carried SELECT woken.name, kind, c.name, target_digest, source_digest"
        " FROM woken, json_populate_recordset(NULL::pgs.carried, $3) c",
        PARAMS(conn_job(target), lsn_text(position).text, carried));
    free(carried);
}
