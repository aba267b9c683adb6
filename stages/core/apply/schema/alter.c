#include "alter.h"

#include <stdlib.h>

#include "base/mem.h"
#include "heirs.h"
#include "moves.h"
#include "namesake.h"
#include "needs.h"
#include "order.h"
#include "pg/error.h"
#include "pg/query.h"
#include "property.h"
#include "refusal.h"
#include "shared.h"
#include "successor.h"

typedef struct {
    Editor *editor;
    const Objects *objects;
    Order order;
} Alterer;

/* Does what it can for one object. False if something is left. */
typedef bool (*Pass)(const Alterer *, Object *);

static bool is_given_up(const Object *object)
{
    return json_object_size(object->given_up) > 0 && !object->waits;
}

/* A family goes with its root, but for what ties it to another that may be going too. */
static bool drop(const Alterer *a, Object *object)
{
    const bool with_root = object != object->root && !object->root->wanted;
    const bool stays = a->editor->mode == DDL_ADD && object_is(object, "COLUMN") && !with_root;

    const bool by_itself = !with_root || field_flag(object->applied, "refers") ||
                           (object->at_once && a->editor->mode == DDL_MIRROR);

    if (stays)
        return property_unset(a->editor, object, "not null");

    /* No row needs a default, which would keep its function or sequence from going. */
    if (a->editor->mode == DDL_MIRROR && object_is(object, "COLUMN") && object->root->applied)
        property_unset(a->editor, object, "default");

    /* Until they are dropped, a table has its parts, and a column must do without values. */
    if (a->editor->mode == DDL_MIRROR && !by_itself && object->root->applied) {
        object->waits = !is_given_up(object->root);
        return false;
    }
    if (a->editor->mode == DDL_MIRROR && !with_root && !a->editor->caught_up &&
        !property_unset(a->editor, object, "not null"))
        return false;

    char *sql = a->editor->mode == DDL_MIRROR ? order_drop_sql(object)
                                              : xstrdup(field_text(object->applied, "drop"));
    const bool gone =
        !by_itself || edit_run(a->editor, object, EDIT_DROP, sql, false) != OUTCOME_OPEN;

    free(sql);
    if (!gone) {
        if (is_given_up(object))
            property_unset(a->editor, object, "not null");
        return false;
    }
    json_object_clear(object->given_up);
    json_decref(object->applied);
    object->applied = NULL;
    return true;
}

static bool take_away(const Alterer *a, Object *object)
{
    if (!object->wanted)
        return !object->applied || drop(a, object);

    /* A column that gets another type is as good as new, and has all its properties followed. */
    if (object->applied &&
        !field_is(object->applied, "type_id", field_text(object->wanted, "type_id")))
        json_object_set_new(object->applied, "fresh", json_true());
    return properties_take_away(a->editor, object);
}

/* The wanted description, but for what has yet to be done. */
static void take_names(Object *object, const json_t *properties)
{
    static const char *const kept[] = {"type_id", "fresh", "needs"};
    json_t *applied = json_copy(object->wanted);

    for (size_t i = 0; i < LENGTH(kept) && object->applied; i++) {
        json_object_del(applied, kept[i]);
        json_object_set(applied, kept[i], json_object_get(object->applied, kept[i]));
    }
    json_object_set_new(applied, KEY_PROPERTIES,
                        properties ? json_deep_copy(properties) : json_object());
    json_decref(object->applied);
    object->applied = applied;
}

static char *rename_sql(const Object *object)
{
    const json_t *old = object->applied;
    const char *name = field_text(object->wanted, "name");
    const bool renamed = !field_is(old, "name", name) && json_object_get(old, "rename");
    Buf sql = {0};

    if (renamed) {
        char *start = description_complete(object->root->applied, field_text(old, "rename"));
        buf_puts(&sql, start);
        (object_is(object, "LABEL") ? sql_put_literal : sql_put_name)(&sql, name);
        free(start);
    }
    if (object_changes_schema(object)) {
        char *handle = renamed ? sql_table_name(field_text(old, "schema"), name)
                               : xstrdup(field_text(old, "handle"));
        buf_printf(&sql, "%sALTER %s %s SET SCHEMA ", renamed ? "; " : "", field_text(old, "kind"),
                   handle);
        sql_put_name(&sql, field_text(object->wanted, "schema"));
        free(handle);
    }
    return buf_str(&sql);
}

static bool rename_object(const Alterer *a, Object *object)
{
    if (!object->wanted || !object->applied)
        return true;

    char *sql = rename_sql(object);
    const bool done = !*sql || edit_run(a->editor, object, EDIT_RENAME, sql, false) != OUTCOME_OPEN;
    if (done)
        take_names(object, properties_of(object->applied));
    free(sql);
    return done;
}

static void note_creation(Object *object, bool made)
{
    json_t *properties = json_object();
    const char *name = NULL;
    json_t *property = NULL;

    json_object_foreach(properties_of(object->wanted), name, property)
    {
        if (field_flag(property, "made") &&
            (made || !field_flag(object->wanted, "doubted") || object_is(object, "COLUMN")))
            json_object_set(properties, name, property);
    }
    take_names(object, properties);
    if (made)
        json_object_set_new(object->applied, "fresh", json_true());
    object->created = made;
    json_decref(properties);
}

static int by_order(const void *left, const void *right)
{
    const double a = strtod(field_text((*(Object *const *) left)->wanted, "order"), NULL);
    const double b = strtod(field_text((*(Object *const *) right)->wanted, "order"), NULL);

    return a != b ? (a < b ? -1 : 1) : *(Object *const *) left < *(Object *const *) right ? -1 : 1;
}

static const char *not_null_sql(const Object *column)
{
    return field_text(json_object_get(properties_of(column->wanted), "not null"), "set");
}

/* A table or a type is created with its columns or labels. */
static bool create_root(const Alterer *a, Object *root)
{
    Object **elements = NULL;
    size_t count = 0;
    Buf sql = {0};

    for (Object *o = a->objects->items; o < a->objects->items + a->objects->count; o++) {
        if (o->root == root && json_object_get(o->wanted, "element") &&
            !(a->editor->keeps_order && order_holds_back(&a->order, o)))
            *APPEND(elements, count) = o;
    }
    if (count > 0)
        qsort((void *) elements, count, sizeof(Object *), by_order);

    buf_puts(&sql, field_text(root->wanted, "create"));
    if (json_object_get(root->wanted, "tail")) {
        buf_puts(&sql, " (");
        for (size_t i = 0; i < count; i++)
            buf_printf(&sql, "%s%s", i > 0 ? ", " : "", field_text(elements[i]->wanted, "element"));
        buf_printf(&sql, ")%s", field_text(root->wanted, "tail"));
    }

    /* The user is to run it, and once the table is there it counts as complete. */
    for (const Object *o = root; o < a->objects->items + a->objects->count; o++) {
        if (a->editor->mode != DDL_STOP || o->root != root)
            continue;
        if (field_is(o->wanted, "kind", "PARENT"))
            buf_printf(&sql, "; %s", field_text(o->wanted, "create"));
        if (json_object_get(root->wanted, "above") && *not_null_sql(o))
            buf_printf(&sql, "; %s", not_null_sql(o));
    }

    const Outcome outcome = edit_run(a->editor, root, EDIT_CREATE, buf_str(&sql), false);
    if (outcome != OUTCOME_OPEN)
        note_creation(root, outcome == OUTCOME_DONE);
    if (outcome == OUTCOME_DONE && a->editor->mode != DDL_ADD)
        namesake_note_grants(a->editor->target, root);
    for (size_t i = 0; i < count && outcome == OUTCOME_DONE; i++)
        note_creation(elements[i], true);
    buf_free(&sql);
    free((void *) elements);
    return outcome != OUTCOME_OPEN;
}

/* The rows that are there take the value that they have on the source, by way of a default. */
static bool add_column(const Alterer *a, Object *column)
{
    const json_t *missing = json_object_get(column->wanted, "missing");
    Buf sql = {0};

    buf_printf(&sql, "%s DEFAULT ", field_text(column->wanted, "create"));
    if (missing)
        sql_put_literal(&sql, json_string_value(missing));
    else
        buf_puts(&sql, "NULL");

    const Outcome outcome = edit_run(a->editor, column, EDIT_CREATE, buf_str(&sql), false);

    /* The user or a parent table has made it, perhaps with another value. */
    if (outcome == OUTCOME_MOOT && !column->root->created &&
        query_run(a->editor->target,
                  "SELECT FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND relkind = 'r'"
                  " WHERE attrelid = to_regclass($1) AND attname = $2"
                  " AND array_to_string(attmissingval, '') IS DISTINCT FROM $3",
                  PARAMS(field_text(column->root->applied, "handle"),
                         field_text(column->wanted, "name"), json_string_value(missing))) > 0)
        object_mark_stale(a->editor->target, column->root->id);
    if (outcome != OUTCOME_OPEN) {
        note_creation(column, outcome == OUTCOME_DONE);
        json_object_set_new(column->applied, "fresh", json_true());
        property_note_wrong_default(column);
    }
    if (outcome == OUTCOME_MOOT && !column->root->created)
        shared_check_column(a->editor, column);
    buf_free(&sql);
    return outcome != OUTCOME_OPEN;
}

static bool create(const Alterer *a, Object *object)
{
    const Object *root = object->root;
    const bool new_partition = root->created && json_object_get(root->wanted, "above");

    if (a->editor->has_given_up && needs_held_name(a->objects, object)) {
        field_set(object->given_up, field_text(object->wanted, "create"),
                  "its name has yet to be given up by another");
        return false;
    }
    if (a->editor->keeps_order && order_holds_back(&a->order, object))
        return false;
    if (object == root)
        return create_root(a, object);
    if (object_is(object, "COLUMN") && object_is(root, "TABLE") &&
        !json_object_get(properties_of(object->wanted), "expression"))
        return add_column(a, object);

    /* Made on the child, an inherited constraint would count as its own. */
    const bool comes_by_itself = object_is(object, "CONSTRAINT") &&
                                 field_flag(object->wanted, "inherited") && !new_partition;
    const bool checks_validity = comes_by_itself && a->editor->mode >= DDL_FOLLOW;

    object->waits = checks_validity && !a->editor->caught_up;
    if (object->waits)
        return false;

    const Outcome outcome =
        edit_run(a->editor, object, EDIT_CREATE,
                 comes_by_itself ? "" : field_text(object->wanted, "create"), false);
    if (outcome != OUTCOME_OPEN)
        note_creation(object, outcome == OUTCOME_DONE);
    if (outcome == OUTCOME_DONE && object_is(object, "IDENTITY") && a->editor->mode != DDL_ADD)
        namesake_note_grants(a->editor->target, object);
    if (checks_validity)
        json_object_del(properties_of(object->applied), "valid"); /* the parent's need not be */
    return outcome != OUTCOME_OPEN;
}

/* The old default may have no cast to the new type. */
static bool retype(const Alterer *a, Object *column)
{
    const char *wanted = field_text(column->wanted, "type_id");
    const bool has_default = json_object_get(properties_of(column->applied), "default") != NULL;

    if (field_is(column->applied, "type_id", wanted))
        return true;

    char *sql = has_default && a->editor->mode != DDL_STOP
                    ? xsprintf("%s DROP DEFAULT; %s", field_text(column->applied, "alter"),
                               field_text(column->wanted, "retype"))
                    : xstrdup(field_text(column->wanted, "retype"));
    const bool done = edit_run(a->editor, column, EDIT_RETYPE, sql, false) != OUTCOME_OPEN;
    if (done) {
        field_set(column->applied, "type_id", wanted);
        json_object_del(properties_of(column->applied), "storage");
        json_object_del(properties_of(column->applied), "compression");
        if (has_default)
            property_note_wrong_default(column);
    }
    free(sql);
    return done;
}

static bool build(const Alterer *a, Object *object)
{
    const Object *root = object->root;

    if (!object->wanted)
        return !object->applied || take_away(a, object);

    /* The statements have the new names, which the target must have first. */
    if (object != root && (!root->applied || root->blocked)) {
        object->waits = !is_given_up(root);
        return false;
    }
    if (object->blocked || (!object->applied && !create(a, object)) || !retype(a, object))
        return false;

    const bool cleared = take_away(a, object);
    return properties_give(a->editor, object) && cleared;
}

/* Returns an object that has failed for good, or NULL. */
static const Object *run_pass(const Alterer *a, Pass pass)
{
    Object *const first = a->objects->items;
    Object *const end = first + a->objects->count;
    bool open = false;

    do {
        a->editor->progress = open = false;
        for (Object *o = first; o < end; o++) {
            PQclear(o->failure);
            o->failure = NULL;
            o->waits = false;
            o->open = o->touched && !pass(a, o);
            open |= o->open;
        }
    } while (open && a->editor->progress);

    for (const Object *o = first; o < end; o++) {
        if (o->failure && !o->waits)
            return o;
    }
    return NULL;
}

/* A table whose schema is yet to be renamed by the user is not where its description says. */
static void block_misplaced(const Objects *objects)
{
    Object *const end = objects->items + objects->count;
    bool schema_waits = false;

    for (const Object *o = objects->items; o < end; o++)
        schema_waits |= o->touched && o->open && object_is(o, "SCHEMA") && !is_given_up(o);
    for (Object *o = objects->items; o < end; o++) {
        o->open |= schema_waits;
        o->blocked = o->open;
    }
}

/* The source need have no such schema. If one cannot be made, its table will fail for that. */
static void make_pinned_schemas(Conn *target, const Objects *objects)
{
    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->touched || !field_flag(o->wanted, "pinned"))
            continue;

        Buf sql = {0};
        buf_puts(&sql, "CREATE SCHEMA IF NOT EXISTS ");
        sql_put_name(&sql, field_text(o->wanted, "schema"));
        PQclear(edit_try(target, buf_str(&sql)));
        buf_free(&sql);
    }
}

bool alter_objects(Editor *editor, const Objects *objects, Problem *problem)
{
    heirs_take_over(editor, objects);

    Alterer a = {editor, objects, order_begin(objects)};

    if (editor->mode != DDL_STOP)
        make_pinned_schemas(editor->target, objects);

    if (editor->mode == DDL_MIRROR) {
        order_drop_together(&a.order);
        successors_keep_indexes(objects, false);
        successors_outdate_references(objects);
    }

    const Object *failed = run_pass(&a, take_away);

    /* What is still in use may not be once the rest has changed, and is tried again with that. */
    if (editor->mode == DDL_MIRROR) {
        successors_keep_indexes(objects, true);
        failed = moves_make(editor, objects);
    }
    if (!failed)
        failed = run_pass(&a, rename_object);
    block_misplaced(objects);
    editor->keeps_order =
        (editor->mode == DDL_MIRROR && order_matters(&a.order)) || properties_bind(objects);
    if (!failed && editor->keeps_order)
        run_pass(&a, build);
    editor->keeps_order = false;
    if (!failed)
        failed = run_pass(&a, build);
    order_end(&a.order);
    shared_finish(editor);
    if (failed) {
        refusal_explain(objects, failed, problem);
        return false;
    }

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        o->settled = !o->open || (!o->waits && (is_given_up(o) || is_given_up(o->root)));
        if (o->touched && !o->open && o->wanted) {
            json_decref(o->applied);
            o->applied = json_incref(o->wanted);
        }
    }
    return true;
}
