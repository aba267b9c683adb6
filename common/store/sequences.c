#include "store/sequences.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "sink/target.h"
#include "store/state.h"

/*
 * An SQL expression for the statement that takes sequence `seqrelid` to `value`, itself SQL. That
 * may be slow to find, so the sequence is read only afterwards.
 */
#define ADVANCING(value)                                                                           \
    "format('INSERT INTO pgs.sequence SELECT current_setting(''pgs.job''), seqrelid,"              \
    "  current_setting(''pgs.writer''), setval(seqrelid, wanted::int8)"                            \
    " FROM (SELECT %s OFFSET 0) AS w (wanted), LATERAL (SELECT last_value, is_called FROM %s"      \
    "   WHERE wanted IS NOT NULL OFFSET 0) AS present, pg_sequence WHERE seqrelid = %s"            \
    "  AND wanted BETWEEN seqmin AND seqmax AND CASE WHEN wanted = last_value THEN NOT is_called"  \
    "   ELSE (wanted > last_value) = (seqincrement > 0) END"                                       \
    " ON CONFLICT (id, job, writer) DO UPDATE SET value = excluded.value'," value                  \
    ", seqrelid::regclass, seqrelid)"

#define MAY_SET                                                                                    \
    "has_table_privilege(seqrelid, 'UPDATE') AND has_table_privilege(seqrelid, 'SELECT') AND"      \
    " has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = seqrelid), 'USAGE')"

/* A partition's column may be fed through any table above it. */
#define FED_COLUMNS(table)                                                                         \
    " FROM (SELECT DISTINCT attname, id FROM CAST(" table " AS regclass) t JOIN pg_attribute"      \
    "   ON attrelid = ANY (t::oid || ARRAY(SELECT pg_partition_ancestors(t)::oid))"                \
    "   AND " SQL_COLUMN_MAY_BE_FED ", LATERAL ("                                                  \
    "  SELECT objid FROM pg_depend WHERE (refclassid, refobjid, refobjsubid, deptype)"             \
    "   = (classid, attrelid, attnum, 'i') AND refclassid = 'pg_class'::regclass"                  \
    "  UNION ALL SELECT refobjid FROM pg_attrdef d JOIN pg_depend"                                 \
    "   ON (classid, objid) = (d.tableoid, d.oid) WHERE (adrelid, adnum) = (attrelid, attnum)"     \
    "   AND pg_get_expr(adbin, adrelid) ~ "                                                        \
    "'^[(]?nextval[(]''([^'']|'''')*''::regclass[)]+(::[a-z]+)?$'"                                 \
    "  ) AS feeds (id)) AS fed,"                                                                   \
    " LATERAL (SELECT * FROM pg_sequence WHERE seqrelid = id OFFSET 0) s WHERE " MAY_SET           \
    " ORDER BY id"

const char *const sequences_of_tables_sql = SQL_FOR_EACH_TABLE(
    "SELECT attname, seqincrement > 0, " ADVANCING("'$1::int8'") FED_COLUMNS("rel"));

#define COPIED_TABLE "to_regclass(current_setting('pgs.table'))"

/* FED_COLUMNS takes longer to plan than a small table does to copy. */
#define RETURN_IF_UNFED                                                                            \
    "IF NOT EXISTS (SELECT FROM " COPIED_TABLE " t JOIN pg_attribute"                              \
    " ON attrelid = ANY (t::oid || ARRAY(SELECT pg_partition_ancestors(t)::oid))"                  \
    " AND " SQL_COLUMN_MAY_BE_FED ") THEN RETURN; END IF;"

static const char catch_up_sql[] =
    "DO $do$ DECLARE statement text; BEGIN " RETURN_IF_UNFED " FOR statement IN SELECT " ADVANCING(
        "format('%s(%I) FROM %s', CASE WHEN seqincrement > 0 THEN 'max' ELSE 'min' END, attname,"
        " current_setting('pgs.table'))")
        FED_COLUMNS(COPIED_TABLE) " LOOP EXECUTE statement; END LOOP; END $do$";

char *sequences_catch_up_sql(const Settings *settings, const char *table)
{
    Buf sql = {0};

    buf_puts(&sql, "SET LOCAL pgs.writer = 'copy'; SET LOCAL pgs.job = ");
    sql_put_literal(&sql, setting_text(settings, SET_JOB));
    buf_puts(&sql, "; SELECT set_config('pgs.table', ");
    sql_put_literal(&sql, table);
    buf_printf(&sql, ", true); %s", catch_up_sql);
    return buf_str(&sql);
}

void sequences_name_writer(Conn *target, const char *writer)
{
    query_run(target,
              "SELECT set_config('pgs.job', $1, false), set_config('pgs.writer', $2, false)",
              PARAMS(conn_job(target), writer));
}

static const char counterparts_sql[] =
    " AS given (owner, field, name, value), coalesce((SELECT objid FROM pg_attribute JOIN pg_depend"
    "   ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum)"
    "   AND classid = refclassid AND deptype IN ('a', 'i') JOIN pg_sequence ON seqrelid = objid"
    "  WHERE attrelid = to_regclass(owner) AND attname = field::name LIMIT 1),"
    "  to_regclass(name)::oid) id JOIN pg_sequence ON seqrelid = id WHERE " MAY_SET;

bool sequences_advance(Conn *target, const char *rows)
{
    char *plan = xsprintf("%s FROM (VALUES %s)%s",
                          "SELECT string_agg(" ADVANCING("value") ", ';' ORDER BY seqrelid)", rows,
                          counterparts_sql);
    char *statements = query_text(target, plan, NO_PARAMS);
    char *sql =
        xsprintf("SET LOCAL lock_timeout = '200ms'; %s", statements ? statements : "SELECT");
    PGresult *result = query_try(target, sql, NO_PARAMS);
    const bool done = result_is_ok(result);

    if (!done && !error_is(result, "55P03") && !error_is(result, "42P01"))
        error_die(target, result, "advance the sequences");
    PQclear(result);
    free(sql);
    free(statements);
    free(plan);
    return done;
}

char *sequences_read_epoch(Conn *target)
{
    return query_text(target,
                      "SELECT concat(" SQL_SEQUENCES_DIGEST ", ' ',"
                      "  (SELECT sum(source_oid::int8) FROM pgs.relation WHERE job = name))"
                      " FROM pgs.job WHERE name = $1 AND cutover_at IS NULL",
                      PARAMS(conn_job(target)));
}

char *sequences_take_given(Conn *target, const char *name)
{
    job_migrate(target);
    return query_text(target,
                      "WITH given AS (DELETE FROM pgs.sequence WHERE job = $1 AND id = $2::regclass"
                      " RETURNING value) SELECT ARRAY(TABLE given)",
                      PARAMS(conn_job(target), name));
}
