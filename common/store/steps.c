#include "store/steps.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/halving.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "store/omissions.h"
#include "store/shards.h"
#include "store/state.h"

enum {
    STEPS_PER_COMMIT = 200, /* few enough for their locks to fit in the server's table */
};

/* The weight from which a table's indexes take long enough to be worth arranging. */
#define HEAVY "1048576"

/* Takes the heaviest step of phase $2 that meets the condition, and that no other session has. */
#define TAKE(condition)                                                                            \
    "DELETE FROM pgs.step WHERE ctid = (SELECT ctid FROM pgs.step s"                               \
    "  WHERE job = $1 AND phase = $2 AND " condition " ORDER BY weight DESC, id LIMIT 1"           \
    "  FOR UPDATE SKIP LOCKED) RETURNING id, optional, object, sql, parent, weight >= " HEAVY

enum {
    FIELD_ID,
    FIELD_OPTIONAL,
    FIELD_OBJECT,
    FIELD_SQL,
    FIELD_PARENT,
    FIELD_IS_HEAVY,
};

static const char take_any[] = TAKE("true");
static const char take_of_copied_table[] =
    TAKE("weight >= " HEAVY " AND (SELECT state = 'current' FROM pgs.relation r"
         " WHERE (r.job, r.source_oid) = (s.job, s.source_oid))");

static const char *const already_exists[] = {"42710", "42P06", "42P07", "42723"};

static bool is_parallel(Phase phase)
{
    return phase == PHASE_INDEX || phase == PHASE_ANALYZE || phase == PHASE_REFERENCE ||
           phase == PHASE_VALIDATE;
}

static const char insert_sql[] = "INSERT INTO pgs.step VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";

void steps_add(Conn *target, const Step *step, uint64_t base, uint64_t weight)
{
    char *object =
        xsprintf("%s \"%s%s%s\"", step->kind, step->schema, *step->schema ? "." : "", step->name);

    query_run_often(target, insert_sql,
                    PARAMS(conn_job(target), number_text(base + step->id).text,
                           step->parent ? number_text(base + step->parent).text : NULL,
                           number_text(step->phase).text,
                           number_text(is_parallel(step->phase) ? weight : 0).text,
                           step->optional ? "t" : "f", object, step->sql,
                           number_text(step->relation).text));
    free(object);
}

void steps_take_turn(Conn *target)
{
    query_run(target, "SELECT pg_advisory_xact_lock(hashtextextended('pgs steps ' || $1, 0))",
              PARAMS(shard_text(target) ? "of all shards" : conn_job(target)));
}

uint64_t steps_next_base(Conn *target)
{
    steps_take_turn(target);

    PGresult *result =
        query(target, "SELECT max(id) FROM pgs.step WHERE job = $1", PARAMS(conn_job(target)));
    const uint64_t base = result_number(result, 0, 0);

    PQclear(result);
    return base;
}

void steps_leave_out(Conn *target, uint64_t id)
{
    query_run(target,
              "WITH RECURSIVE family (id) AS (SELECT $2::bigint UNION"
              "  SELECT unnest(ARRAY(SELECT s.id FROM pgs.step s"
              "   WHERE parent = family.id AND (job = $1) IS TRUE)) FROM family)"
              "DELETE FROM pgs.step WHERE id = ANY (ARRAY(TABLE family)) AND (job = $1) IS TRUE",
              PARAMS(conn_job(target), number_text(id).text));
}

static bool exists_already(const PGresult *result)
{
    for (size_t i = 0; i < LENGTH(already_exists); i++) {
        if (error_is(result, already_exists[i]))
            return true;
    }
    return false;
}

static void execute(Conn *target, const PGresult *step, const char *sql, Phase phase,
                    ExitCode failure)
{
    const char *object = PQgetvalue(step, 0, FIELD_OBJECT);

    target->ignored_grant = false;
    PGresult *result =
        phase == PHASE_DEFINE ? usercode_try_defining(target, sql) : usercode_try(target, sql);

    if (!result_is_ok(result)) {
        const bool exists = exists_already(result);

        if (error_is_transient(target, result) ||
            (!exists && !result_bool(step, 0, FIELD_OPTIONAL)))
            die_hint(error_exit_code(target, result, failure),
                     failure == PGS_EXIT_PREREQUISITE
                         ? "Mend that on the target, or create the tables there yourself."
                         : xsprintf("Mend that and run again. Its SQL is in pgs.step on the "
                                    "target, under id %s: correct that if the source's schema has "
                                    "changed since, or delete the row to do without it.",
                                    PQgetvalue(step, 0, FIELD_ID)),
                     "could not create %s on the target: %s", object,
                     error_message(target, result));
        if (exists)
            log_debug("%s exists already", object);
        else
            omissions_add_step(target, object, PQgetvalue(step, 0, FIELD_SQL), error_text(result));

        steps_leave_out(target, result_number(step, 0, FIELD_ID));
    } else if (target->ignored_grant) {
        omissions_add_step(target, object, sql, IGNORED_GRANT);
    }
    PQclear(result);
}

/* The step comes back under its own id, with the rest of its work. */
static void put_off(Conn *target, const PGresult *step, const char *rest)
{
    query_run(target, insert_sql,
              PARAMS(conn_job(target), PQgetvalue(step, 0, FIELD_ID),
                     PQgetisnull(step, 0, FIELD_PARENT) ? NULL : PQgetvalue(step, 0, FIELD_PARENT),
                     number_text(PHASE_ATTACH).text, "0", PQgetvalue(step, 0, FIELD_OPTIONAL),
                     PQgetvalue(step, 0, FIELD_OBJECT), rest, NULL));
}

/* False if there is no step left to `take`. */
static bool run_next(Conn *target, const char *take, Phase phase, ExitCode failure)
{
    PGresult *step = query_often(target, take, PARAMS(conn_job(target), number_text(phase).text));
    const bool found = PQntuples(step) > 0;
    KeyHalves key = {0};

    if (found && phase == PHASE_INDEX && result_bool(step, 0, FIELD_IS_HEAVY))
        key = key_halve(target, PQgetvalue(step, 0, FIELD_SQL));
    if (key.adopt)
        put_off(target, step, key.adopt);
    if (found)
        execute(target, step, key.build ? key.build : PQgetvalue(step, 0, FIELD_SQL), phase,
                failure);
    free(key.build);
    free(key.adopt);
    PQclear(step);
    return found;
}

/* Commits the open transaction. False once there is nothing left for this session. */
static bool run_some(Conn *target, const char *take, Phase phase, ExitCode failure)
{
    bool more = true;

    query_run(target,
              "SET LOCAL check_function_bodies = off; SET LOCAL synchronous_commit = off;"
              "SET LOCAL lock_timeout = 0; SET LOCAL enable_seqscan = on",
              NO_PARAMS);
    if (!is_parallel(phase))
        steps_take_turn(target);

    for (int left = is_parallel(phase) ? 1 : STEPS_PER_COMMIT; more && left > 0; left--)
        more = run_next(target, take, phase, failure);
    query_run(target, "COMMIT", NO_PARAMS);
    return more;
}

/* This waits for any step that another session is running, which may yet fail. */
static bool any_is_left(Conn *target, Phase phase)
{
    return query_run(target,
                     "SELECT FROM pgs.step WHERE job = $1 AND phase = $2"
                     " ORDER BY weight, id DESC LIMIT 1 FOR KEY SHARE",
                     PARAMS(conn_job(target), number_text(phase).text)) > 0;
}

static void run_all(Conn *target, const char *take, Phase phase)
{
    do
        query_run(target, "BEGIN", NO_PARAMS);
    while (run_some(target, take, phase, PGS_EXIT_CONFLICT));
}

static void run_phase(Conn *target, Phase phase)
{
    while (any_is_left(target, phase))
        run_all(target, take_any, phase);
}

void steps_define(Conn *target, ExitCode first_failure)
{
    if (run_some(target, take_any, PHASE_DEFINE, first_failure))
        run_phase(target, PHASE_DEFINE);
}

void steps_define_leftovers(Conn *target)
{
    if (query_run(target, "SELECT FROM pgs.step WHERE job = $1 AND phase = $2 LIMIT 1",
                  PARAMS(conn_job(target), number_text(PHASE_DEFINE).text)) == 0)
        return;
    query_run(target, "SET session_replication_role = replica; BEGIN", NO_PARAMS);
    steps_define(target, PGS_EXIT_CONFLICT);
}

char *steps_find_left(Conn *target)
{
    return query_text(target, "SELECT object FROM pgs.step WHERE job = $1 LIMIT 1",
                      PARAMS(conn_job(target)));
}

uint64_t steps_count_missing(Conn *target)
{
    return (uint64_t) query_run(target,
                                "SELECT FROM pgs.step WHERE job = $1 AND NOT optional"
                                " AND phase > $2",
                                PARAMS(conn_job(target), number_text(PHASE_DEFINE).text));
}

/* While there is one, it runs the steps, so that they hold up no other table. */
#define COPY_IS_BESIDE "bool_or(beside AND state <> 'current')"

void steps_hasten(Conn *target)
{
    if (query_is_true(target, "SELECT " COPY_IS_BESIDE " FROM pgs.relation WHERE job = $1",
                      PARAMS(conn_job(target))))
        return;
    for (Phase phase = PHASE_DEFINE; phase < PHASE_REFERENCE; phase++) {
        while (any_is_left(target, phase))
            run_next(target, take_any, phase, PGS_EXIT_CONFLICT);
    }
}

/* A foreign key may refer to its rows. */
static bool partition_stands_alone(Conn *target)
{
    return query_run(target,
                     "SELECT FROM pgs.object WHERE job = $1 AND NOT settled AND applied IS NULL"
                     " AND wanted->>'kind' = 'PARENT' LIMIT 1",
                     PARAMS(conn_job(target))) > 0;
}

/* $2 says whether this copy is beside the stream. */
#define ROWS_ARE_AWAITED                                                                           \
    "bool_or(CASE WHEN $2 THEN state = 'copying' AND cardinality(pieces_done) < pieces"            \
    " ELSE state <> 'current' END)"

static bool rows_are_awaited(Conn *target, bool beside)
{
    return query_is_true(target, "SELECT " ROWS_ARE_AWAITED " FROM pgs.relation WHERE job = $1",
                         PARAMS(conn_job(target), beside ? "t" : "f"));
}

/* A function that an index calls may claim to be immutable, and yet read another table. */
static bool indexes_may_read_tables(Conn *target)
{
    return query_run(target,
                     "SELECT FROM pg_proc p WHERE oid >= 16384 AND provolatile = 'i'"
                     " AND prolang NOT IN (12, 13) AND " SQL_IS_NO_MEMBER("p") " LIMIT 1",
                     NO_PARAMS) > 0;
}

bool steps_run_ahead(Conn *target)
{
    const bool beside = setting_given(target->settings, SET_BESIDE);

    if (!rows_are_awaited(target, beside))
        return true;
    if (!beside && !indexes_may_read_tables(target))
        run_all(target, take_of_copied_table, PHASE_INDEX);
    return !rows_are_awaited(target, beside);
}

Lsn steps_run_due(Conn *target)
{
    const bool beside = setting_given(target->settings, SET_BESIDE);
    PGresult *result =
        query(target,
              "SELECT EXISTS (SELECT FROM pgs.step WHERE job = $1), " ROWS_ARE_AWAITED ","
              "  max(copied_at), (SELECT position FROM pgs.job WHERE name = $1), " COPY_IS_BESIDE
              " FROM pgs.relation WHERE job = $1",
              PARAMS(conn_job(target), beside ? "t" : "f"));
    const bool any = result_bool(result, 0, 0) && result_bool(result, 0, 4) == beside;
    const bool copying = result_bool(result, 0, 1);
    const Lsn caught_up_at = result_lsn(result, 0, 2);
    const bool caught_up = result_lsn(result, 0, 3) >= caught_up_at;

    PQclear(result);
    if (!any)
        return LSN_NEVER;

    const bool whole = caught_up && !beside && !partition_stands_alone(target);
    const Phase last = copying ? PHASE_DEFINE : whole ? PHASE_LAST : PHASE_REFERENCE - 1;
    for (Phase phase = PHASE_DEFINE; phase <= last; phase++)
        run_phase(target, phase);
    return copying || caught_up ? LSN_NEVER : caught_up_at;
}

/* It goes by the key's OID, since anything may be renamed or dropped by then. */
static const char validation[] =
    "DO $$ BEGIN EXECUTE coalesce((SELECT format('ALTER TABLE %%s VALIDATE CONSTRAINT %%I',"
    " conrelid::regclass, conname) FROM pg_constraint WHERE oid = %s), ''); END $$";

void steps_add_validation(Conn *target, const char *table, const char *key)
{
    query_run(target,
              "INSERT INTO pgs.step SELECT $1, $2, NULL, $3, 0, true,"
              "  format('the validation of foreign key \"%s\"', conname), format($4::text, oid)"
              " FROM pg_constraint WHERE conrelid = to_regclass($5) AND conname = $6",
              PARAMS(conn_job(target), number_text(steps_next_base(target) + 1).text,
                     number_text(PHASE_VALIDATE).text, validation, table, key));
}

bool steps_can_validate(Conn *target)
{
    return query_is_true(target,
                         "SELECT EXISTS (SELECT FROM pgs.step WHERE job = $1 AND phase = $2)"
                         " AND NOT EXISTS (SELECT FROM pgs.relation JOIN pgs.job ON name = job"
                         "  WHERE job = $1 AND (state <> 'current' OR copied_at > position))",
                         PARAMS(conn_job(target), number_text(PHASE_VALIDATE).text));
}

void steps_validate(Conn *target)
{
    while (steps_can_validate(target) && any_is_left(target, PHASE_VALIDATE)) {
        query_run(target, "SET session_replication_role = replica; BEGIN", NO_PARAMS);
        run_some(target, take_any, PHASE_VALIDATE, PGS_EXIT_CONFLICT);
    }
}
