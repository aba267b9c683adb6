#include "store/objects.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/older.h"
#include "store/tables.h"

/*
 * A transaction describes objects that it has not locked, and may commit after another that has
 * changed them. So a description gives way only to one whose author could see it.
 */
#define MAY_REPLACE                                                                                \
    "(SELECT o.xid IS NULL OR m.xid IS NULL OR o.xid = m.xid"                                      \
    " OR pg_visible_in_snapshot(o.xid, m.snapshot) FROM m"                                         \
    " WHERE tentative IS NOT TRUE OR o.applied IS NULL)"

/* As object_is_extra(), for the description `d`. */
#define IS_EXTRA                                                                                   \
    "(d->>'kind' IN ('INDEX', 'CONSTRAINT', 'TRIGGER', 'POLICY', 'RULE', 'STATISTICS')"            \
    " AND d->>'family' ^@ 'pg_class/')"

/*
 * A `sparing` mode gives a table its extras only along with the table. What is `polled` is no
 * change of its author's, and so gives way to anything. `m` is read for each object, so the
 * families stay out of it.
 */
static const char store_sql[] =
    "WITH m AS MATERIALIZED (SELECT *, CASE WHEN polled IS NULL THEN xid END AS author"
    "  FROM jsonb_to_record($2)"
    "  AS (xid xid8, snapshot pg_snapshot, ids text[], tentative bool, sparing bool, polled bool)),"
    " new AS MATERIALIZED (SELECT d->>'id' AS id, d"
    "  FROM jsonb_array_elements($2->'families') f, jsonb_array_elements(f) d),"
    " gone AS (UPDATE pgs.object o SET wanted = NULL, settled = false, xid = (SELECT author FROM m)"
    "  WHERE (job = $1) IS TRUE AND wanted IS NOT NULL AND id NOT IN (SELECT id FROM new)"
    "   AND (family = ANY ((SELECT ids FROM m)::text[]) OR id = ANY ((SELECT ids FROM m)::text[]))"
    "   AND " MAY_REPLACE " RETURNING id),"
    " stored AS (INSERT INTO pgs.object AS o SELECT $1, id, d->>'family', d, NULL,"
    "   $3 OR (sparing IS TRUE AND " IS_EXTRA " AND (SELECT applied IS NOT NULL"
    "    FROM pgs.object WHERE id = d->>'family' AND job = $1) IS TRUE), author FROM new, m"
    "  ON CONFLICT (id, job) DO UPDATE SET wanted = excluded.wanted, xid = excluded.xid,"
    "   settled = o.settled AND excluded.settled AND NOT $3"
    "  WHERE (o.wanted IS DISTINCT FROM excluded.wanted"
    "   OR (o.applied IS NULL AND (SELECT xid IS NULL FROM m))) AND " MAY_REPLACE " RETURNING id)"
    "SELECT EXISTS (TABLE gone) OR EXISTS (TABLE stored)";

/* A table that is to be copied, or a sequence or parent of one, which the target no longer has. */
static const char forget_missing_sql[] =
    "WITH root AS NOT MATERIALIZED (SELECT * FROM pgs.object WHERE (job = $1) IS TRUE AND id = "
    "family),"
    " copied AS (SELECT * FROM root WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text($2))))"
    "UPDATE pgs.object SET applied = NULL, settled = false WHERE (job = $1) IS TRUE"
    " AND family = ANY (ARRAY(SELECT id FROM root WHERE id = ANY (ARRAY(SELECT id FROM copied"
    "   UNION SELECT jsonb_array_elements_text(wanted->'needs') FROM copied))"
    "  AND id ^@ 'pg_class/' AND (applied IS NOT NULL OR $2 ? id)"
    "  AND to_regclass(applied->>'handle') IS NULL AND to_regclass(wanted->>'handle') IS NULL))";

static const char wake_sql[] =
    "WITH RECURSIVE root AS NOT MATERIALIZED (SELECT id, wanted, applied FROM pgs.object"
    "  WHERE (job = $1) IS TRUE AND id = family),"
    " changed AS MATERIALIZED (SELECT * FROM root WHERE id = ANY (ARRAY("
    "  SELECT family FROM pgs.object WHERE job = $1 AND NOT settled))),"
    " due AS (SELECT * FROM changed c WHERE applied IS NOT NULL OR $2 OR ($4 AND ($3::jsonb ? id"
    "   OR $3::jsonb ?| ARRAY(SELECT jsonb_array_elements_text(c.wanted->'above'))))"
    "  OR (NOT $3::jsonb ? id"
    "   AND EXISTS (SELECT FROM root WHERE applied IS NOT NULL"
    "    AND id = ANY (ARRAY(SELECT jsonb_array_elements_text(c.wanted->'above')))))"
    "   OR id IN (SELECT family FROM pgs.omission WHERE job = $1)"
    "  UNION SELECT r.* FROM due, jsonb_array_elements_text(due.wanted->'needs') need,"
    "   LATERAL (SELECT * FROM root WHERE id = need OFFSET 0) r"
    "   WHERE r.applied IS NULL AND (due.applied->'needs' ? need"
    "     AND NOT ($5 AND coalesce(due.applied->'parts_need' ? need, false))) IS NOT TRUE"
    "    AND ($5 AND (due.applied IS NOT NULL OR $6) AND due.wanted->'parts_need' ? need) IS NOT "
    "TRUE"
    "    AND (r.wanted->>'kind' <> 'TABLE' OR due.wanted->'parents' ? need))"
    "UPDATE pgs.object SET settled = family NOT IN (SELECT id FROM due) WHERE (job = $1) IS TRUE"
    " AND family = ANY (ARRAY(SELECT id FROM changed WHERE applied IS NULL"
    "  UNION SELECT id FROM due WHERE applied IS NULL))";

/* What a table inherits comes after its parent's own, which brings it along. */
static const char read_sql[] =
    "SELECT id, family, wanted, applied, settled FROM pgs.object, coalesce(wanted, applied) d"
    " WHERE (job = $1) IS TRUE AND d IS NOT NULL AND family = ANY (ARRAY("
    "  SELECT family FROM pgs.object WHERE job = $1 AND NOT settled))"
    " ORDER BY d->'rank', d ? 'inherited', split_part(id, '/', 2)::int8,"
    "  ('0' || split_part(id, '/', 3))::int8";

bool objects_store(Conn *target, Bytes frame, bool as_settled)
{
    char *text =
        older_descriptions(xstrndup((const char *) frame.data, frame.len), target->version);
    const bool any =
        query_is_true(target, store_sql, PARAMS(conn_job(target), text, as_settled ? "t" : "f"));

    free(text);
    return any;
}

void objects_doubt(Conn *target)
{
    query_run(
        target,
        "UPDATE pgs.object SET settled = wanted IS NULL, wanted = wanted || '{\"doubted\": true}',"
        "  applied = CASE WHEN wanted IS NOT NULL THEN applied || "
        "jsonb_build_object('" KEY_PROPERTIES "',"
        "   (SELECT coalesce(jsonb_object_agg(key, CASE key WHEN 'expression' THEN value"
        "     ELSE value - 'is' - 'set' END), '{}') FROM jsonb_each(applied->'" KEY_PROPERTIES
        "'))) END"
        " WHERE job = $1 AND (wanted IS NOT NULL"
        "  OR (SELECT " IS_EXTRA " FROM CAST(applied AS jsonb) d))",
        PARAMS(conn_job(target)));
}

bool objects_have_loose_partition(Conn *target)
{
    return query_run(target,
                     "SELECT FROM pgs.object o JOIN pgs.relation r USING (job)"
                     " WHERE job = $1 AND NOT settled AND state = 'waiting' AND applied IS NULL"
                     "  AND wanted->>'kind' = 'PARENT'"
                     "  AND wanted->'above' ? ('pg_class/' || source_oid) LIMIT 1",
                     PARAMS(conn_job(target))) > 0;
}

json_t *objects_read_kept(Conn *target)
{
    char *text = query_text(
        target,
        "SELECT jsonb_object_agg(id, true) FROM pgs.object o WHERE job = $1 AND id = family"
        " AND to_jsonb(o)->'made' = 'true' AND applied IS NOT NULL"
        " AND family NOT IN (SELECT family FROM pgs.object WHERE job = $1"
        "  AND wanted IS DISTINCT FROM applied)"
        " AND NOT EXISTS (SELECT FROM pgs.step WHERE job = $1)",
        PARAMS(conn_job(target)));
    json_t *families = text ? description_from_text(text) : NULL;

    free(text);
    return families;
}

static json_t *read_description(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column)
               ? NULL
               : description_from_text(PQgetvalue(result, row, column));
}

Objects objects_read_due(Conn *target, DdlMode mode, bool whole, const json_t *copied,
                         bool makes_tables)
{
    char *left = description_text(copied);

    if (makes_tables && json_array_size(copied) > 0)
        query_run(target, forget_missing_sql, PARAMS(conn_job(target), left));
    query_run(target, wake_sql,
              PARAMS(conn_job(target), whole && mode_drops(mode) ? "t" : "f", left ? left : "[]",
                     makes_tables ? "t" : "f", mode_drops(mode) ? "f" : "t",
                     mode == DDL_STOP ? "t" : "f"));
    free(left);

    PGresult *result = query(target, read_sql, PARAMS(conn_job(target)));
    const Objects objects = {xcalloc((size_t) PQntuples(result), sizeof(Object)),
                             (size_t) PQntuples(result)};
    json_t *rows = json_object();

    for (int row = 0; row < PQntuples(result); row++)
        json_object_set_new(rows, PQgetvalue(result, row, 0), json_integer(row));
    for (int row = 0; row < PQntuples(result); row++) {
        const json_t *root = json_object_get(rows, PQgetvalue(result, row, 1));

        objects.items[row] = (Object){
            .id = result_copy(result, row, 0),
            .root = &objects.items[root ? json_integer_value(root) : row],
            .wanted = read_description(result, row, 2),
            .applied = read_description(result, row, 3),
            .settled = result_bool(result, row, 4),
            .given_up = json_object(),
            .touched = !result_bool(result, row, 4),
        };
    }
    json_decref(rows);
    PQclear(result);
    return objects;
}

void objects_save(Conn *target, Objects *objects)
{
    json_t *rows = json_array();

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (o->touched)
            json_array_append_new(rows, json_pack("{sb ss sO? sb}", "made", o->created, "id", o->id,
                                                  "applied", o->applied, "settled", o->settled));
        json_decref(o->wanted);
        json_decref(o->applied);
        json_decref(o->given_up);
        PQclear(o->failure);
        free(o->failed_sql);
        free(o->id);
    }

    /* The second part is for objects that came and went, and so were not read. */
    char *text = description_text(rows);
    query_run(target,
              "WITH saved AS (UPDATE pgs.object o SET applied = n.applied, settled = n.settled,"
              "  made = o.made OR n.made,"
              "  former_names = CASE WHEN (o.applied->'name', o.applied->'schema')"
              "    <> (n.applied->'name', n.applied->'schema')"
              "   THEN former_names || (o.applied->>'name') ELSE former_names END"
              "  FROM jsonb_to_recordset($2) AS n (id text, applied jsonb, settled bool, made bool)"
              "  WHERE o.id = n.id AND (job = $1) IS TRUE)"
              "UPDATE pgs.object SET settled = true"
              " WHERE job = $1 AND NOT settled AND wanted IS NULL AND applied IS NULL",
              PARAMS(conn_job(target), text));
    free(text);
    json_decref(rows);
    free(objects->items);
    *objects = (Objects){0};
}

bool object_is_extra(const Object *object)
{
    return object != object->root && id_is_relation(object->root->id) &&
           !object_is(object, "COLUMN") && !object_is(object, "IDENTITY") &&
           !object_is(object, "PARENT");
}

bool object_is_unrouted(Conn *target, uint32_t table)
{
    return query_run(target,
                     "SELECT FROM pgs.object WHERE id = 'pg_class/' || $2 AND job = $1"
                     " AND wanted ? 'above' AND NOT EXISTS (SELECT FROM pgs.relation WHERE job = $1"
                     "  AND source_oid = ANY (ARRAY(SELECT split_part(above, '/', 2)::oid"
                     "   FROM jsonb_array_elements_text(wanted->'above') above)))",
                     PARAMS(conn_job(target), number_text(table).text)) > 0;
}

void object_add_table(Conn *target, const Object *table, Lsn copied_at)
{
    query_run(
        target,
        "INSERT INTO pgs.relation (job, source_oid, schema_name, table_name, copied_at, filled,"
        "  state) VALUES ($1, $2, $3, $4, $5, true, $6) ON CONFLICT DO NOTHING",
        PARAMS(conn_job(target), number_text(id_oid(table->id)).text,
               field_text(table->wanted, "schema"), field_text(table->wanted, "name"),
               copied_at == LSN_NEVER ? NULL : lsn_text(copied_at).text,
               table_state_names[copied_at == LSN_NEVER ? TABLE_WAITING : TABLE_CURRENT]));
}

void object_mark_stale(Conn *target, const char *id)
{
    char *oids = query_text(target,
                            "SELECT string_agg(split_part(t, '/', 2), ',') FROM (SELECT $2 UNION"
                            " SELECT jsonb_array_elements_text(wanted->'above') FROM pgs.object"
                            " WHERE id = $2 AND job = $1) AS tables (t)",
                            PARAMS(conn_job(target), id));

    tables_mark_waiting(target, oids);
    free(oids);
}

void object_rename_table(Conn *target, const Object *table)
{
    query_run(target,
              "UPDATE pgs.relation SET schema_name = $3, table_name = $4 WHERE job = $1"
              " AND source_oid = $2 AND (schema_name, table_name) <> ($3, $4)",
              PARAMS(conn_job(target), number_text(id_oid(table->id)).text,
                     field_text(table->applied, "schema"), field_text(table->applied, "name")));
}

char *object_read_handle(Conn *target, const char *id)
{
    return query_text(target,
                      "SELECT applied->>'handle' FROM pgs.object WHERE id = $2 AND job = $1",
                      PARAMS(conn_job(target), id));
}

char *object_find_parent(Conn *target, const Object *tie)
{
    return query_text(target,
                      "SELECT partrelid FROM pgs.object JOIN pg_partitioned_table"
                      " ON partrelid = to_regclass(wanted->>'handle')"
                      " WHERE id = 'pg_class/' || split_part($2, '/', 3) AND job = $1",
                      PARAMS(conn_job(target), tie->id));
}

char *objects_find_unsettled(Conn *target)
{
    return query_text(
        target,
        "SELECT format('%s \"%s\"', d->>'kind', d->>'name')"
        " FROM pgs.object, coalesce(wanted, applied) d WHERE job = $1 AND NOT settled LIMIT 1",
        PARAMS(conn_job(target)));
}

json_t *objects_read_renames(Conn *target)
{
    char *text = query_text(
        target,
        "WITH renamed AS MATERIALIZED (SELECT id, family, applied, former_names FROM pgs.object"
        "  WHERE job = $1 AND former_names IS NOT NULL AND applied->>'kind' IN ('TABLE', 'COLUMN'))"
        "SELECT jsonb_object_agg(split_part(family, '/', 2), (SELECT jsonb_build_object("
        "   'schema', applied->'schema', 'name', applied->'name') FROM pgs.object"
        "  WHERE id = f.family AND job = $1) || jsonb_build_object('columns', ("
        "  SELECT jsonb_object_agg(former, CASE WHEN EXISTS (SELECT FROM pgs.object o"
        "    WHERE o.family = r.family AND job = $1 AND o.id <> r.id AND o.applied->>'kind' = "
        "'COLUMN'"
        "     AND former = ANY (o.former_names || (o.applied->>'name')))"
        "   THEN '' ELSE applied->>'name' END)"
        "  FROM renamed r, unnest(former_names) former WHERE r.family = f.family AND id <> "
        "r.family)))"
        " FROM (SELECT DISTINCT family FROM renamed) f",
        PARAMS(conn_job(target)));
    json_t *renames = text ? description_from_text(text) : NULL;

    free(text);
    return renames;
}

json_t *objects_read_unbuilt(Conn *target, uint32_t table)
{
    char *text = query_text(
        target,
        "SELECT coalesce(jsonb_agg(wanted), '[]') FROM pgs.object WHERE family = 'pg_class/' || $2"
        " AND (job = $1) IS TRUE AND applied IS NULL AND NOT settled AND NOT wanted ? 'inherited'"
        " AND wanted->>'kind' IN ('INDEX', 'CONSTRAINT') AND NOT wanted ? 'refers'"
        " AND wanted->>'create' !~ '^ALTER TABLE (?!ONLY )'",
        PARAMS(conn_job(target), number_text(table).text));
    json_t *unbuilt = description_from_text(text);

    free(text);
    return unbuilt;
}

bool object_has_parent(Conn *target, uint32_t table)
{
    return query_run(
               target,
               "SELECT FROM pgs.object WHERE family = 'pg_class/' || $2 AND (job = $1) IS TRUE"
               " AND coalesce(wanted, applied)->>'kind' = 'PARENT'",
               PARAMS(conn_job(target), number_text(table).text)) > 0;
}

bool object_has_columns_in_order(Conn *target, const Relation *relation)
{
    json_t *names = json_array();

    for (size_t i = 0; i < relation->column_count; i++)
        json_array_append_new(names, json_string_nocheck(relation->columns[i].name));

    char *text = description_text(names);
    const bool in_order = query_is_true(
        target,
        "SELECT array_agg(n ORDER BY n) IS NOT DISTINCT FROM"
        "  array_agg(n ORDER BY split_part(id, '/', 3)::int)"
        " FROM jsonb_array_elements_text($3) WITH ORDINALITY AS sent (name, n) JOIN pgs.object"
        "  ON applied->>'name' = name AND applied->>'kind' = 'COLUMN'"
        " WHERE family = 'pg_class/' || $2 AND (job = $1) IS TRUE",
        PARAMS(conn_job(target), number_text(relation->oid).text, text));
    free(text);
    json_decref(names);
    return in_order;
}

void objects_lift_lax_checks(Conn *target, const char *oids)
{
    static const char sql[] =
        "WITH RECURSIVE own AS NOT MATERIALIZED (SELECT * FROM pgs.object WHERE (job = $1) IS "
        "TRUE),"
        " lax AS MATERIALIZED (SELECT family, applied FROM own WHERE applied->>'kind' = "
        "'CONSTRAINT'"
        "  AND applied->>'create' LIKE '% NOT VALID' AND NOT applied ? 'refers'),"
        " kin (id) AS (SELECT 'pg_class/' || oid FROM unnest(string_to_array($2, ',')) oid"
        "   WHERE EXISTS (TABLE lax)"
        "  UNION SELECT next FROM kin, LATERAL (SELECT id FROM own WHERE wanted->'parents' ? kin.id"
        "   UNION ALL SELECT need FROM own o, jsonb_array_elements_text(wanted->'needs') need"
        "    WHERE o.id = kin.id AND (wanted->'parents' ? need OR EXISTS (SELECT FROM own"
        "     WHERE id = need AND wanted->>'kind' IN ('TYPE', 'DOMAIN')))) AS related (next)),"
        " lifted AS (SELECT * FROM lax WHERE family IN (TABLE kin)),"
        " noted AS (UPDATE pgs.object o SET applied = NULL, settled = false WHERE job = $1"
        "  AND family IN (TABLE kin) AND applied->>'kind' = 'CONSTRAINT' AND EXISTS (SELECT FROM "
        "lifted l"
        "   WHERE l.applied->'name' = o.applied->'name'"
        "    AND (l.family = o.family OR o.applied ? 'inherited')))"
        "SELECT string_agg(regexp_replace(applied->>'drop',"
        "  '^ALTER (TABLE|DOMAIN) (?:ONLY )?((?:[^\" ]|\"[^\"]*\")+) DROP CONSTRAINT ',"
        "  'ALTER \\1 \\2 DROP CONSTRAINT IF EXISTS '), '; ') FROM lifted WHERE NOT applied ? "
        "'inherited'";
    char *drops = query_text(target, sql, PARAMS(conn_job(target), oids));

    if (drops)
        query_run(target, drops, NO_PARAMS);
    free(drops);
}
