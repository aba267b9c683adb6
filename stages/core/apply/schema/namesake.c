#include "namesake.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/sql.h"

static bool is_namesake(const json_t *a, const json_t *b, const char *key)
{
    return field_is(a, "kind", field_text(b, "kind")) && field_is(a, key, field_text(b, key));
}

static PGresult *describe_candidates(Conn *target, const char *id, const char *name)
{
    char *catalog = xstrndup(id, strcspn(id, "/"));

    query_run(target,
              "SAVEPOINT namesake; SET LOCAL search_path = ''; SET LOCAL enable_seqscan = off;"
              "SET LOCAL plan_cache_mode = force_generic_plan",
              NO_PARAMS);

    PGresult *ids = query_often(target, namesakes_sql, PARAMS(catalog, name));
    PGresult *families = query_often(target, describe_sql, PARAMS(PQgetvalue(ids, 0, 0), "t", "f"));

    query_run(target, "ROLLBACK TO namesake; RELEASE namesake", NO_PARAMS);
    PQclear(ids);
    free(catalog);
    return families;
}

/* A new reference, or NULL. */
static json_t *describe(Conn *target, const Object *object)
{
    const json_t *root = object_description(object->root);
    PGresult *families = describe_candidates(target, object->root->id, field_text(root, "name"));
    json_t *found = NULL;

    for (int row = 0; row < PQntuples(families); row++) {
        json_t *family = PQgetisnull(families, row, 1)
                             ? NULL
                             : description_from_text(PQgetvalue(families, row, 1));

        for (size_t i = 0; i < json_array_size(family) && !found; i++) {
            if (is_namesake(json_array_get(family, 0), root, "handle") &&
                is_namesake(json_array_get(family, i), object_description(object), "name"))
                found = json_incref(json_array_get(family, i));
        }
        json_decref(family);
    }
    PQclear(families);
    return found;
}

/* Properties' names may hold OIDs, so they are known by their SQL. */
static bool has_statement(const json_t *description, const char *way, const char *sql)
{
    const char *name = NULL;
    json_t *property = NULL;
    bool found = false;

    json_object_foreach(json_object_get(description, KEY_PROPERTIES), name, property)
    {
        char *whole = description_complete(description, field_text(property, way));

        found |= strcmp(whole, sql) == 0;
        free(whole);
    }
    return found;
}

bool namesake_shows(Conn *target, const Object *object, Edit edit, const char *sql)
{
    if (edit != EDIT_CREATE && edit != EDIT_PROPERTY)
        return false;

    json_t *found = describe(target, object);
    const bool shows =
        found &&
        (edit != EDIT_PROPERTY || has_statement(found, "set", sql) ||
         has_statement(found, "change", sql) ||
         (has_statement(object->applied, "unset", sql) && !has_statement(found, "unset", sql)));

    json_decref(found);
    return shows;
}

void namesake_note_grants(Conn *target, Object *object)
{
    if (!query_is_true(target,
                       "SELECT EXISTS (SELECT FROM pg_default_acl"
                       " WHERE pg_get_userbyid(defaclrole) = current_user)",
                       NO_PARAMS))
        return;

    json_t *found = describe(target, object);
    const char *name = NULL;
    json_t *property = NULL;

    json_object_foreach(json_object_get(found, KEY_PROPERTIES), name, property)
    {
        char *key = xsprintf("target's %s", name);

        if (strncmp(name, "grant ", strlen("grant ")) == 0)
            json_object_set(json_object_get(object->applied, KEY_PROPERTIES), key, property);
        free(key);
    }
    json_decref(found);
}
