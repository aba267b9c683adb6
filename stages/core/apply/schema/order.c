#include "order.h"

#include <stdlib.h>

#include "base/mem.h"

static bool is_due(const Object *object)
{
    return object->wanted && !object->applied && object_is(object, "COLUMN");
}

static long number_of(const Object *column)
{
    return strtol(strrchr(column->id, '/') + 1, NULL, 10);
}

static bool is_inheritor(const Object *table)
{
    return json_object_get(table->wanted, "parents") && !json_object_get(table->wanted, "above");
}

static bool is_own_and_due(const Object *object)
{
    return is_due(object) && is_inheritor(object->root) && !field_flag(object->wanted, "inherited");
}

bool order_matters(const Objects *objects)
{
    bool any = false;

    for (size_t i = 0; i < objects->count; i++)
        any |= is_own_and_due(&objects->items[i]);
    return any;
}

/* The parent's column that is due to bring this one along, or NULL. */
static const Object *find_parents(const Objects *objects, const Object *heir)
{
    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (is_due(o) && field_lists(heir->root->wanted, "parents", o->root->id) &&
            field_is(o->wanted, "name", field_text(heir->wanted, "name")))
            return o;
    }
    return NULL;
}

/* The same, of the furthest ancestor. */
static const Object *find_origin(const Objects *objects, const Object *heir)
{
    const Object *origin = NULL;

    while ((heir = find_parents(objects, heir)))
        origin = heir;
    return origin;
}

bool order_holds_back(const Objects *objects, const Object *object)
{
    const Object *const end = objects->items + objects->count;

    if (is_due(object) && field_flag(object->wanted, "inherited") && find_origin(objects, object))
        return true;
    for (const Object *own = objects->items; own < end; own++) {
        if (!is_own_and_due(own))
            continue;
        for (const Object *heir = objects->items; heir < end; heir++) {
            const Object *origin =
                heir->root == own->root && is_due(heir) && field_flag(heir->wanted, "inherited")
                    ? find_origin(objects, heir)
                    : NULL;

            if (origin && (number_of(heir) < number_of(own) ? object == own || object == own->root
                                                            : object == origin))
                return true;
        }
    }
    return false;
}

static bool is_heir(const Object *heir, const Object *column)
{
    return field_is(heir->applied, "kind", "COLUMN") &&
           field_is(heir->applied, "name", field_text(column->applied, "name")) &&
           field_lists(heir->root->wanted, "parents", column->root->id);
}

void order_drop_together(const Objects *objects)
{
    static const char only[] = "ALTER TABLE ONLY ";
    Object *const end = objects->items + objects->count;

    for (Object *column = objects->items; column < end; column++) {
        if (column->wanted || !column->root->wanted || !object_is(column, "COLUMN"))
            continue;

        /* This is noted, since the child may be settled long before the drop. */
        for (const Object *o = objects->items; o < end; o++) {
            if (o->wanted && is_heir(o, column))
                json_object_set_new(column->applied, "stays_below", json_true());
        }
        if (field_flag(column->applied, "stays_below"))
            continue;
        for (Object *o = objects->items; o < end; o++) {
            if (is_heir(o, column) && !json_object_get(o->applied, "element"))
                field_set(o->applied, "drop", "");
        }

        const char *drop = field_text(column->applied, "drop");
        if (strncmp(drop, only, strlen(only)) != 0)
            continue;

        char *wider = xsprintf("ALTER TABLE %s", drop + strlen(only));
        field_set(column->applied, "drop", wider);
        free(wider);
    }
}
