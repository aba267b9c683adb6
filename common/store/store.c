#include "store/store.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "pg/connect.h"
#include "store/backend.h"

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
    settings_keep_one(settings,
                      (const Setting[]){SET_TARGET, SET_ARCHIVE, SET_OUTPUT, SET_EXEC, SET_END});
    return store_find_sink(settings);
}

Store *store_open(const Settings *settings, SinkKind sink)
{
    Store *store = xcalloc(1, sizeof *store);

    *store = (Store){.settings = settings,
                     .sink = sink,
                     .backend = &folder_backend,
                     .claim_fd = -1,
                     .record_fd = -1};
    if (sink == SINK_TARGET) {
        store->backend = &target_backend;
        store->conn = conn_open(settings, CONN_TARGET);
    } else if (sink == SINK_COMMAND || sink == SINK_STDOUT) {
        store->backend = &source_backend;
        store->conn = conn_open(settings, CONN_SOURCE);
    }
    return store;
}

void store_close(Store *store)
{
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
