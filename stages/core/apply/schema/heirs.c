#include "heirs.h"

#include <stdlib.h>

#include "edit.h"
#include "store/shards.h"

static bool has_heir(const Objects *objects, const Object *old)
{
    const bool is_table = old == old->root;
    const char *key = is_table ? "handle" : "name";

    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->applied && o->wanted && (is_table ? o == o->root : o->root == old->root) &&
            object_is(o, field_text(old->applied, "kind")) &&
            field_is(o->wanted, key, field_text(old->applied, key)))
            return true;
    }
    return false;
}

/* Changes that are still to come for the old one must not reach the new. */
void heirs_take_over(Editor *editor, const Objects *objects)
{
    if (!shard_text(editor->target) || editor->mode != DDL_MIRROR)
        return;
    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->touched || o->wanted || !o->applied || !(o == o->root || object_is(o, "COLUMN")) ||
            !object_is(o->root, "TABLE") || !has_heir(objects, o))
            continue;
        object_mark_stale(editor->target, o->root->id);
        if (o == o->root) {
            edit_empty_stale(editor->target, field_text(o->applied, "handle"), NULL);
        } else {
            char *sql = description_complete(o->applied, " DROP NOT NULL");

            PQclear(edit_try(editor->target, sql));
            free(sql);
        }
        json_decref(o->applied);
        o->applied = NULL;
    }
}
