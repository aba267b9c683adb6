#include "successor.h"

#include "property.h"

static bool has_lost_a_need(const Object *root)
{
    const json_t *needs = json_object_get(root->applied, "needs");
    bool lost = false;

    for (size_t i = 0; i < json_array_size(needs) && root->wanted; i++)
        lost |= !field_lists(root->wanted, "needs", json_string_value(json_array_get(needs, i)));
    return lost;
}

void successors_outdate_references(const Objects *objects)
{
    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        const char *name = NULL;
        json_t *wanted = NULL;

        if (!o->applied || !has_lost_a_need(o->root))
            continue;
        json_object_foreach(properties_of(o->wanted), name, wanted)
        {
            if (field_flag(wanted, "names"))
                o->touched |=
                    json_object_del(json_object_get(properties_of(o->applied), name), "set") == 0;
        }
    }
}

/* Otherwise the same words may mean other columns or functions. */
static bool keeps_its_terms(const Objects *objects, const Object *table)
{
    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (o->root == table && o->touched && o->applied && object_is(o, "COLUMN") &&
            !field_is(o->wanted, "name", field_text(o->applied, "name")))
            return false;
    }
    return table->wanted && !has_lost_a_need(table);
}

static bool is_successor(const Object *index, const Object *old, bool was_held)
{
    const char *create = field_text(old->applied, "create");

    return index->root == old->root && !index->applied &&
           field_is(index->wanted, "create", create) &&
           (was_held ||
            (strncmp(create, "CREATE UNIQUE ", strlen("CREATE UNIQUE ")) != 0 &&
             !json_object_get(json_object_get(old->applied, KEY_PROPERTIES), "partition")));
}

void successors_keep_indexes(const Objects *objects, bool drops_were_tried)
{
    Object *const end = objects->items + objects->count;

    for (Object *old = objects->items; old < end; old++) {
        if (old->wanted || !old->applied || !object_is(old, "INDEX") ||
            !keeps_its_terms(objects, old->root))
            continue;
        for (Object *index = objects->items; index < end && old->applied; index++) {
            if (!is_successor(index, old, drops_were_tried))
                continue;
            index->applied = old->applied;
            old->applied = NULL;
            json_object_clear(old->given_up);
        }
    }
}
