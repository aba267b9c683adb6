#include "store/store.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "pg/connect.h"
#include "store/home.h"

SinkKind store_find_sink(void)
{
    if (setting_given(SET_TARGET))
        return SINK_TARGET;
    if (setting_given(SET_ARCHIVE))
        return SINK_ARCHIVE;
    return setting_given(SET_OUTPUT) ? SINK_FILE : SINK_COMMAND;
}

SinkKind store_choose_sink(void)
{
    settings_keep_one((const Setting[]){SET_TARGET, SET_ARCHIVE, SET_OUTPUT, SET_EXEC, SET_END});
    return store_find_sink();
}

Store *store_open(SinkKind sink)
{
    Store *store = xcalloc(1, sizeof *store);

    *store = (Store){.sink = sink, .home = &folder_home, .claim_fd = -1, .record_fd = -1};
    if (sink == SINK_TARGET) {
        store->home = &target_home;
        store->conn = conn_open(CONN_TARGET);
    } else if (sink == SINK_COMMAND || sink == SINK_STDOUT) {
        store->home = &source_home;
        store->conn = conn_open(CONN_SOURCE);
    }
    return store;
}

void store_close(Store *store)
{
    if (store->claim_fd >= 0)
        close(store->claim_fd);
    json_decref(store->unkept_look);
    json_decref(store->unkept_record);
    conn_close(store->conn);
    free(store);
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
    return store->home != &source_home || source_home_lasts(store);
}

bool store_claim(Store *store, int64_t wait_ms)
{
    return store->home->claim(store, wait_ms);
}

bool store_is_claimed(Store *store)
{
    return store->home->is_claimed(store);
}

bool store_poll(Store *store)
{
    return store->home->poll(store);
}

Job store_read(Store *store)
{
    return store->home->read(store);
}

void store_begin(Store *store, const Header *header)
{
    store->home->begin(store, header);
}

void store_forget(Store *store)
{
    store->home->forget(store);
}

json_t *store_read_look(Store *store)
{
    return store->home->read_look(store);
}

void store_keep_look(Store *store, const json_t *look)
{
    store->home->keep_look(store, look);
}

OidMap store_read_tables(Store *store)
{
    return store->home->read_tables(store);
}

void store_request_copies(Store *store, const OidMap *tables)
{
    if (tables->count > 0)
        store->home->request_copies(store, tables);
}

size_t store_move_tables(Store *store, const char *tables, TableState from, TableState to,
                         Lsn snapshot)
{
    return store->home->move_tables(store, tables, from, to, snapshot);
}

void store_note_failure(Store *store, const Failure *failure)
{
    store->home->note_failure(store, failure);
}

void store_note_wait(Store *store, const char *reason)
{
    store->home->note_wait(store, reason);
}
