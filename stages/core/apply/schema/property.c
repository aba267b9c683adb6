#include "property.h"

#include <stdlib.h>

#include "base/mem.h"
#include "shared.h"

void property_note_wrong_default(Object *column)
{
    json_object_set_new(properties_of(column->applied), "default",
                        json_pack("{ss}", "unset", " DROP DEFAULT"));
}

/* Why it is for the user to set or unset; "" if it is not. */
static const char *reason_to_leave(const Editor *editor, const json_t *property, bool unsets)
{
    if (!unsets && field_flag(property, "of_owner") &&
        !query_is_true(editor->target, "SELECT current_setting('is_superuser')::bool", NO_PARAMS))
        return "the job's role acts with the owner's rights, and may need this one";
    return field_text(property, "by_hand");
}

/* `way` is "set", "change" or "unset". */
static bool run(Editor *editor, Object *object, const char *name, const json_t *property,
                const char *way)
{
    const bool unsets = strcmp(way, "unset") == 0;
    const Edit edit = strcmp(name, "expression") == 0           ? EDIT_EXPRESSION
                      : strcmp(name, "contents") == 0           ? EDIT_REFRESH
                      : strcmp(name, "not null") == 0 && unsets ? EDIT_RELAX
                                                                : EDIT_PROPERTY;
    const bool leaves_more = !mode_drops(editor->mode); /* such as a key, or a parent's index */
    const bool optional = field_flag(property, "optional") ||
                          (leaves_more && (edit == EDIT_RELAX || strcmp(name, "partition") == 0));
    const bool is_moot = field_flag(property, "named") && !leaves_more;
    const char *reason = reason_to_leave(editor, property, unsets);

    /* Even one that is left to another shard counts as applied only at its time. */
    const char *statement =
        is_moot ? ""
        : editor->mode != DDL_STOP && shared_leaves_property(editor, object, name, unsets)
            ? "SELECT"
            : field_text(property, way);
    char *sql = description_complete(object->applied, statement);
    const Outcome outcome = *reason ? edit_leave(editor, object, edit, sql, reason)
                                    : edit_run(editor, object, edit, sql, optional);

    /* Earlier changes lack the values that the column no longer computes. */
    if (edit == EDIT_EXPRESSION && unsets && editor->mode != DDL_FOLLOW && outcome != OUTCOME_OPEN)
        object_mark_stale(editor->target, object->root->id);
    free(sql);
    return outcome != OUTCOME_OPEN;
}

bool property_unset(Editor *editor, Object *object, const char *name)
{
    json_t *properties = properties_of(object->applied);
    const json_t *property = json_object_get(properties, name);
    const bool done = !property || run(editor, object, name, property, "unset");

    if (done)
        json_object_del(properties, name);
    return done;
}

bool properties_take_away(Editor *editor, Object *object)
{
    const char *name = NULL;
    json_t *property = NULL;
    void *next = NULL;
    bool done = true;

    json_object_foreach_safe(properties_of(object->applied), next, name, property)
    {
        const json_t *wanted = json_object_get(properties_of(object->wanted), name);

        if (!wanted || (field_flag(wanted, "binds") && !json_equal(wanted, property)))
            done &= property_unset(editor, object, name);
    }
    return done;
}

static bool is_same(const json_t *a, const json_t *b)
{
    const char *key = json_object_get(b, "is") ? "is" : "set";
    return a && json_equal(json_object_get(a, key), json_object_get(b, key));
}

bool properties_give(Editor *editor, Object *object)
{
    const char *name = NULL;
    json_t *property = NULL;
    bool done = true;

    json_object_foreach(properties_of(object->wanted), name, property)
    {
        const json_t *had = json_object_get(properties_of(object->applied), name);
        const bool held_back = editor->keeps_order && field_flag(property, "binds");
        const char *way = had && json_object_get(property, "change") ? "change" : "set";

        if (is_same(had, property) || (!held_back && run(editor, object, name, property, way)))
            json_object_set(properties_of(object->applied), name, property);
        else
            done = false;
    }
    return done;
}

bool properties_bind(const Objects *objects)
{
    bool any = false;

    for (const Object *o = objects->items; o < objects->items + objects->count; o++)
        any |= o->touched && field_flag(json_object_get(properties_of(o->wanted), "type"), "binds");
    return any;
}
