#include "moves.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/mem.h"
#include "store/shards.h"

typedef struct {
    Editor *editor;
    const Objects *objects;
    json_t *wanted_names; /* a set, of those that are yet to be taken */
    json_t *by_id;        /* each object's index */
} Mover;

typedef bool (*Move)(const Mover *, Object *);

static bool has_moved(const Object *object)
{
    return !field_is(object->applied, "name", field_text(object->wanted, "name")) ||
           object_changes_schema(object);
}

/* Columns share names only within their table. Newly allocated. */
static char *name_key(const Object *object, const json_t *description)
{
    return xsprintf("%s/%s", object_is(object, "COLUMN") ? object->root->id : "",
                    field_text(description, "name"));
}

static bool is_in_the_way(const Mover *m, const Object *object)
{
    char *key = name_key(object, object->applied);
    const bool wanted =
        json_object_get(m->wanted_names, key) && !field_flag(object->applied, "inherited");

    free(key);
    return wanted;
}

/* It needs no quotes. Shards have no ids in common, and must all come to the same statement. */
static char *parking_name(const Mover *m, const Object *object)
{
    char *key =
        shard_text(m->editor->target)
            ? xsprintf("%s %s %s", field_text(object->root->applied, "handle"),
                       field_text(object->applied, "kind"), field_text(object->applied, "name"))
            : xstrdup(object->id);
    char *name = xsprintf("pgs_%016" PRIx64, XXH3_64bits(key, strlen(key)));

    free(key);
    return name;
}

static void put_name(Buf *sql, const Object *object, const char *name)
{
    (object_is(object, "LABEL") ? sql_put_literal : sql_put_name)(sql, name);
}

static bool run(const Mover *m, Object *object, Buf *sql)
{
    const bool done = edit_run(m->editor, object, EDIT_RENAME, buf_str(sql), false) != OUTCOME_OPEN;

    buf_free(sql);
    return done;
}

static bool park(const Mover *m, Object *object)
{
    const char *start = field_text(object->applied, "rename");
    Buf sql = {0};

    if (!object->applied || object->parked || !*start || object_is(object, "EXTENSION") ||
        !(object->wanted ? has_moved(object) : is_in_the_way(m, object)))
        return true;

    char *name = parking_name(m, object);
    buf_printf(&sql, "%s%s", *start == ' ' ? field_text(object->root->applied, "alter") : "",
               start);
    put_name(&sql, object, name);
    object->parked = run(m, object, &sql);
    if (object->parked)
        field_set(object->applied, "name", name);

    /* One that may not be renamed keeps its name, and is given up for the sake of the right one. */
    object->blocked = json_object_size(object->given_up) > 0;
    json_object_clear(object->given_up);
    free(name);
    return object->parked || object->blocked;
}

static const Object *find_schema(const Mover *m, const json_t *description)
{
    char *id = xsprintf("pg_namespace/%s", field_text(description, "schema_id"));
    const json_t *index = json_object_get(m->by_id, id);

    free(id);
    return index && !field_flag(description, "pinned")
               ? &m->objects->items[json_integer_value(index)]
               : NULL;
}

/* What follows the name: a function's arguments, say, or an operator class's method. */
static const char *arguments_of(const json_t *description)
{
    const char *at = field_text(description, "handle");
    bool quoted = false;

    for (; *at && (quoted || !strchr("( ", *at)); at++)
        quoted ^= *at == '"';
    return at;
}

/* What a root is called right now, if it is in the schema of that description. */
static char *handle_in(const Mover *m, const Object *root, const json_t *place)
{
    const Object *schema = find_schema(m, place);
    Buf handle = {0};

    if (json_object_get(place, "schema") && !object_is(root, "EXTENSION")) {
        sql_put_name(&handle, schema && schema->applied ? field_text(schema->applied, "name")
                                                        : field_text(place, "schema"));
        buf_puts(&handle, ".");
    }
    if (object_is(root, "OPERATOR"))
        buf_puts(&handle, field_text(root->applied, "name"));
    else
        sql_put_name(&handle, field_text(root->applied, "name"));
    buf_puts(&handle, arguments_of(object_description(root)));
    return buf_str(&handle);
}

static void put_root_move(Buf *sql, const Mover *m, const Object *root)
{
    const char *kind = field_text(root->wanted, "kind");
    char *here = handle_in(m, root, root->applied);
    char *there = handle_in(m, root, root->wanted);

    if (object_changes_schema(root)) {
        buf_printf(sql, "ALTER %s %s SET SCHEMA ", kind, here);
        sql_put_name(sql, field_text(root->wanted, "schema"));
        buf_puts(sql, "; ");
    }
    if (root->parked)
        buf_printf(sql, "ALTER %s %s RENAME TO ", kind, there);
    free(there);
    free(here);
}

/* Its root has the wanted name by now. */
static void put_part_move(Buf *sql, const Object *part)
{
    const json_t *root = part->root->wanted;
    const char *kind = field_text(part->wanted, "kind");
    const char *parked = field_text(part->applied, "name");
    const char *old = field_text(part->applied, "rename");

    if (object_is(part, "INDEX") || object_is(part, "IDENTITY")) {
        buf_puts(sql, object_is(part, "INDEX") ? "ALTER INDEX " : "ALTER SEQUENCE ");
        sql_put_name(sql, field_text(root, "schema"));
        buf_printf(sql, ".%s RENAME TO ", parked);
    } else if (object_is(part, "STATISTICS")) {
        buf_printf(sql, "%.*s.%s RENAME TO ", (int) strcspn(old, "."), old, parked);
    } else if (object_is(part, "LABEL")) {
        buf_printf(sql, "%s RENAME VALUE '%s' TO ", field_text(root, "alter"), parked);
    } else if (object_is(part, "COLUMN") || object_is(part, "CONSTRAINT")) {
        buf_printf(sql, "%s RENAME %s %s TO ", field_text(root, "alter"),
                   object_is(part->root, "TYPE") ? "ATTRIBUTE" : kind, parked);
    } else {
        buf_printf(sql, "ALTER %s %s ON %s RENAME TO ", kind, parked, field_text(root, "handle"));
    }
}

static bool place(const Mover *m, Object *object)
{
    static const char *const fields[] = {"name", "schema", "schema_id"};
    Buf sql = {0};

    /* Others may be about to move into it. */
    if (object_is(object, "SCHEMA") && object->wanted && !object->applied)
        edit_run(m->editor, object, EDIT_CREATE, field_text(object->wanted, "create"), false);
    if (!object->wanted || !object->applied || !has_moved(object) || object->blocked)
        return true;

    if (object == object->root)
        put_root_move(&sql, m, object);
    else
        put_part_move(&sql, object);
    if (object->parked)
        put_name(&sql, object, field_text(object->wanted, "name"));
    if (!run(m, object, &sql)) {
        json_object_clear(object->given_up);
        return !object->failure;
    }
    for (size_t i = 0; i < LENGTH(fields); i++)
        json_object_set(object->applied, fields[i], json_object_get(object->wanted, fields[i]));
    return true;
}

/* Parts go inward of their roots, and functions of the tables whose rows they take. */
static int depth_of(const Object *object)
{
    return object != object->root                      ? 3
           : *arguments_of(object_description(object)) ? 2
                                                       : !object_is(object, "SCHEMA");
}

/* A parent's column or constraint takes the children's along, so each gets a second try. */
static const Object *move_at(const Mover *m, Move move, int depth)
{
    const Object *failed = NULL;

    for (int turn = 0; turn < 2 && (turn == 0 || failed); turn++) {
        failed = NULL;
        for (Object *o = m->objects->items; o < m->objects->items + m->objects->count; o++) {
            if (o->touched && depth_of(o) == depth && !move(m, o) && !failed)
                failed = o;
        }
    }
    return failed;
}

/* A root that is yet to be dropped needs SQL with the name that it now has. */
static void readdress(const Mover *m, Object *root)
{
    const Object *schema = find_schema(m, root->applied);
    char *handle = handle_in(m, root, root->applied);
    char *drop = xsprintf("DROP %s %s", field_text(root->applied, "kind"), handle);

    if (schema && schema->applied)
        field_set(root->applied, "schema", field_text(schema->applied, "name"));
    field_set(root->applied, "handle", handle);
    field_set(root->applied, "drop", drop);
    free(drop);
    free(handle);
}

const Object *moves_make(Editor *editor, const Objects *objects)
{
    enum {
        DEEPEST = 3
    };
    const Mover m = {editor, objects, json_object(), json_object()};
    Object *const end = objects->items + objects->count;
    const Object *failed = NULL;

    for (Object *o = objects->items; o < end; o++) {
        json_object_set_new(m.by_id, o->id, json_integer(o - objects->items));
        if (o->touched && o->wanted && (!o->applied || has_moved(o))) {
            char *key = name_key(o, o->wanted);

            json_object_set_new_nocheck(m.wanted_names, key, json_true());
            free(key);
        }
    }
    for (int depth = DEEPEST; depth >= 0 && !failed; depth--)
        failed = move_at(&m, park, depth);
    for (int depth = 0; depth <= DEEPEST && !failed; depth++)
        failed = move_at(&m, place, depth);
    for (Object *o = objects->items; o < end && !failed; o++) {
        if (o->touched && !o->wanted && o->applied && o == o->root &&
            *field_text(o->applied, "name") && !object_is(o, "EXTENSION"))
            readdress(&m, o);
    }
    json_decref(m.by_id);
    json_decref(m.wanted_names);
    return failed;
}
