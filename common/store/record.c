#include "store/record.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pg/query.h"
#include "schema/description.h"

enum {
    RECORD_VERSION = 1
};

static json_t *load(Store *store, bool locking)
{
    json_t *record = store->backend->load(store, locking);

    if (json_integer_value(json_object_get(record, "version")) > RECORD_VERSION)
        die_hint(PGS_EXIT_PREREQUISITE, "Use the newer pgs that wrote it.",
                 "cannot read the job's state: its version is not %d", RECORD_VERSION);
    return record;
}

static json_t *new_record(void)
{
    return json_pack("{si s{}}", "version", RECORD_VERSION, "tables");
}

static json_t *edit(Store *store)
{
    json_t *record = load(store, true);

    return record ? record : new_record();
}

static void save(Store *store, json_t *record)
{
    store->backend->save(store, record);
    json_decref(record);
}

json_t *record_read(Store *store)
{
    return load(store, false);
}

void record_describe(const json_t *record, Job *job)
{
    if (!json_object_get(record, "publication"))
        return;
    job->publication = xstrdup(field_text(record, "publication"));
    job->bookmark.publication_oid =
        (uint32_t) json_integer_value(json_object_get(record, "publication_oid"));
}

void record_begin(Store *store, const Header *header)
{
    json_t *record = edit(store);

    if (header->start == LSN_NONE) {
        json_decref(record);
        record = new_record();
    } else {
        field_set(record, "start", lsn_text(header->start).text);
    }
    field_set(record, "job", setting_text(store->settings, SET_JOB));
    field_set(record, "publication", header->publication);
    json_object_set_new(record, "publication_oid", json_integer(header->publication_oid));
    save(store, record);
}

OidMap record_read_tables(Store *store)
{
    json_t *record = record_read(store);
    OidMap tables = {0};
    const char *oid = NULL;
    json_t *entry = NULL;

    json_object_foreach(json_object_get(record, "tables"), oid, entry)
    {
        StoredTable *table = xcalloc(1, sizeof *table);

        *table = (StoredTable){.schema = xstrdup(field_text(entry, "schema")),
                               .name = xstrdup(field_text(entry, "name")),
                               .state = table_state_named(field_text(entry, "state")),
                               .ours = field_flag(entry, "ours"),
                               .filled = field_flag(entry, "filled"),
                               .copying_at = field_lsn(entry, "copying_at")};
        oidmap_put(&tables, (uint32_t) strtoul(oid, NULL, 10), table);
    }
    json_decref(record);
    return tables;
}

void record_request_copies(Store *store, const OidMap *tables)
{
    json_t *record = edit(store);
    json_t *entries = json_object_get(record, "tables");

    for (size_t i = 0; i < tables->count; i++) {
        const StoredTable *table = tables->entries[i].value;
        const NumberText oid = number_text(tables->entries[i].oid);
        const json_t *was = json_object_get(entries, oid.text);
        json_t *entry = json_pack("{ss sb sb}", "state", table_state_names[TABLE_WAITING], "ours",
                                  table->ours || field_flag(was, "ours"), "filled",
                                  was ? field_flag(was, "filled") : table->filled);

        field_set(entry, "schema", table->schema);
        field_set(entry, "name", table->name);
        json_object_set_new(entries, oid.text, entry);
    }
    save(store, record);
}

size_t record_move_tables(Store *store, const char *tables, TableState from, TableState to,
                          Lsn snapshot)
{
    json_t *record = edit(store);
    json_t *entries = json_object_get(record, "tables");
    const char *oid = NULL;
    json_t *entry = NULL;
    void *spare = NULL;
    size_t moved = 0;

    json_object_foreach_safe(entries, spare, oid, entry)
    {
        if (!field_is(entry, "state", table_state_names[from]) ||
            (tables && !sql_lists_oid(tables, (uint32_t) strtoul(oid, NULL, 10))))
            continue;

        moved++;
        field_set(entry, "state", table_state_names[to]);
        field_set(entry, "copying_at", lsn_text(snapshot).text);

        /* Only in a folder can the rows of a copy that fails be taken back. */
        if (to == TABLE_COPYING && store->backend != &folder_backend)
            json_object_set_new(entry, "ours", json_true());
        if (to == TABLE_CURRENT)
            json_object_del(entries, oid);
    }
    save(store, record);
    return moved;
}

void record_note_failure(Store *store, const Failure *failure)
{
    Job job = store->backend->read(store);

    if (job.exists) {
        json_t *record = edit(store);
        json_t *note =
            json_pack("{ss si ss}", "at", timestamp_text(clock_timestamp()).text, "code",
                      (int) failure->code, "position", lsn_text(job.bookmark.position).text);

        field_set(note, "message", failure->message);
        if (failure->hint)
            field_set(note, "hint", failure->hint);
        json_object_set_new(record, "failure", note);
        save(store, record);
    }
    job_free(&job);
}

void record_note_wait(Store *store, const char *reason)
{
    json_t *record = edit(store);

    json_object_del(record, "waits_for");
    if (reason)
        field_set(record, "waits_for", reason);
    save(store, record);
}
