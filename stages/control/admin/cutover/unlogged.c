/*
 * Tables that no stream carries are copied as text, straight from one server to the other: unlogged
 * ones whole, and of an extension's the rows that it says are the user's, as pg_dump would.
 */
#include "carry.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/patterns.h"
#include "store/cutovers.h"

#define LIST_SQL(condition)                                                                        \
    "SELECT c.oid, c.oid::regclass::text, CASE WHEN NOT has_table_privilege(c.oid, 'SELECT')"      \
    "  THEN format('GRANT SELECT ON %s TO %I', c.oid::regclass, current_user)"                     \
    "  WHEN row_security_active(c.oid) THEN format('ALTER ROLE %I BYPASSRLS', current_user) END"   \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"                                 \
    " WHERE relkind = 'r' AND " SQL_IS_USER_SCHEMA " AND " condition

/* What follows FROM to select the rows that are carried; newly allocated. */
static char *carried_rows(Conn *conn, const char *name)
{
    return query_text(conn,
                      "SELECT concat('ONLY ', $1::text, ' ', (SELECT condition FROM pg_extension,"
                      " unnest(extconfig, extcondition) AS config (id, condition)"
                      " WHERE id = to_regclass($1)))",
                      PARAMS(name));
}

static char *digest(Conn *conn, const char *name)
{
    char *rows = carried_rows(conn, name);
    char *sql = xsprintf("SELECT sum(hashtextextended(ROW(t.*)::text, 0)) || ' ' || count(*)"
                         " FROM (SELECT * FROM %s) t",
                         rows);
    char *text = query_text(conn, sql, NO_PARAMS);

    free(sql);
    free(rows);
    return text;
}

static void require_status(Conn *conn, PGresult *result, ExecStatusType status, const char *name)
{
    if (PQresultStatus(result) != status)
        error_die(conn, result, "copy table %s", name);
    PQclear(result);
}

static void overwrite(Cutover *cutover, Conn *frozen, const char *name)
{
    Conn *target = cutover->target;
    char *columns = query_text(
        frozen,
        "SELECT coalesce(string_agg(quote_ident(attname), ', '), '')"
        " FROM pg_attribute"
        " WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''",
        PARAMS(name));
    char *new_rows = carried_rows(frozen, name);
    char *old_rows = carried_rows(target, name);
    char *out = xsprintf("COPY (SELECT %s FROM %s) TO STDOUT", columns, new_rows);
    char *in = xsprintf(*columns ? "DELETE FROM %s; COPY %s (%s) FROM STDIN"
                                 : "DELETE FROM %s; COPY %s %s FROM STDIN",
                        old_rows, name, columns);
    char *row = NULL;

    require_status(target, query_try(target, in, NO_PARAMS), PGRES_COPY_IN, name);
    require_status(frozen, query_try(frozen, out, NO_PARAMS), PGRES_COPY_OUT, name);
    for (int len = 0; (len = PQgetCopyData(frozen->pg, &row, false)) > 0; PQfreemem(row)) {
        if (PQputCopyData(target->pg, row, len) < 0)
            error_die(target, NULL, "copy table %s", name);
    }
    require_status(frozen, PQgetResult(frozen->pg), PGRES_COMMAND_OK, name);
    PQputCopyEnd(target->pg, NULL);
    require_status(target, PQgetResult(target->pg), PGRES_COMMAND_OK, name);
    PQclear(PQgetResult(frozen->pg));
    PQclear(PQgetResult(target->pg));
    free(in);
    free(out);
    free(old_rows);
    free(new_rows);
    free(columns);
}

static bool carry(Cutover *cutover, Conn *frozen, const Item *item)
{
    if (query_is_true(cutover->target, "SELECT to_regclass($1) IS NOT NULL", PARAMS(item->name)))
        return carry_replace(cutover, frozen, &unlogged_tables, item, overwrite);

    findings_add(&cutover->findings, GRADE_FAIL,
                 xsprintf("unlogged table %s does not exist on the target", item->name),
                 xstrdup("Create it there; pg_dump --schema-only --table has the SQL."));
    return false;
}

const CarriedKind unlogged_tables = {
    .topic = TOPIC_UNLOGGED,
    .noun = "unlogged table",
    .verb = "copied",
    .whole_only = true,
    .list_sql = LIST_SQL("relpersistence = 'u' AND " SQL_IS_USERS_OWN),
    .digest = digest,
    .carry = carry,
};

/* As a rule users have added nothing, and then the target's role needs no right to write. */
static bool carry_added_rows(Cutover *cutover, Conn *frozen, const Item *item)
{
    if (!query_is_true(cutover->target, "SELECT to_regclass($1) IS NOT NULL", PARAMS(item->name))) {
        if (*item->digest)
            findings_add(&cutover->findings, GRADE_FAIL,
                         xsprintf("extension table %s does not exist on the target", item->name),
                         xstrdup("Create its extension there."));
        return false;
    }

    char *theirs = digest(cutover->target, item->name);
    const bool same = strcmp(theirs ? theirs : "", item->digest) == 0;

    /* For the way back, which would take those rows for the old server's own. */
    if (same && theirs && cutover->twin)
        cutovers_note_carried(cutover->target, extension_tables.noun, item->name, theirs, theirs);
    free(theirs);
    return !same && carry_replace(cutover, frozen, &extension_tables, item, overwrite);
}

const CarriedKind extension_tables = {
    .topic = TOPIC_EXTENSION_TABLES,
    .noun = "extension table",
    .verb = "copied",
    .whole_only = true,
    .list_sql = LIST_SQL(SQL_IS_EXTENSION_CONFIG),
    .digest = digest,
    .carry = carry_added_rows,
};
