/* The part of objects.h that finds on the target, by name, what a reading has described. */
#include "store/objects.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/sql.h"
#include "store/state.h"

/* Whether the target has something of the name of the root that `d` describes. */
#define IS_PRESENT                                                                                 \
    "(SELECT CASE split_part(d->>'id', '/', 1)"                                                    \
    "  WHEN 'pg_class' THEN EXISTS (SELECT FROM pg_class WHERE relname = n AND relnamespace = s)"  \
    "  WHEN 'pg_type' THEN EXISTS (SELECT FROM pg_type WHERE typname = n AND typnamespace = s)"    \
    "  WHEN 'pg_proc' THEN EXISTS (SELECT FROM pg_proc WHERE proname = n AND pronamespace = s)"    \
    "  WHEN 'pg_namespace' THEN EXISTS (SELECT FROM pg_namespace WHERE nspname = n)"               \
    "  WHEN 'pg_extension' THEN EXISTS (SELECT FROM pg_extension WHERE extname = n)"               \
    "  ELSE nullif(current_setting('pgs.rare', true), '')::jsonb ? ((d->>'kind') || "              \
    "(d->>'handle')) END"                                                                          \
    " FROM (SELECT (d->>'name')::name, (SELECT oid FROM pg_namespace"                              \
    "  WHERE nspname = (d->>'schema')::name) OFFSET 0) AS place (n, s))"

#define BOUND_BY_NAME                                                                              \
    "(SELECT oid FROM pg_class WHERE relname = (wanted->>'name')::name AND relnamespace ="         \
    " (SELECT oid FROM pg_namespace WHERE nspname = (wanted->>'schema')::name))"

/* It is stored as a step, and so takes its parameters as settings. */
#define OF_THE_JOB "(job = current_setting('pgs.job')) IS TRUE"

/* No copy brings a materialized view's rows, or puts anything in a tablespace. */
#define AS_COPIED                                                                                  \
    "(o.wanted #- '{" KEY_PROPERTIES ",contents}' #- '{" KEY_PROPERTIES ",tablespace}')"

/* Another shard may have made a table, at an earlier point of a migration. */
#define IS_SHARD "(SELECT shard IS NOT NULL FROM pgs.job WHERE name = current_setting('pgs.job'))"

#define MIRRORS "(SELECT ddl = 'mirror' FROM " SQL_READINGS " WHERE " OF_THE_JOB ")"

/*
 * A name that another object is about to give up is not taken. Afterwards each table that keeps its
 * name has the table that it is bound to noted, by which a rename on the target can be told from a
 * namesake. A table with no partitions was in no reading, and may have missed a change of type.
 */
static const char adopt_sql[] =
    "UPDATE pgs.object o SET (applied, settled) = (SELECT CASE WHEN retyped"
    "  THEN o.wanted || '{\"type_id\": \"0\"}' WHEN there THEN " AS_COPIED " END,"
    "  there AND NOT retyped AND o.wanted = " AS_COPIED
    "  FROM (SELECT CASE WHEN NOT current_setting('pgs.check_parts')::bool THEN true"
    "   WHEN o.wanted->>'kind' = 'LABEL' THEN EXISTS (SELECT FROM pg_enum"
    "    WHERE enumtypid = to_regtype(handle) AND enumlabel = o.wanted->>'name')"
    "   WHEN o.wanted->>'kind' = 'COLUMN' THEN NOT EXISTS (SELECT FROM pg_class c"
    "    WHERE c.oid = to_regclass(handle) AND (relkind = 'p' OR (relkind = 'r' AND " IS_SHARD "))"
    "     AND NOT EXISTS (SELECT FROM pg_attribute"
    "      WHERE attrelid = c.oid AND attname = o.wanted->>'name'))"
    "   WHEN o.wanted->>'kind' = 'PARENT' THEN NOT EXISTS (SELECT FROM pgs.object p"
    "    JOIN pg_partitioned_table ON partrelid = to_regclass(p.wanted->>'handle')"
    "    WHERE p.id = 'pg_class/' || split_part(o.id, '/', 3) AND p.job = o.job"
    "     AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = to_regclass(handle)))"
    "   ELSE true END, current_setting('pgs.check_parts')::bool AND o.wanted->>'kind' = 'COLUMN'"
    "    AND EXISTS (SELECT FROM pg_partitioned_table JOIN pg_attribute ON attrelid = partrelid"
    "     WHERE partrelid = to_regclass(handle) AND attname = o.wanted->>'name'"
    "      AND format_type(atttypid, atttypmod) <> o.wanted->>'type'"
    "      AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = partrelid))"
    "   FROM (SELECT r.wanted->>'handle' FROM pgs.object r WHERE r.id = o.family"
    "    AND r.job = o.job) AS root (handle)) AS probe (there, retyped))"
    " WHERE " OF_THE_JOB
    " AND family = ANY (ARRAY(SELECT id FROM pgs.object, CAST(wanted AS jsonb) d"
    "  WHERE " OF_THE_JOB
    " AND id = family AND applied IS NULL AND xid IS NULL AND wanted IS NOT NULL"
    "   AND d->>'handle' NOT IN (SELECT applied->>'handle' FROM pgs.object WHERE " OF_THE_JOB
    "    AND NOT settled AND applied->>'handle' <> coalesce(wanted->>'handle',"
    "     CASE WHEN " MIRRORS " THEN '' END)) AND (d->>'kind' = 'TABLE' OR NOT " MIRRORS
    "    OR NOT current_setting('pgs.check_parts')::bool) AND " IS_PRESENT "));"
    "UPDATE pgs.object SET " SQL_BOUND_TO " = " BOUND_BY_NAME " WHERE " OF_THE_JOB
    " AND id = family"
    " AND wanted->>'kind' = 'TABLE' AND applied->>'handle' = wanted->>'handle'"
    " AND " SQL_BOUND_TO " IS DISTINCT FROM " BOUND_BY_NAME;

char *objects_adoption_sql(const Settings *settings, bool check_parts)
{
    Buf sql = {0};

    buf_puts(&sql, "SELECT set_config('pgs.job', ");
    sql_put_literal(&sql, setting_text(settings, SET_JOB));
    buf_printf(
        &sql,
        ", true), set_config('pgs.check_parts', '%d', true), set_config('pgs.rare',"
        " jsonb_agg(kind || handle)::text, true) FROM (%s) rare WHERE kind <> 'USER MAPPING'; %s",
        check_parts, rare_sql, adopt_sql);
    return buf_str(&sql);
}

void objects_adopt(Conn *target)
{
    char *sql = objects_adoption_sql(target->settings, true);

    query_run(target, sql, NO_PARAMS);
    free(sql);
}

void objects_expect_made(Conn *target)
{
    query_run(target,
              "UPDATE pgs.object SET made = (SELECT NOT " IS_PRESENT
              " FROM CAST(wanted AS jsonb) d)"
              " WHERE job = $1 AND id = family",
              PARAMS(conn_job(target)));
}

OidMap objects_read_bindings(Conn *target)
{
    PGresult *result =
        query(target,
              "SELECT split_part(id, '/', 2)::oid, " SQL_BOUND_TO "::oid FROM pgs.object"
              " WHERE job = $1 AND " SQL_BOUND_TO " IS NOT NULL ORDER BY 1",
              PARAMS(conn_job(target)));
    OidMap bindings = {0};

    for (int row = 0; row < PQntuples(result); row++) {
        uint32_t *bound_to = xcalloc(1, sizeof *bound_to);
        *bound_to = result_oid(result, row, 1);
        oidmap_put(&bindings, result_oid(result, row, 0), bound_to);
    }
    PQclear(result);
    return bindings;
}

char *object_on_target(Conn *target, const json_t *root, const json_t *description)
{
    if (field_is(description, "kind", "COLUMN"))
        return query_text(target,
                          "SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
                          " WHERE attrelid = to_regclass($1) AND attname = $2",
                          PARAMS(field_text(root, "handle"), field_text(description, "name")));
    if (field_is(description, "kind", "LABEL"))
        return query_text(
            target, "SELECT '' FROM pg_enum WHERE enumtypid = to_regtype($1) AND enumlabel = $2",
            PARAMS(field_text(root, "handle"), field_text(description, "name")));

    char *text = description_text(description);
    char *found =
        query_text(target,
                   "SELECT '' FROM CAST($1 AS jsonb) d WHERE " IS_PRESENT " AND NOT EXISTS ("
                   " SELECT FROM pgs.object WHERE id = d->>'id' AND job = $2"
                   "  AND " SQL_BOUND_TO " <> to_regclass(d->>'handle')"
                   "  AND (wanted IS NULL OR " SQL_BOUND_TO "::oid IN (SELECT oid FROM pg_class)))",
                   PARAMS(text, conn_job(target)));
    free(text);
    return found;
}
