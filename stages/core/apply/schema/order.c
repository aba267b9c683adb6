#include "order.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"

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

static void list_under(json_t *lists, const char *key, json_t *item)
{
    if (!json_object_get(lists, key))
        json_object_set_new(lists, key, json_array());
    json_array_append_new(json_object_get(lists, key), item);
}

Order order_begin(const Objects *objects)
{
    Order order = {.places = json_object(), .children = json_object(), .objects = objects->items};

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        const json_t *parents = json_object_get(o->wanted, "parents");

        for (size_t i = 0; i < json_array_size(parents); i++)
            list_under(order.children, json_string_value(json_array_get(parents, i)),
                       json_string(o->id));
        if (object_is(o, "COLUMN"))
            list_under(order.places, o->root->id, json_integer(o - objects->items));
        if (is_own_and_due(o))
            *APPEND(order.own, order.own_count) = o;
    }
    return order;
}

void order_end(Order *order)
{
    json_decref(order->places);
    json_decref(order->children);
    free((void *) order->own);
}

bool order_matters(const Order *order)
{
    return order->own_count > 0;
}

/* NULL past the table's last. */
static Object *column_of(const Order *order, const char *table, size_t index)
{
    const json_t *place = json_array_get(json_object_get(order->places, table), index);

    return place ? &order->objects[json_integer_value(place)] : NULL;
}

/* The column of the furthest ancestor that is due to bring this one along, or NULL. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the inheritance */
static const Object *find_origin(const Order *order, const Object *heir)
{
    const json_t *parents = json_object_get(heir->root->wanted, "parents");
    const Object *o = NULL;

    for (size_t i = 0; i < json_array_size(parents) && is_due(heir); i++) {
        for (size_t k = 0; (o = column_of(order, json_string_value(json_array_get(parents, i)), k));
             k++) {
            if (!is_due(o) || !field_is(o->wanted, "name", field_text(heir->wanted, "name")))
                continue;

            const Object *further = find_origin(order, o);
            return further ? further : o;
        }
    }
    return NULL;
}

bool order_holds_back(const Order *order, const Object *object)
{
    if (field_flag(object->wanted, "inherited") && find_origin(order, object))
        return true;
    for (size_t i = 0; i < order->own_count; i++) {
        const Object *own = order->own[i];
        const Object *heir = NULL;

        for (size_t k = 0; is_due(own) && (heir = column_of(order, own->root->id, k)); k++) {
            const Object *origin =
                field_flag(heir->wanted, "inherited") ? find_origin(order, heir) : NULL;

            if (origin && (number_of(heir) < number_of(own) ? object == own || object == own->root
                                                            : object == origin))
                return true;
        }
    }
    return false;
}

/* The child's column that the target knows by this one's name, or NULL. */
static Object *find_heir(const Order *order, const json_t *child, const Object *column)
{
    Object *heir = NULL;

    for (size_t k = 0; (heir = column_of(order, json_string_value(child), k)); k++) {
        if (heir->applied && field_is(heir->applied, "name", field_text(column->applied, "name")))
            break;
    }
    return heir;
}

static void drop_together(const Order *order, Object *column, const json_t *children)
{
    /* This is noted, since the child may be settled long before the drop. */
    for (size_t i = 0; i < json_array_size(children); i++) {
        const Object *heir = find_heir(order, json_array_get(children, i), column);

        if (heir && heir->wanted)
            json_object_set_new(column->applied, "stays_below", json_true());
    }
    for (size_t i = 0; i < json_array_size(children) && !field_flag(column->applied, "stays_below");
         i++) {
        const Object *heir = find_heir(order, json_array_get(children, i), column);

        if (heir && !json_object_get(heir->applied, "element"))
            json_object_del(heir->applied, "drop");
    }
}

void order_drop_together(const Order *order)
{
    const char *parent = NULL;
    json_t *children = NULL;
    Object *column = NULL;

    json_object_foreach(order->children, parent, children)
    {
        for (size_t k = 0; (column = column_of(order, parent, k)); k++) {
            if (!column->wanted && column->root->wanted)
                drop_together(order, column, children);
        }
    }
}

char *order_drop_sql(const Object *object)
{
    const json_t *table = object->root->applied;
    const bool alone = field_flag(object->applied, "stays_below") &&
                       !strstr(field_text(table, "tail"), " PARTITION BY ");
    Buf sql = {0};

    if (!object_is(object, "COLUMN") || !field_is(table, "kind", "TABLE") ||
        !*field_text(object->applied, "drop"))
        return xstrdup(field_text(object->applied, "drop"));
    buf_printf(&sql, "ALTER TABLE %s%s DROP COLUMN ", alone ? "ONLY " : "",
               field_text(table, "handle"));
    sql_put_name(&sql, field_text(object->applied, "name"));
    return buf_str(&sql);
}
