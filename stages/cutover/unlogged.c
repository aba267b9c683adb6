/* Unlogged tables are copied whole, as text, straight from one server to the other. */
#include "cargo.h"

#include <stdlib.h>

#include "mem.h"
#include "pg/error.h"
#include "pg/patterns.h"

static const char list_sql[] =
    "SELECT c.oid, c.oid::regclass::text, CASE WHEN NOT has_table_privilege(c.oid, 'SELECT')"
    "  THEN format('GRANT SELECT ON %s TO %I', c.oid::regclass, current_user) END"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE relkind = 'r' AND relpersistence = 'u' AND " SQL_IS_USER_SCHEMA;

static char *digest(Conn *conn, const char *name)
{
    char *sql = xsprintf("SELECT sum(hashtextextended(ROW(t.*)::text, 0)) || ' ' || count(*)"
                         " FROM ONLY %s t",
                         name);
    char *text = query_text(conn, sql, NO_PARAMS);

    free(sql);
    return text;
}

static void require_status(Conn *conn, PGresult *result, ExecStatusType status, const char *name)
{
    if (PQresultStatus(result) != status)
        error_die(conn, result, "copy unlogged table %s", name);
    PQclear(result);
}

static void overwrite(Cutover *cutover, Conn *frozen, const char *name)
{
    Conn *target = cutover->target;
    char *columns = query_text(
        frozen,
        "SELECT coalesce('(' || string_agg(quote_ident(attname), ', ') || ')', '')"
        " FROM pg_attribute"
        " WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''",
        PARAMS(name));
    char *out = xsprintf("COPY %s %s TO STDOUT", name, columns);
    char *in = xsprintf("DELETE FROM ONLY %s; COPY %s %s FROM STDIN", name, name, columns);
    char *row = NULL;

    require_status(target, query_try(target, in, NO_PARAMS), PGRES_COPY_IN, name);
    require_status(frozen, query_try(frozen, out, NO_PARAMS), PGRES_COPY_OUT, name);
    for (int len = 0; (len = PQgetCopyData(frozen->pg, &row, false)) > 0; PQfreemem(row)) {
        if (PQputCopyData(target->pg, row, len) < 0)
            error_die(target, NULL, "copy unlogged table %s", name);
    }
    require_status(frozen, PQgetResult(frozen->pg), PGRES_COMMAND_OK, name);
    PQputCopyEnd(target->pg, NULL);
    require_status(target, PQgetResult(target->pg), PGRES_COMMAND_OK, name);
    PQclear(PQgetResult(frozen->pg));
    PQclear(PQgetResult(target->pg));
    free(in);
    free(out);
    free(columns);
}

static bool carry(Cutover *cutover, Conn *frozen, const Item *item)
{
    if (query_is_true(cutover->target, "SELECT to_regclass($1) IS NOT NULL", PARAMS(item->name)))
        return cargo_replace(cutover, frozen, &unlogged_tables, item, overwrite);

    findings_add(&cutover->findings, GRADE_FAIL,
                 xsprintf("unlogged table %s does not exist on the target", item->name),
                 xstrdup("Create it there; pg_dump --schema-only --table has the SQL."));
    return false;
}

const CargoKind unlogged_tables = {
    .topic = TOPIC_UNLOGGED,
    .noun = "unlogged table",
    .verb = "copied",
    .whole_only = true,
    .list_sql = list_sql,
    .digest = digest,
    .carry = carry,
};
