#include "store/omissions.h"

#include <stdlib.h>

#include "base/hint.h"
#include "base/mem.h"
#include "pg/query.h"
#include "schema/sql.h"

#define IDENTIFIER "(?:(?:\"[^\"]*\")+|[^\\s.\"(;]+)"

/* While its role is missing a statement need not be tried, which would lock its table. */
#define MAY_SUCCEED                                                                                \
    "coalesce((SELECT role = 'PUBLIC' OR to_regrole(role) IS NOT NULL FROM substring(sql FROM"     \
    " '^(?:GRANT .*|ALTER .* OWNER) TO (" IDENTIFIER ")(?: WITH GRANT OPTION)?;?$') role), true)"

/* The first name in a statement, which for a column or a trigger is its table's. */
static const char subject_pattern[] =
    "(DEFAULT PRIVILEGES|(?:SCHEMA|EXTENSION|SERVER|WRAPPER|LANGUAGE|EVENT TRIGGER) " IDENTIFIER
    "|" IDENTIFIER "\\." IDENTIFIER ")";

/*
 * Owners, grants and comments are the optional properties, and all can be set twice. Names are
 * compared without their quotes, since pg_dump may quote them all.
 */
static const char pass_sql[] =
    "WITH step AS MATERIALIZED (SELECT ctid, replace(sql, '\"', '') AS bare,"
    "   replace(substring(sql FROM $2), '\"', '') AS subject"
    "  FROM pgs.omission WHERE job = $1 AND id IS NULL),"
    " named AS (SELECT DISTINCT family, replace(subject, '\"', '') AS subject FROM pgs.object,"
    "  unnest(ARRAY[substring(wanted->>'drop' FROM $2), CASE WHEN wanted->>'kind'"
    "   IN ('SCHEMA', 'DATABASE') THEN 'DEFAULT PRIVILEGES' END]) subject WHERE job = $1),"
    " matched AS MATERIALIZED (SELECT step.ctid, o.id, wanted->>'kind' = 'CONSTRAINT' AND strpos("
    "   bare, concat('ADD CONSTRAINT ', replace(wanted->>'name', '\"', ''), ' ')) > 0 AS unmade"
    "  FROM named JOIN step USING (subject) JOIN pgs.object o USING (family)"
    "  WHERE job = $1 AND wanted IS NOT NULL),"
    " gone AS (DELETE FROM pgs.omission WHERE ctid = ANY (ARRAY(SELECT ctid FROM matched)))"
    "UPDATE pgs.object o SET settled = false, applied = CASE WHEN NOT unmade THEN"
    "  jsonb_set(applied, '{" KEY_PROPERTIES "}',"
    "   (SELECT coalesce(jsonb_object_agg(key, value), '{}')"
    "    FROM jsonb_each(applied->'" KEY_PROPERTIES "')"
    "    WHERE NOT value ? 'optional' OR key = 'contents')) END"
    " FROM (SELECT id, bool_or(unmade) AS unmade FROM matched GROUP BY 1) m"
    " WHERE o.id = m.id AND job = $1";

/* A missing role fails the same way for every object, and is worth saying once. */
static void warn_once(const Conn *target, json_t **said, const char *object, const char *reason)
{
    *said = *said ? *said : json_object();
    if (json_object_get(*said, reason))
        return;
    json_object_set_new_nocheck(*said, reason, json_true());
    log_full(LOG_WARNING, NULL,
             setting_is_on(target->settings, SET_CLONE)
                 ? NULL
                 : for_job("\"pgs status\" lists them, with their SQL."),
             "left out %s, and any others for the same reason: %s on the target", object, reason);
}

static char *label(const Object *object)
{
    const json_t *root = object_description(object->root);
    const json_t *own = object_description(object);

    if (object == object->root)
        return xsprintf("%s%s%s", field_text(own, "kind"), *field_text(own, "handle") ? " " : "",
                        field_text(own, "handle"));
    return xsprintf("%s \"%s\" of %s", field_text(own, "kind"), field_text(own, "name"),
                    field_text(root, "handle"));
}

static void list_omissions(json_t *rows, const Object *object)
{
    const char *sql = NULL;
    json_t *reason = NULL;

    json_object_foreach(object->given_up, sql, reason)
    {
        json_t *row =
            json_pack("{ss ss sO}", "id", object->id, "family", object->root->id, "reason", reason);
        char *name = label(object);

        field_set(row, "object", name);
        field_set(row, "sql", sql);
        json_array_append_new(rows, row);
        free(name);
    }
}

void omissions_save(Conn *target, const Objects *objects)
{
    static json_t *said;
    json_t *ids = json_array();
    json_t *rows = json_array();

    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->touched || !o->settled)
            continue;
        json_array_append_new(ids, json_string(o->id));
        list_omissions(rows, o);
    }

    char *id_text = description_text(ids);
    char *row_text = description_text(rows);
    PGresult *news =
        query(target,
              "WITH old AS (DELETE FROM pgs.omission m WHERE job = $1 AND (id IN (SELECT"
              "   jsonb_array_elements_text($2)) OR (SELECT wanted IS NOT DISTINCT FROM applied"
              "   FROM pgs.object o WHERE o.id = m.id AND o.job = m.job)) RETURNING id, sql),"
              " new AS (INSERT INTO pgs.omission SELECT $1, * FROM jsonb_to_recordset($3)"
              "  AS (id text, family text, object text, sql text, reason text) RETURNING *)"
              "SELECT 'a change to ' || object, reason FROM new LEFT JOIN old USING (id, sql)"
              " WHERE old.id IS NULL",
              PARAMS(conn_job(target), id_text, row_text));

    for (int row = 0; row < PQntuples(news); row++)
        warn_once(target, &said, PQgetvalue(news, row, 0), PQgetvalue(news, row, 1));
    PQclear(news);
    free(row_text);
    free(id_text);
    json_decref(rows);
    json_decref(ids);
}

void omissions_add_step(Conn *target, const char *object, const char *sql, const char *reason)
{
    static json_t *said;

    warn_once(target, &said, object, reason);
    query_run(target,
              "INSERT INTO pgs.omission VALUES ($1, NULL, NULL, $2, btrim($3, E' \\n'), $4)",
              PARAMS(conn_job(target), object, sql, reason));
}

bool omissions_exist(Conn *target)
{
    return query_run(target, "SELECT FROM pgs.omission WHERE job = $1 LIMIT 1",
                     PARAMS(conn_job(target))) > 0;
}

bool omissions_have_steps(Conn *target)
{
    return query_run(target, "SELECT FROM pgs.omission WHERE job = $1 AND id IS NULL LIMIT 1",
                     PARAMS(conn_job(target))) > 0;
}

void omissions_pass_to_objects(Conn *target, bool whole)
{
    if (omissions_have_steps(target))
        query_run(target, pass_sql, PARAMS(conn_job(target), subject_pattern));
    if (whole)
        query_run(target,
                  "UPDATE pgs.object SET settled = false WHERE job = $1 AND applied IS NULL"
                  " AND id = family AND id !~ '^pg_(class|type|proc|namespace|extension)/'"
                  " AND wanted IS NOT NULL",
                  PARAMS(conn_job(target)));
}

PGresult *omissions_list_steps(Conn *target)
{
    char *sql = xsprintf(
        "DELETE FROM pgs.omission WHERE job = $1 AND id IS NULL AND object IN (SELECT format("
        " '%%s \"%%s%%s\"', kind, nspname || '.', name) FROM (%s) rare"
        " LEFT JOIN pg_namespace n ON n.oid = schema)",
        rare_sql);

    query_run(target, sql, PARAMS(conn_job(target)));
    free(sql);
    return query(
        target,
        "SELECT DISTINCT sql FROM pgs.omission WHERE job = $1 AND id IS NULL AND " MAY_SUCCEED,
        PARAMS(conn_job(target)));
}

void omissions_remove_step(Conn *target, const char *sql)
{
    query_run(target, "DELETE FROM pgs.omission WHERE job = $1 AND id IS NULL AND sql = $2",
              PARAMS(conn_job(target), sql));
}

void omissions_wake_holders(Conn *target)
{
    query_run(
        target,
        "UPDATE pgs.object SET settled = false WHERE (job = $1) IS TRUE AND applied IS NOT NULL"
        " AND family = ANY (ARRAY(SELECT family FROM pgs.omission WHERE job = $1"
        "  AND sql ~ '^DROP |^ALTER .* (DROP|RENAME|SET SCHEMA) '))"
        " AND wanted IS DISTINCT FROM applied",
        PARAMS(conn_job(target)));
}

char *omissions_wake(Conn *target, const char *after)
{
    return query_text(
        target,
        "WITH some_of AS (SELECT DISTINCT family FROM pgs.omission WHERE job = $1 AND family > $2"
        "  AND " MAY_SUCCEED " ORDER BY 1 LIMIT 200),"
        " woken AS (UPDATE pgs.object SET settled = false WHERE (job = $1) IS TRUE"
        "  AND family = ANY (ARRAY(TABLE some_of)) AND wanted IS DISTINCT FROM applied)"
        "SELECT max(family) FROM some_of",
        PARAMS(conn_job(target), after));
}
