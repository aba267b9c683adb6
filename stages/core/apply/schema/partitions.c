#include "partitions.h"

#include "pg/query.h"
#include "store/steps.h"
#include "store/tables.h"

static bool has_ancestor_in_job(const Applier *applier, const json_t *partition)
{
    const json_t *above = json_object_get(partition, "above");
    bool found = false;

    for (size_t i = 0; i < json_array_size(above); i++)
        found |= oidmap_get(&applier->copies,
                            id_oid(json_string_value(json_array_get(above, i)))) != NULL;
    return found;
}

void partitions_move_rows(const Applier *applier, const Objects *objects, DdlMode mode,
                          const json_t *cause)
{
    const bool following = mode == DDL_FOLLOW;

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        const Object *table = o->root;

        if (!o->touched || !object_is(o, "PARENT") || !table->wanted || !table->applied)
            continue;
        if ((following || (mode != DDL_STOP && cause)) && !o->applied &&
            has_ancestor_in_job(applier, table->wanted))
            object_mark_stale(applier->target, table->id);
        if (!o->wanted && (following || field_lists(cause, "copied", table->id)) &&
            has_ancestor_in_job(applier, table->applied)) {
            object_add_table(applier->target, table, LSN_NEVER);
            tables_mark_waiting(applier->target, number_text(id_oid(table->id)).text);
        }
    }
}

static bool root_is_copied(const json_t *partition, const json_t *cause)
{
    const json_t *above = json_object_get(partition, "above");
    bool copied = false;

    for (size_t i = 0; i < json_array_size(above); i++)
        copied |= field_lists(cause, "copied", json_string_value(json_array_get(above, i)));
    return copied;
}

/* A dropped partition's range may have passed to another, unless its parent has gone too. */
static bool leaves_room(const Applier *applier, const Objects *objects, const Object *tie)
{
    for (const Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->wanted && field_lists(tie->root->applied, "parents", o->id))
            return false;
    }
    return applier->reading.mode == DDL_MIRROR && json_object_get(tie->applied, "above");
}

void partitions_schedule(const Applier *applier, const Objects *objects, const json_t *cause,
                         bool makes_tables)
{
    bool any = false;

    for (Object *o = objects->items; o < objects->items + objects->count; o++) {
        if (!o->touched || !object_is(o, "PARENT") || (o->wanted && o->applied))
            continue;

        any = true;
        o->routed = has_ancestor_in_job(applier, object_description(o)) ||
                    (makes_tables && o->wanted && root_is_copied(o->wanted, cause));
        o->at_once = o->routed
                         ? root_is_copied(object_description(o), cause)
                         : !o->wanted && (o->root->wanted || leaves_room(applier, objects, o));
        o->root->joins_root |= o->routed && o->wanted;
        if (o->routed && o->at_once && !o->wanted && o->root->wanted &&
            !json_object_get(o->root->wanted, "above") &&
            !field_lists(cause, "copied", o->root->id))
            log_warning(
                "table %s is detached as its root is copied, and may lack rows on the target",
                field_text(o->root->wanted, "handle"));
    }

    /* An unfinished copy's indexes are for the partitions that there were then. */
    if (any && cause)
        steps_hasten(applier->target);
}

void partitions_absorb(const Applier *applier, const Object *table)
{
    tables_mark_current(applier->target, id_oid(table->id), applier->reading.position);
}

char *partitions_conforming_sql(Conn *target, const Object *tie, const char *parent)
{
    static const char sql[] =
        "SELECT 'ALTER TABLE ' || $2 || string_agg(clause, ',') FROM ("
        " SELECT concat(format(' ADD %I ', attname), format_type(atttypid, atttypmod),"
        "   ' COLLATE ' || nullif(attcollation, 0)::regcollation,"
        "   CASE WHEN attgenerated = '' THEN ' DEFAULT ' || pg_get_expr(adbin, adrelid) END,"
        "   CASE WHEN attnotnull THEN ' NOT NULL' END)"
        "  FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)"
        "  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped"
        "   AND attname NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($2))"
        " UNION ALL SELECT format(' ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid))"
        "  FROM pg_constraint WHERE conrelid = $1 AND contype = 'c'"
        "   AND conname NOT IN (SELECT conname FROM pg_constraint WHERE conrelid = to_regclass($2))"
        ") AS missing (clause)";

    return query_text(target, sql, PARAMS(parent, field_text(tie->root->applied, "handle")));
}
