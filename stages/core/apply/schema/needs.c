#include "needs.h"

#include "base/prefix.h"
#include "pg/query.h"

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

bool needs_is_revocation(const char *sql)
{
    return starts_with(sql, "REVOKE ") ||
           (starts_with(sql, "ALTER DEFAULT PRIVILEGES ") && strstr(sql, " REVOKE "));
}

bool needs_for_rights(const Object *object, Edit edit, const char *sql)
{
    if (needs_is_revocation(sql))
        return true;
    if (object_is(object, "POLICY"))
        return edit == EDIT_CREATE ? strstr(sql, " AS RESTRICTIVE FOR ") != NULL
                                   : edit != EDIT_RENAME && !starts_with(sql, "COMMENT ");
    return ends_with(sql, " ENABLE ROW LEVEL SECURITY") ||
           (ends_with(sql, " FORCE ROW LEVEL SECURITY") &&
            !ends_with(sql, " NO FORCE ROW LEVEL SECURITY"));
}

/* What a generated column's function calls in turn is not recorded. */
static bool may_compute_columns(Conn *target, const char *sql)
{
    return starts_with(sql, "CREATE OR REPLACE FUNCTION ") && strstr(sql, " IMMUTABLE") &&
           query_run(
               target,
               "SELECT FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)"
               " WHERE attgenerated <> '' AND adbin::text ~ 'funcid \\d{5}' LIMIT 1",
               NO_PARAMS) > 0;
}

bool needs_for_rows(Conn *target, const Object *object, Edit edit, const char *sql)
{
    if (edit == EDIT_PROPERTY)
        return may_compute_columns(target, sql);
    if (object_is(object, "COLUMN") || object_is(object, "PARENT"))
        return object_is(object->root, "TABLE") || object_is(object->root, "TYPE");
    return object_is(object, "TABLE") || object_is(object, "LABEL") ||
           (object_is(object, "SCHEMA") && edit == EDIT_RENAME);
}

/* NOLINTNEXTLINE(misc-no-recursion): no object is told of twice */
const char *needs_put_unmet(Buf *sql, const Objects *objects, const Object *object)
{
    const char *first = NULL;

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (o->told || json_object_size(o->given_up) == 0 ||
            !field_lists(object->root->wanted, "needs", o->id) || o->applied)
            continue;
        o->told = true;

        void *entry = json_object_iter(o->given_up);
        const char *deeper = needs_put_unmet(sql, objects, o);

        buf_printf(sql, "%s; ", json_object_iter_key(entry));
        first = first ? first : deeper ? deeper : json_string_value(json_object_iter_value(entry));
    }
    return first;
}

static bool have_one_name(const json_t *a, const json_t *b)
{
    return field_is(a, "kind", field_text(b, "kind")) &&
           field_is(a, "name", field_text(b, "name")) &&
           field_is(a, "schema", field_text(b, "schema")) &&
           strcmp(strchrnul(field_text(a, "handle"), '('),
                  strchrnul(field_text(b, "handle"), '(')) == 0;
}

bool needs_held_name(const Objects *objects, const Object *object)
{
    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (json_object_size(o->given_up) > 0 && have_one_name(o->applied, object->wanted) &&
            have_one_name(o->root->applied, object->root->wanted))
            return true;
    }
    return false;
}
