#include "store/record.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cli/output.h"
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
    job->address = strtoull(field_text(record, "address"), NULL, 10);
    job->bookmark.publication_oid =
        (uint32_t) json_integer_value(json_object_get(record, "publication_oid"));
}

Setting record_recipient(const json_t *record)
{
    return field_is(record, "recipient", "kafka")     ? SET_KAFKA
           : field_is(record, "recipient", "webhook") ? SET_WEBHOOK
                                                      : SET_EXEC;
}

static json_int_t count_of(const json_t *record, const char *key)
{
    return json_integer_value(json_object_get(record, key));
}

static json_t *counts_with(const json_t *record, Deliveries more)
{
    return json_pack("{sI sI sI}", "delivered", count_of(record, "delivered") + more.delivered,
                     "retries", count_of(record, "retries") + more.retries, "dead_letters",
                     count_of(record, "dead_letters") + more.dead_letters);
}

void record_count(Store *store, Deliveries more)
{
    Job job = store->backend->read(store);

    if (job.exists) {
        json_t *record = edit(store);

        json_object_update_new(record, counts_with(record, more));
        json_object_del(record, "stalled_at");
        if (more.stalled)
            field_set(record, "stalled_at", lsn_text(job.bookmark.position).text);
        save(store, record);
    }
    job_free(&job);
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
    if (settings_find_recipient(store->settings) != SET_END) {
        field_set(record, "recipient",
                  setting_info(settings_find_recipient(store->settings))->name);
        field_set(record, "address", number_text(recipient_address(store->settings)).text);
    }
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

        /*
         * Only in a folder can the rows of a copy that fails be taken back. But a sink that has a
         * table's changes meanwhile keeps those rows right.
         */
        if (to == TABLE_COPYING && store->backend != &folder_backend &&
            !field_flag(entry, "filled"))
            json_object_set_new(entry, "ours", json_true());
        if (to == TABLE_CURRENT)
            json_object_del(entries, oid);
    }
    save(store, record);
    return moved;
}

/* A job that has been cleaned up loses its stream and its slot, and must not leave a record again.
 */
void record_note_failure(Store *store, const Failure *failure)
{
    Job job = store->backend->read(store);
    json_t *kept = record_read(store);
    const bool removed =
        !kept && (failure->code == PGS_EXIT_TRANSIENT || failure->code == PGS_EXIT_CONTINUITY);

    json_decref(kept);
    if (job.exists && !removed) {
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

static json_t *report_time(Timestamp when)
{
    return json_sprintf("%.19sZ", timestamp_text(when).text);
}

static json_t *report_tables(Store *store)
{
    OidMap tables = record_read_tables(store);
    json_t *list = json_array();

    for (size_t i = 0; i < tables.count; i++) {
        const StoredTable *table = tables.entries[i].value;

        json_array_append_new(
            list, json_pack("{sI so so ss sn sn}", "oid", (json_int_t) tables.entries[i].oid,
                            "schema", output_text(table->schema), "table", output_text(table->name),
                            "state", table->state == TABLE_WAITING ? "waiting" : "copying",
                            "copied_rows", "source_bytes"));
    }
    oidmap_clear(&tables, stored_table_free);
    return list;
}

static void report_failure(json_t *report, const json_t *failure, const Job *job)
{
    json_t *code = json_object_get(failure, "code");
    const char *hint = field_text(failure, "hint");

    json_object_set_new(report, "last_error",
                        json_pack("{so sO so sn so}", "at",
                                  json_sprintf("%.19sZ", field_text(failure, "at")), "exit_code",
                                  code, "message", output_text(field_text(failure, "message")),
                                  "commit_lsn", "hint", output_text(*hint ? hint : NULL)));
    if (json_integer_value(code) != PGS_EXIT_TRANSIENT && json_object_get(failure, "position") &&
        field_lsn(failure, "position") == job->bookmark.position)
        json_object_set(report, "stopped_by", code);
}

json_t *record_report(Store *store, const Job *job)
{
    json_t *record = record_read(store);
    json_t *report =
        json_pack("{so so}", "skipped", record_read_skips(store), "tables", report_tables(store));
    const Timestamp last = job->bookmark.last_time;

    if (last != 0) {
        const int64_t age_ms = MAX(clock_timestamp() - last, 0) / 1000;

        json_object_set_new(report, "last_commit_at", report_time(last));
        json_object_set_new(report, "lag_seconds", json_real((double) age_ms / 1000));
    }
    if (record && store->sink == SINK_COMMAND)
        json_object_update_new(report, counts_with(record, (Deliveries){0}));
    if (json_object_get(record, "failure"))
        report_failure(report, json_object_get(record, "failure"), job);
    if (field_is(record, "stalled_at", lsn_text(job->bookmark.position).text))
        json_object_set_new(report, "stalled", json_true());
    if (json_object_get(record, "waits_for"))
        json_object_set_new(report, "waits_for", output_text(field_text(record, "waits_for")));
    json_decref(record);
    return report;
}

json_t *record_read_skips(Store *store)
{
    json_t *record = record_read(store);
    json_t *skips = json_incref(json_object_get(record, "skipped"));

    json_decref(record);
    return skips ? skips : json_array();
}

/* The failure, if there was one, no longer stands in the job's way. */
void record_skip(Store *store, Lsn commit_lsn)
{
    json_t *record = edit(store);

    if (!json_object_get(record, "skipped"))
        json_object_set_new(record, "skipped", json_array());
    json_array_append_new(json_object_get(record, "skipped"), output_lsn(commit_lsn));
    json_object_del(json_object_get(record, "failure"), "position");
    save(store, record);
}
