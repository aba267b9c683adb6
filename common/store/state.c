#include "store/state.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "store/shards.h"

/* Advisory locks: one for creating and dropping the schema, and one for each job. */
#define SCHEMA_LOCK "hashtextextended('pgs schema', 0)"
#define JOB_LOCK "hashtextextended('pgs job ' || $1, 0)"

/*
 * Version 1. Every table has a key, in case a publication of all tables takes this database as its
 * source.
 */
static const char create_tables[] =
    "CREATE TABLE pgs.version (version int PRIMARY KEY);"
    "INSERT INTO pgs.version VALUES (1);"

    "CREATE TABLE pgs.job ("
    "  name text PRIMARY KEY,"
    "  source_system numeric(20) NOT NULL,"
    "  source_database oid NOT NULL,"
    "  timeline bigint NOT NULL,"
    "  publication text NOT NULL,"
    "  publication_oid oid NOT NULL,"
    "  tables text,"
    "  filter numeric(20) NOT NULL DEFAULT 0,"
    "  position pg_lsn,"
    "  commit_time timestamptz,"
    "  current_at timestamptz,"
    "  hold_at pg_lsn,"
    "  failed_lsn pg_lsn,"
    "  error text,"
    "  error_code int,"
    "  error_at timestamptz,"
    "  cutover_at timestamptz,"
    "  generation bigint NOT NULL DEFAULT 0,"
    "  created_at timestamptz NOT NULL DEFAULT now(),"
    "  updated_at timestamptz NOT NULL DEFAULT now());"

    "CREATE TABLE pgs.relation ("
    "  job text,"
    "  source_oid oid,"
    "  schema_name text NOT NULL,"
    "  table_name text NOT NULL,"
    "  copied_at pg_lsn,"
    "  filled boolean NOT NULL DEFAULT false,"
    "  copying_at pg_lsn,"
    "  pieces int NOT NULL DEFAULT 1,"
    "  pieces_done int[] NOT NULL DEFAULT '{}',"
    "  source_bytes bigint NOT NULL DEFAULT 0,"
    "  copied_rows bigint NOT NULL DEFAULT 0,"
    "  PRIMARY KEY (job, source_oid));"

    "CREATE TABLE pgs.skipped ("
    "  job text,"
    "  commit_lsn pg_lsn,"
    "  error text,"
    "  skipped_at timestamptz NOT NULL DEFAULT now(),"
    "  skipped_by text NOT NULL DEFAULT session_user,"
    "  PRIMARY KEY (job, commit_lsn));"

    "CREATE TABLE pgs.carried ("
    "  job text,"
    "  kind text,"
    "  name text,"
    "  source_digest text NOT NULL,"
    "  target_digest text NOT NULL,"
    "  PRIMARY KEY (job, kind, name));"

    "CREATE TABLE pgs.look ("
    "  job text PRIMARY KEY,"
    "  position pg_lsn NOT NULL,"
    "  ddl text NOT NULL,"
    "  whole boolean NOT NULL,"
    "  stamps text NOT NULL,"
    "  ruled jsonb NOT NULL);"

    "CREATE TABLE pgs.object ("
    "  job text,"
    "  id text,"
    "  family text NOT NULL,"
    "  wanted jsonb,"
    "  applied jsonb,"
    "  settled boolean NOT NULL,"
    "  xid xid8,"
    "  home regclass,"
    "  PRIMARY KEY (id, job));"
    "CREATE INDEX ON pgs.object (family);"
    "CREATE INDEX ON pgs.object (job) WHERE NOT settled;"

    /* It has no statistics while it is in use, so each query must have only one index to take. */
    "CREATE TABLE pgs.step ("
    "  job text,"
    "  id bigint,"
    "  parent bigint,"
    "  phase int NOT NULL,"
    "  weight bigint NOT NULL,"
    "  optional boolean NOT NULL,"
    "  object text NOT NULL,"
    "  sql text NOT NULL,"
    "  PRIMARY KEY (id, job));"
    "CREATE INDEX ON pgs.step (job, phase, weight DESC, id);"
    "CREATE INDEX ON pgs.step (parent);";

/*
 * Each leads to the next version, and a new schema takes them all. Commands that only read leave
 * the schema as it is, so they must do without what these add.
 */
static const char *const migrations[] = {
    "ALTER TABLE pgs.job ADD commit_lsn pg_lsn",

    /* The identity is for a target that publishes all its tables. */
    ("CREATE TABLE pgs.kept (job text NOT NULL, home regclass NOT NULL, fields text[] NOT NULL,"
     "  saved_at timestamptz NOT NULL DEFAULT now());"
     "ALTER TABLE pgs.kept REPLICA IDENTITY FULL"),

    "ALTER TABLE pgs.job ADD cutover_snapshot pg_snapshot, ADD upstream text[]",

    ("ALTER TABLE pgs.job ADD error_hint text, ADD waits_for text;"
     "ALTER TABLE pgs.relation ADD state text NOT NULL DEFAULT 'waiting',"
     " ADD beside boolean NOT NULL DEFAULT false, ADD ours boolean NOT NULL DEFAULT true;"
     "UPDATE pgs.relation SET state = " SQL_FIRST_STATE ","
     " copied_at = nullif(copied_at, 'FFFFFFFF/FFFFFFFF');"
     "ALTER TABLE pgs.relation ADD CHECK (copied_at <> 'FFFFFFFF/FFFFFFFF'), ADD CHECK ("
     " state = 'waiting' OR (state = 'copying' AND copied_at IS NULL)"
     " OR (state IN ('catching up', 'current') AND copied_at IS NOT NULL))"),

    ("ALTER TABLE " SQL_READINGS " ADD versions text NOT NULL DEFAULT '';"
     "ALTER TABLE pgs.object ADD former_names text[]"),

    "ALTER TABLE pgs.job ADD search_path text",

    ("CREATE TABLE pgs.omission (job text NOT NULL, id text, family text, object text NOT NULL,"
     "  sql text NOT NULL, reason text NOT NULL);"
     "ALTER TABLE pgs.omission REPLICA IDENTITY FULL"),

    ("CREATE TABLE pgs.sequence (job text, id regclass, writer text, value bigint NOT NULL,"
     "  PRIMARY KEY (id, job, writer))"),

    "ALTER TABLE pgs.object ADD made boolean",

    ("CREATE TABLE pgs.conflict (job text NOT NULL, commit_lsn pg_lsn NOT NULL,"
     "  recorded_at timestamptz NOT NULL DEFAULT clock_timestamp(), schema_name text NOT NULL,"
     "  table_name text NOT NULL, key jsonb NOT NULL, change text NOT NULL, kind text NOT NULL,"
     "  resolution text NOT NULL, detail text, source_row jsonb, target_row jsonb);"
     "ALTER TABLE pgs.conflict REPLICA IDENTITY FULL;"
     "ALTER TABLE pgs.job ADD failed_change text,"
     " ADD changes_to_skip text[] NOT NULL DEFAULT '{}'"),

    ("ALTER TABLE pgs.job ADD cutover_step text, ADD reverse_from pg_lsn, ADD reverses text,"
     " ADD dormant boolean NOT NULL DEFAULT false, ADD fanned_out boolean NOT NULL DEFAULT false"),

    "ALTER TABLE pgs.job ADD shard text, ADD awaited jsonb NOT NULL DEFAULT '{}'",

    "ALTER TABLE pgs.step ADD source_oid oid",
};

enum {
    STATE_VERSION = 1 + LENGTH(migrations)
};

/* 0 if there is no schema. */
static uint64_t schema_version(Conn *target)
{
    if (!query_is_true(target,
                       "SELECT true FROM pg_class WHERE relname = 'version' AND relnamespace ="
                       " (SELECT oid FROM pg_namespace WHERE nspname = 'pgs')",
                       NO_PARAMS))
        return 0;

    PGresult *result = query(target, "SELECT max(version) FROM pgs.version", NO_PARAMS);
    const uint64_t version = result_number(result, 0, 0);

    PQclear(result);
    if (version < 1 || version > STATE_VERSION)
        die_hint(PGS_EXIT_PREREQUISITE, "Use the newer pgs that wrote it.",
                 "cannot read schema \"pgs\" on the target: its version is not 1 to %d",
                 STATE_VERSION);
    return version;
}

/* In a transaction that holds SCHEMA_LOCK. */
static void migrate(Conn *target)
{
    for (uint64_t version = schema_version(target); version < STATE_VERSION; version++) {
        query_run(target, migrations[version - 1], NO_PARAMS);
        query_run(target, "UPDATE pgs.version SET version = version + 1", NO_PARAMS);
    }
}

void job_migrate(Conn *target)
{
    const uint64_t version = schema_version(target);

    if (version == 0 || version == STATE_VERSION)
        return;
    query_run(target, "BEGIN; SELECT pg_advisory_xact_lock(" SCHEMA_LOCK ")", NO_PARAMS);
    migrate(target);
    query_run(target, "COMMIT", NO_PARAMS);
}

Job job_read(Conn *target)
{
    Job job = {0};

    if (schema_version(target) == 0)
        return job;

    PGresult *result = query(
        target,
        "SELECT source_system, timeline, source_database, publication_oid,"
        " position, publication, generation, cutover_at IS NOT NULL,"
        " CASE WHEN hold_at IS NULL OR pg_try_advisory_xact_lock_shared(" HOLD_LOCK ")"
        "  THEN 'FFFFFFFF/FFFFFFFF' ELSE hold_at END, filter, greatest(commit, skip),"
        " CASE WHEN commit > coalesce(skip, '0/0')"
        "  THEN (1e6 * extract(epoch FROM commit_time - '2000-01-01 Z'))::int8 END,"
        " EXISTS (SELECT FROM pgs.relation r WHERE job = name AND copied_at IS NULL"
        "  AND copying_at IS NOT NULL AND to_jsonb(r)->>'beside' IS DISTINCT FROM 'true'),"
        " to_jsonb(j)->>'search_path', to_jsonb(j)->>'shard'"
        " FROM pgs.job j, LATERAL (SELECT (to_jsonb(j)->>'commit_lsn')::pg_lsn) AS c (commit),"
        "  LATERAL (SELECT max(s.commit_lsn) FROM pgs.skipped s"
        "   WHERE job = name AND commit IS NOT NULL) AS s (skip)"
        " WHERE name = $1",
        PARAMS(conn_job(target)));
    job.exists = PQntuples(result) > 0;
    if (job.exists) {
        job.bookmark = (Bookmark){
            .system_id = result_number(result, 0, 0),
            .timeline = result_oid(result, 0, 1),
            .database_oid = result_oid(result, 0, 2),
            .publication_oid = result_oid(result, 0, 3),
            .position = result_lsn(result, 0, 4),
            .last_commit = result_lsn(result, 0, 10),
            .last_time = (Timestamp) result_number(result, 0, 11),
        };
        job.filter = result_number(result, 0, 9);
        usercode_adopt_path(target, PQgetisnull(result, 0, 13) ? NULL : PQgetvalue(result, 0, 13));
        job.publication = result_copy(result, 0, 5);
        job.generation = result_number(result, 0, 6);
        job.state = job.bookmark.position == LSN_NONE ? JOB_NEW
                    : result_bool(result, 0, 7)       ? JOB_CUT_OVER
                    : result_bool(result, 0, 12)      ? JOB_COPYING
                                                      : JOB_STREAMING;
        job.hold = result_lsn(result, 0, 8);
        if (job.state != JOB_NEW)
            shard_adopt(target, PQgetisnull(result, 0, 14) ? NULL : PQgetvalue(result, 0, 14));
    }
    PQclear(result);
    return job;
}

void job_register(Conn *target, const Header *header)
{
    query_run(target, "BEGIN; SELECT pg_advisory_xact_lock(" SCHEMA_LOCK ")", NO_PARAMS);
    if (schema_version(target) == 0) {
        if (!query_is_true(target, "SELECT true FROM pg_namespace WHERE nspname = 'pgs'",
                           NO_PARAMS))
            query_run(target, "CREATE SCHEMA pgs", NO_PARAMS);
        query_run(target, create_tables, NO_PARAMS);
    }
    migrate(target);
    query_run(target, "DELETE FROM pgs.job WHERE name = $1 AND position IS NULL AND NOT dormant",
              PARAMS(conn_job(target)));
    query_run(target,
              "INSERT INTO pgs.job (name, source_system, source_database, timeline, publication,"
              " publication_oid, tables, filter, commit_lsn, upstream, shard)"
              " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING",
              PARAMS(conn_job(target), number_text(header->system_id).text,
                     number_text(header->database_oid).text, number_text(header->timeline).text,
                     header->publication, number_text(header->publication_oid).text,
                     setting_text(target->settings, SET_TABLES), number_text(header->filter).text,
                     lsn_text(header_bookmark(header).last_commit).text, getenv(UPSTREAM_VARIABLE),
                     shard_text(target)));
    query_run(target, "COMMIT", NO_PARAMS);
}

Lsn job_flush(Conn *target)
{
    return query_lsn(target,
                     "UPDATE pgs.job SET updated_at = now() WHERE name = $1 RETURNING position",
                     PARAMS(conn_job(target)));
}

void job_notify(Conn *target)
{
    query_run(target, "SELECT pg_notify('" JOB_CHANNEL "', $1)", PARAMS(conn_job(target)));
}

void job_interrupt(Conn *target)
{
    query_run(target,
              "UPDATE pgs.job SET generation = generation + 1 WHERE name = $1"
              " RETURNING pg_notify('" JOB_CHANNEL "', name)",
              PARAMS(conn_job(target)));
}

void job_keep_path(Conn *target, const char *path)
{
    query_run(target,
              "UPDATE pgs.job SET search_path = $2"
              " WHERE name = $1 AND $2 <> '' AND search_path IS DISTINCT FROM $2",
              PARAMS(conn_job(target), path));
    usercode_adopt_path(target, path);
}

void job_forget(Conn *target)
{
    job_migrate(target);
    query_run(target, "BEGIN; SELECT pg_advisory_xact_lock(" SCHEMA_LOCK ")", NO_PARAMS);
    query_run(target,
              "WITH steps AS (DELETE FROM pgs.step WHERE job = $1),"
              " skips AS (DELETE FROM pgs.skipped WHERE job = $1),"
              " carried AS (DELETE FROM pgs.carried WHERE job = $1),"
              " sequences AS (DELETE FROM pgs.sequence WHERE job = $1),"
              " conflicts AS (DELETE FROM pgs.conflict WHERE job = $1),"
              " kept AS (DELETE FROM pgs.kept WHERE job = $1),"
              " omissions AS (DELETE FROM pgs.omission WHERE job = $1),"
              " readings AS (DELETE FROM " SQL_READINGS " WHERE job = $1),"
              " objects AS (DELETE FROM pgs.object WHERE job = $1),"
              " tables AS (DELETE FROM pgs.relation WHERE job = $1)"
              "DELETE FROM pgs.job WHERE name = $1",
              PARAMS(conn_job(target)));

    /* Nothing cascades: whatever a user has built on the state, or beside it, stays. */
    if (query_run(target, "SELECT FROM pgs.job", NO_PARAMS) == 0)
        query_run(target,
                  "DO $$ BEGIN DROP TABLE pgs.step, pgs.relation, pgs.skipped, pgs.carried,"
                  "  pgs.conflict, pgs.kept, pgs.omission, pgs.sequence, " SQL_READINGS
                  ", pgs.object, pgs.job, pgs.version; DROP SCHEMA pgs;"
                  "EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN"
                  " END $$",
                  NO_PARAMS);
    query_run(target, "COMMIT", NO_PARAMS);
}

bool job_lock(Conn *target, int64_t wait_ms)
{
    PGresult *result = query_try(
        target, "SELECT pg_advisory_lock(" JOB_LOCK ") FROM set_config('lock_timeout', $2, true)",
        PARAMS(conn_job(target), number_text((uint64_t) wait_ms).text));
    const bool locked = result_is_ok(result);

    if (!locked && !error_is(result, "55P03"))
        error_die(target, result, "lock the job");
    PQclear(result);
    if (locked)
        job_migrate(target);
    return locked;
}

bool job_is_locked(Conn *target)
{
    return !query_is_true(target, "SELECT pg_try_advisory_xact_lock_shared(" JOB_LOCK ")",
                          PARAMS(conn_job(target)));
}

void job_announce_applier(Conn *target)
{
    query_run(target, "SELECT pg_advisory_lock_shared(" APPLY_LOCK ")", PARAMS(conn_job(target)));
}

bool job_has_applier(Conn *target)
{
    return query_run(target, SQL_APPLIERS, PARAMS(conn_job(target))) > 0;
}

json_t *job_load_reading(Conn *target)
{
    char *text = query_text(target,
                            "SELECT to_jsonb(l) || jsonb_build_object('tables', tables)"
                            " FROM " SQL_READINGS " l JOIN pgs.job ON name = job WHERE job = $1",
                            PARAMS(conn_job(target)));
    json_t *reading = text ? description_from_text(text) : NULL;

    free(text);
    return reading;
}

bool job_note_failure(Conn *target, const Failure *failure, Lsn commit_lsn)
{
    PGresult *result = query_try(
        target,
        "UPDATE pgs.job SET error = $2, error_hint = $3, error_code = $4, error_at = now(),"
        " failed_lsn = coalesce(nullif($5::pg_lsn, '0/0'), failed_lsn) WHERE name = $1",
        PARAMS(conn_job(target), failure->message, failure->hint, number_text(failure->code).text,
               lsn_text(commit_lsn).text));
    const bool noted = result_is_ok(result);

    PQclear(result);
    return noted;
}
