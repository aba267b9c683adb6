#include "describe.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/reading.h"
#include "pg/query.h"
#include "schema/describing.h"
#include "schema/sql.h"
#include "source/fingerprints.h"
#include "source/trigger.h"
#include "source/versions.h"

typedef struct {
    Writer *out;
    Conn *source;
    const char *sql;
    bool deep;
    bool sparing;   /* the mode is only after tables, columns and labels */
    bool tentative; /* the trigger's descriptions are better: these may have names from later on */
    json_t *seen;   /* by id: whether it has been described */
    json_t *queue;  /* the same ids, in order */
    size_t taken;   /* of those */
} Describer;

static void enqueue(Describer *d, const char *id)
{
    if (!id || json_object_get(d->seen, id))
        return;
    json_object_set_new(d->seen, id, json_false());
    json_array_append_new(d->queue, json_string(id));
}

static void enqueue_table(Describer *d, uint32_t oid)
{
    json_t *id = table_id(oid);

    enqueue(d, json_string_value(id));
    json_decref(id);
}

static void enqueue_all(Describer *d, const json_t *ids)
{
    for (size_t i = 0; i < json_array_size(ids); i++)
        enqueue(d, json_string_value(json_array_get(ids, i)));
}

/* `sql` yields the catalog's OID and the object's. */
static void enqueue_query(Describer *d, const char *sql)
{
    char *ids = xsprintf("SELECT concat(class::regclass, '/', id) FROM (%s) AS o (class, id)"
                         " WHERE id >= 16384 OR id = 2200 OR class = 'pg_database'::regclass",
                         sql);
    PGresult *result = query(d->source, ids, NO_PARAMS);

    for (int row = 0; row < PQntuples(result); row++)
        enqueue(d, PQgetvalue(result, row, 0));
    PQclear(result);
    free(ids);
}

/* A table that a foreign key refers to is none of the job's business, unless it is published. */
static void enqueue_needs(Describer *d, const json_t *root)
{
    const json_t *needs = json_object_get(root, "needs");

    for (size_t i = 0; i < json_array_size(needs); i++) {
        const char *id = json_string_value(json_array_get(needs, i));

        if (!id_is_relation(id) || (d->sparing && !field_lists(root, "parts_need", id)))
            enqueue(d, id);
    }
    enqueue_all(d, json_object_get(root, "parents"));
}

/* The next ids of the queue, up to place `end`. Without `again`, none that has come along already.
 */
static json_t *take_some(Describer *d, size_t end, bool again)
{
    json_t *ids = json_array();

    while (d->taken < end && json_array_size(ids) < FAMILIES_A_FRAME) {
        json_t *id = json_array_get(d->queue, d->taken++);

        if (again || !field_flag(d->seen, json_string_value(id)))
            json_array_append(ids, id);
    }
    return ids;
}

static void describe_some(Describer *d, size_t end, bool with_users)
{
    json_t *asked = take_some(d, end, with_users);

    if (json_array_size(asked) == 0) {
        json_decref(asked);
        return;
    }

    char *ids = ids_as_array(asked, 0, json_array_size(asked));
    json_t *frame = json_pack("{so s[] sb sb}", "ids", asked, "families", "tentative", d->tentative,
                              "sparing", d->sparing);
    PGresult *result = describing_query(d->source, d->sql,
                                        PARAMS(ids, d->deep ? "t" : "f", with_users ? "t" : "f"));

    for (int row = 0; row < PQntuples(result); row++) {
        if (PQgetisnull(result, row, 1))
            continue;

        json_t *family = description_from_text(PQgetvalue(result, row, 1));
        json_object_set_new(d->seen, PQgetvalue(result, row, 0), json_true());
        enqueue_needs(d, json_array_get(family, 0));
        json_array_append_new(json_object_get(frame, "families"), family);

        /* One that has only come along, as a partition does, may have lost parts too. */
        if (!field_lists(frame, "ids", PQgetvalue(result, row, 0)))
            json_array_append_new(json_object_get(frame, "ids"),
                                  json_string(PQgetvalue(result, row, 0)));
    }
    description_put(writer_buf(d->out), FRAME_READING, frame);
    PQclear(result);
    free(ids);
    json_decref(frame);
}

/* A table brings its partitions along, so they would be described twice if they came first. */
static void enqueue_listed(Describer *d, const WorkList *list)
{
    char *oids = worklist_oids(list, 0, list->count, 0);
    char *roots = xsprintf("SELECT DISTINCT tableoid, pg_partition_root(oid)::oid FROM pg_class"
                           " WHERE oid = ANY ('{%s}') AND relispartition",
                           oids);

    if (d->deep && list->count > 0)
        enqueue_query(d, roots);
    for (size_t i = 0; i < list->count; i++)
        enqueue_table(d, list->items[i].oid);
    free(roots);
    free(oids);
}

static void enqueue_everything(Describer *d, const json_t *reading)
{
    OidMap fingerprints = fingerprints_parse(field_text(reading, KEY_FINGERPRINTS));

    for (size_t i = 0; i < fingerprints.count; i++) {
        if (((const Fingerprint *) fingerprints.entries[i].value)->root != 0)
            enqueue_table(d, fingerprints.entries[i].oid);
    }
    oidmap_clear(&fingerprints, free);
    if (d->sparing) {
        /* One that has no partition yet must be kept fit to take one. */
        enqueue_query(d, "SELECT tableoid, oid FROM pg_class WHERE relkind = 'p'");
        return;
    }

    enqueue_query(d, "SELECT tableoid, oid FROM pg_namespace"
                     " UNION ALL SELECT tableoid, oid FROM pg_extension"
                     " UNION ALL SELECT tableoid, oid FROM pg_type WHERE typarray <> 0"
                     "  AND typtype IN ('b', 'd', 'e', 'r')"
                     " UNION ALL SELECT tableoid, oid FROM pg_proc WHERE oid NOT IN (SELECT objid"
                     "  FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'i')"
                     " UNION ALL SELECT tableoid, oid FROM pg_class"
                     "  WHERE relkind IN ('c', 'S', 'v', 'm')");
    if (!field_flag(reading, "whole"))
        return;

    char *rare = xsprintf("SELECT class, id FROM (%s) rare", rare_sql);
    enqueue_query(d, "SELECT tableoid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'f')");
    enqueue_query(d, rare);
    free(rare);
}

/*
 * The descriptions are later than the versions. What has changed in between must be described again
 * by the next reading, even if it has been undone by then, or has come and gone.
 */
static void void_outdated_versions(json_t *reading, Conn *source)
{
    if (!reading_has_versions(reading))
        return;

    char *pulse = versions_read_pulse(source);
    if (!field_is(reading, "pulse", pulse)) {
        char *now = versions_read(source);
        char *versions = versions_void_changed(field_text(reading, "versions"), now);

        field_set(reading, "versions", versions);
        free(versions);
        free(now);
    }
    free(pulse);
}

void describe_reading(Writer *out, Conn *source, const Export *export, json_t *reading,
                      const WorkList *list)
{
    const DdlMode mode = description_mode(reading);
    const bool versioned = reading_has_versions(reading);
    Describer d = {.out = out,
                   .source = source,
                   .sql = mode == DDL_FOLLOW ? trigger_describing_sql(source) : describe_sql,
                   .deep = versioned || mode_drops(mode),
                   .sparing = !mode_drops(mode),
                   .tentative = mode == DDL_FOLLOW && !field_flag(reading, "thorough"),
                   .seen = json_object(),
                   .queue = json_array()};
    json_t *copied = json_array();
    bool has_steps = false;

    export_begin(export, source);
    query_run(source, "SET LOCAL plan_cache_mode = force_generic_plan", NO_PARAMS);
    if (reading_copy_misrouted(reading, source))
        die(PGS_EXIT_TRANSIENT, "a default partition took rows while the schema was being read");
    json_object_del(reading, "left");
    enqueue_all(&d, json_object_get(reading, "changed"));
    if (mode == DDL_MIRROR)
        enqueue_all(&d, json_object_get(reading, "deferred"));

    /* An object's name is part of the descriptions of those that use it. */
    const size_t altered = mode == DDL_MIRROR ? json_array_size(d.queue) : 0;
    if (mode != DDL_MIRROR || !field_flag(reading, "delivered"))
        enqueue_listed(&d, list);
    for (size_t i = 0; i < list->count; i++) {
        json_array_append_new(copied, table_id(list->items[i].oid));
        has_steps |= (list->items[i].flags & WORK_CREATE) != 0;
    }
    if (field_flag(reading, "thorough"))
        enqueue_everything(&d, reading);
    if (field_flag(reading, "thorough") || field_flag(reading, "enums"))
        enqueue_query(&d, "SELECT tableoid, oid FROM pg_type WHERE typtype = 'e'");

    while (d.taken < altered)
        describe_some(&d, altered, true);
    while (d.taken < json_array_size(d.queue))
        describe_some(&d, json_array_size(d.queue), false);
    if (json_array_size(d.queue) > 0)
        void_outdated_versions(reading, source);
    query_run(source, "ROLLBACK", NO_PARAMS);

    json_array_extend(copied, json_object_get(reading, "deferred"));
    json_object_del(reading, "deferred");
    json_object_set_new(reading, "copied", copied);
    json_object_set_new(reading, "complete", json_boolean(list->count > 0 && !has_steps));
    if (!field_flag(reading, "delivered") || versioned)
        description_put(writer_buf(out), FRAME_READING, reading);
    json_decref(d.queue);
    json_decref(d.seen);
}
