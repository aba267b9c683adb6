#include "applier.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "store/objects.h"
#include "store/shards.h"

/* A guarded stream's changes to a table that the job lacks will be in that table's copy. */
static void place_table(const Applier *applier, Table *table)
{
    const Lsn *position = oidmap_get(&applier->copies, table->relation->oid);
    const uint32_t *bound_to = oidmap_get(&applier->bindings, table->relation->oid);

    table->copied_at = position ? *position : applier->header.guarded ? LSN_NEVER : LSN_NONE;
    table->bound_to = bound_to ? *bound_to : 0;
}

void applier_read_copies(Applier *applier)
{
    oidmap_clear(&applier->copies, free);
    applier->copies = tables_read_positions(applier->target, applier->beside);
    applier->has_unfinished_tables = false;
    for (size_t i = 0; i < applier->copies.count; i++)
        applier->has_unfinished_tables |=
            *(const Lsn *) applier->copies.entries[i].value == LSN_NEVER;
    applier->tables_moved |= applier->has_unfinished_tables;

    /* Until it is caught up, a change may bear a name that has since passed to another table. */
    oidmap_clear(&applier->bindings, free);
    if (applier->reading.mode != DDL_FOLLOW && applier->header.content == CONTENT_CHANGES &&
        applier->job.bookmark.position < applier->reading.position)
        applier->bindings = objects_read_bindings(applier->target);
    json_decref(applier->renames);
    applier->renames = applier->bindings.count > 0 && applier->reading.mode == DDL_MIRROR
                           ? objects_read_renames(applier->target)
                           : NULL;
    for (size_t i = 0; i < applier->tables.count; i++)
        place_table(applier, applier->tables.entries[i].value);
}

void applier_load_reading(Applier *applier)
{
    applier->reading = readings_load_summary(applier->target);
}

static void take_name(char **name, const json_t *present)
{
    if (!json_is_string(present))
        return;
    free(*name);
    *name = xstrdup(json_string_value(present));
}

/* The target has been given the new names already. */
static Relation *renamed(Relation *relation, const json_t *renames)
{
    const json_t *table = json_object_get(renames, number_text(relation->oid).text);

    take_name(&relation->schema, json_object_get(table, "schema"));
    take_name(&relation->name, json_object_get(table, "name"));
    for (size_t i = 0; i < relation->column_count && table; i++)
        take_name(&relation->columns[i].name,
                  json_object_get(json_object_get(table, "columns"), relation->columns[i].name));
    return relation;
}

/* From here on, the shard's column is one like any other. */
static void mark_rows(const Conn *target, Table *table)
{
    const Shard shard = shard_of(target);

    if (table->relation->column_count == MAX_COLUMNS || !shard_widen(target, table->relation))
        die_hint(PGS_EXIT_CONFLICT, HINT_SHARD_NAME,
                 "cannot add column \"%s\" to table \"%s\": "
                 "it has one on the source",
                 shard.column, table->label);
    table->shard = xstrdup(shard.value);
}

Table *applier_add_table(Applier *applier, const Frame *relation, Lsn commit_lsn)
{
    Table *table =
        table_new(renamed(relation_parse(relation),
                          commit_lsn < applier->reading.position ? applier->renames : NULL));

    if (shard_text(applier->target))
        mark_rows(applier->target, table);
    place_table(applier, table);
    return oidmap_put(&applier->tables, table->relation->oid, table);
}

static bool has_its_tables(const Applier *applier)
{
    OidMap stored = tables_read_positions(applier->target, applier->beside);
    size_t count = 0;

    for (size_t i = 0; i < stored.count; i++)
        count += *(const Lsn *) stored.entries[i].value == applier->job.bookmark.position;
    oidmap_clear(&stored, free);
    return count == applier->beside_count;
}

void applier_check_job(Applier *applier)
{
    Job stored = job_read(applier->target);

    if (!stored.exists || stored.generation != applier->job.generation)
        die(PGS_EXIT_TRANSIENT, "job \"%s\" was changed by another command",
            setting_text(applier->settings, SET_JOB));
    if (applier->beside == LSN_NONE && stored.bookmark.position != applier->job.bookmark.position)
        die(PGS_EXIT_TRANSIENT, "another session has moved job \"%s\" from %s to %s",
            setting_text(applier->settings, SET_JOB), lsn_text(applier->job.bookmark.position).text,
            lsn_text(stored.bookmark.position).text);
    if (applier->beside == LSN_NONE)
        applier->job.hold = stored.hold;
    else if (!has_its_tables(applier))
        die(PGS_EXIT_TRANSIENT, "the copy has been taken over or called off");
    job_free(&stored);
}

bool applier_is_notified(Applier *applier)
{
    PGconn *pg = applier->target->pg;
    bool notified = false;

    if (!PQconsumeInput(pg))
        error_die(applier->target, NULL, "keep the session");

    for (PGnotify *notice = NULL; (notice = PQnotifies(pg)); PQfreemem(notice)) {
        if (applier->header.content == CONTENT_CHANGES &&
            strcmp(notice->extra, setting_text(applier->settings, SET_JOB)) == 0)
            notified = true;
    }
    applier->tables_moved |= notified;
    return notified;
}

void applier_close(Applier *applier)
{
    oidmap_clear(&applier->tables, table_free);
    oidmap_clear(&applier->copies, free);
    oidmap_clear(&applier->bindings, free);
    json_decref(applier->renames);
    buf_free(&applier->asked);
    job_free(&applier->job);
    header_free(&applier->header);
    conn_close(applier->target);
}
