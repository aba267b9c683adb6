#include "partitions.h"

#include "pg/query.h"

/* The position of the copy of the root that its changes come through; NULL if there is none. */
static const Lsn *root_copy(const Applier *applier, const json_t *partition)
{
    const json_t *above = json_object_get(partition, "above");
    const Lsn *copy = NULL;

    for (size_t i = 0; i < json_array_size(above) && !copy; i++)
        copy = oidmap_get(&applier->copies, id_oid(json_string_value(json_array_get(above, i))));
    return copy;
}

void partitions_move_rows(const Applier *applier, const Objects *objects, DdlMode mode,
                          const json_t *cause)
{
    const bool following = mode == DDL_FOLLOW;

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        const Object *table = o->root;

        if (!o->touched || !object_is(o, "PARENT") || !table->wanted || !table->applied)
            continue;
        if ((following || (mode == DDL_ADD && cause)) && !o->applied &&
            root_copy(applier, table->wanted))
            object_mark_stale(applier->target, table->id);
        if (!o->wanted && (following || field_lists(cause, "copied", table->id)) &&
            root_copy(applier, table->applied)) {
            object_add_table(applier->target, table, LSN_NEVER);
            job_mark_stale(applier->target, number_text(id_oid(table->id)).text);
        }
    }
}

void partitions_schedule(Applier *applier, const Objects *objects)
{
    applier_read_copies(applier);
    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->touched || !object_is(o, "PARENT"))
            continue;

        const Lsn *copy = root_copy(applier, object_description(o));
        o->routed = copy && o->wanted;
        o->at_once = copy ? *copy == LSN_NEVER || *copy == LSN_NONE : !o->wanted;
    }
}

void partitions_absorb(const Applier *applier, const Object *table)
{
    query_run(applier->target,
              "UPDATE pgs.relation SET copied_at = $3 WHERE job = $1 AND source_oid = $2",
              PARAMS(setting_text(SET_JOB), number_text(id_oid(table->id)).text,
                     lsn_text(applier->look.position).text));
}
