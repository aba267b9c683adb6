#include "store/store.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "store/record.h"
#include "store/state.h"

SinkKind store_find_sink(const Settings *settings)
{
    if (setting_given(settings, SET_TARGET))
        return SINK_TARGET;
    if (setting_given(settings, SET_ARCHIVE))
        return SINK_ARCHIVE;
    return setting_given(settings, SET_OUTPUT) ? SINK_FILE : SINK_COMMAND;
}

SinkKind store_choose_sink(Settings *settings)
{
    settings_keep_one(settings, (const Setting[]){SINK_SETTINGS, SET_END});
    return store_find_sink(settings);
}

Store *store_try_open(const Settings *settings, SinkKind sink, Failure *why)
{
    Store opened = {.settings = settings,
                    .sink = sink,
                    .backend = &folder_backend,
                    .claim_fd = -1,
                    .record_fd = -1};

    if (sink != SINK_ARCHIVE && sink != SINK_FILE) {
        const ConnKind server = sink == SINK_TARGET ? CONN_TARGET : CONN_SOURCE;

        opened.backend = sink == SINK_TARGET ? &target_backend : &source_backend;
        opened.conn = why ? conn_try_open(settings, server, why) : conn_open(settings, server);
        if (!opened.conn)
            return NULL;
    }

    Store *store = xcalloc(1, sizeof *store);
    *store = opened;
    return store;
}

Store *store_open(const Settings *settings, SinkKind sink)
{
    return store_try_open(settings, sink, NULL);
}

void store_close(Store *store)
{
    if (!store)
        return;
    if (store->claim_fd >= 0)
        close(store->claim_fd);
    json_decref(store->unkept_reading);
    json_decref(store->unkept_record);
    conn_close(store->conn);
    free(store);
}

const Settings *store_settings(const Store *store)
{
    return store->settings;
}

SinkKind store_sink(const Store *store)
{
    return store->sink;
}

/* A target is known by a digest of its name and, if the role may see that, of its server's id. */
char *store_name_sink(Store *store)
{
    if (store->sink != SINK_TARGET)
        return xstrdup(store->conn ? "a feed" : "an archive or a file");

    PGresult *system =
        query_try(store->conn, "SELECT system_identifier FROM pg_control_system()", NO_PARAMS);
    char *name = query_text(
        store->conn, "SELECT 'database ' || to_hex(hashtextextended($1 || current_database(), 0))",
        PARAMS(result_is_ok(system) ? PQgetvalue(system, 0, 0) : ""));

    PQclear(system);
    return name;
}

Conn *store_conn(const Store *store)
{
    return store->conn;
}

int store_socket(const Store *store)
{
    return store->conn ? PQsocket(store->conn->pg) : -1;
}

bool store_lasts(Store *store)
{
    return store->backend != &source_backend || source_backend_lasts(store);
}

bool store_claim(Store *store, int64_t wait_ms)
{
    return store->backend->claim(store, wait_ms);
}

bool store_is_claimed(Store *store)
{
    return store->backend->is_claimed(store);
}

void store_interrupt(Store *store)
{
    if (store->backend == &target_backend)
        job_interrupt(store->conn);
    else if (store->backend == &source_backend)
        source_backend_interrupt(store);
}

bool store_poll(Store *store)
{
    return store->backend->poll(store);
}

Job store_read(Store *store)
{
    return store->backend->read(store);
}

void store_begin(Store *store, const Header *header)
{
    store->backend->begin(store, header);
}

char *store_find_marker(Store *store)
{
    return store->backend == &source_backend ? source_backend_marker(store) : NULL;
}

/* An archive or a file still has its position once the job is gone. */
bool store_keeps_job(Store *store)
{
    if (store->backend == &folder_backend) {
        json_t *record = record_read(store);
        const bool kept = record != NULL;

        json_decref(record);
        return kept;
    }

    Job job = store_read(store);
    const bool kept = job.exists;

    job_free(&job);
    return kept;
}

void store_forget(Store *store)
{
    store->backend->forget(store);
}

json_t *store_load_reading(Store *store)
{
    return store->backend->load_reading(store);
}

void store_keep_reading(Store *store, const json_t *reading)
{
    store->backend->keep_reading(store, reading);
}

OidMap store_read_tables(Store *store)
{
    return store->backend->read_tables(store);
}

void store_request_copies(Store *store, const OidMap *tables)
{
    if (tables->count > 0)
        store->backend->request_copies(store, tables);
}

size_t store_move_tables(Store *store, const char *tables, TableState from, TableState to,
                         Lsn snapshot)
{
    return store->backend->move_tables(store, tables, from, to, snapshot);
}

void store_note_failure(Store *store, const Failure *failure)
{
    store->backend->note_failure(store, failure);
}

void store_note_wait(Store *store, const char *reason)
{
    store->backend->note_wait(store, reason);
}

void store_count_deliveries(Store *store, Deliveries more)
{
    record_count(store, more);
}

json_t *store_report(Store *store, const Job *job)
{
    return store->backend->report(store, job);
}

json_t *store_read_skips(Store *store)
{
    return store->backend->read_skips(store);
}

void store_skip(Store *store, Lsn commit_lsn)
{
    store->backend->skip(store, commit_lsn);
}
