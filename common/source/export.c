#include "source/export.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/mem.h"
#include "base/stop.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"
#include "source/idle.h"
#include "source/publication.h"
#include "source/source.h"

enum {
    FIRST_COMPLAINT_MS = 1000,
    NEXT_COMPLAINT_MS = 30000,
};

static const char blockers_sql[] =
    "SELECT format('transaction %s of process %s (role \"%s\", database \"%s\", open since %s)',"
    "   backend_xid, pid, usename, datname, date_trunc('second', xact_start)),"
    "  format('Let it finish, or end it with SELECT pg_terminate_backend(%s).', pid)"
    " FROM pg_stat_activity WHERE pid = ANY (pg_blocking_pids($1))"
    " UNION ALL SELECT format('prepared transaction %L in database \"%s\"', gid, x.database),"
    "  'Run COMMIT PREPARED or ROLLBACK PREPARED on it.'"
    " FROM pg_prepared_xacts x JOIN pg_locks ON transactionid = transaction"
    " WHERE pid = $1 AND NOT granted"
    " UNION ALL SELECT 'the primary to log its open transactions',"
    "  'Run SELECT pg_log_standby_snapshot() on the primary.' WHERE pg_is_in_recovery()";

static bool name_blockers(Conn *source, const Conn *walsender, ExportWatch watch)
{
    PGresult *result = query(source, blockers_sql,
                             PARAMS(number_text((uint64_t) PQbackendPID(walsender->pg)).text));
    const bool any = PQntuples(result) > 0;

    for (int row = 0; row < PQntuples(result); row++)
        log_full(LOG_WARNING, NULL, PQgetvalue(result, row, 1), "the slot is waiting for %s",
                 PQgetvalue(result, row, 0));
    if (any && watch.waiting) {
        char *blocker = PQgetvalue(result, 0, 0);

        /* The names of roles and databases are in no particular encoding. */
        for (char *c = blocker; *c; c++)
            *c = (char) (*c & 0x80 ? '?' : *c);
        watch.waiting(watch.context, blocker);
    }
    PQclear(result);
    return any;
}

/* The server waits for every transaction that has written anything, in any database. */
static PGresult *create_slot(Conn *source, Conn *walsender, const char *command, ExportWatch watch)
{
    struct pollfd socket = {.fd = PQsocket(walsender->pg), .events = POLLIN};
    int64_t patience_ms = FIRST_COMPLAINT_MS;

    PQsendQuery(walsender->pg, command);
    while (PQconsumeInput(walsender->pg) && PQisBusy(walsender->pg)) {
        if (stop_is_requested())
            exit(PGS_EXIT_OK);
        if (!io_poll(&socket, 1, patience_ms) && name_blockers(source, walsender, watch))
            patience_ms = NEXT_COMPLAINT_MS;
    }

    PGresult *result = PQgetResult(walsender->pg);
    if (!result_is_ok(result))
        error_die(walsender, result, "create a replication slot");
    PQclear(PQgetResult(walsender->pg));
    return result;
}

static Timestamp source_time(Conn *source)
{
    PGresult *result =
        query(source, "SELECT (1e6 * extract(epoch FROM clock_timestamp() - '2000-01-01 Z'))::int8",
              NO_PARAMS);
    const Timestamp time = (Timestamp) result_number(result, 0, 0);

    PQclear(result);
    return time;
}

static Export export_open(Conn *source)
{
    Export export = {.walsender = conn_open(source->settings, CONN_WALSENDER)};

    export.header = source_describe(source, export.walsender, publication_name(source->settings),
                                    setting_text(source->settings, SET_ENCODING));
    export.header.content = CONTENT_SNAPSHOT;
    source_require_publication(&export.header);
    return export;
}

Export export_create_inexact(Conn *source)
{
    Export export = export_open(source);

    export.header.start = slot_read(source, conn_job(source)).confirmed;
    export.name =
        query_text(export.walsender,
                   "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_export_snapshot()", NO_PARAMS);
    export.lsn = source_mark_now(source);
    export.header.snapshot_time = source_time(source);
    return export;
}

/* Text is converted only where it must be. */
static const char *choose_encoding(const Conn *source, const Conn *target)
{
    const char *own = conn_server_encoding(source);
    const bool same = !target || strcmp(own, conn_server_encoding(target)) == 0;

    return strcmp(own, "SQL_ASCII") == 0 || (same && !setting_given(source->settings, SET_FILTER))
               ? own
               : "UTF8";
}

Export export_create_plain(const Settings *settings, const Conn *target)
{
    Conn *holder = conn_open(settings, CONN_SOURCE);

    conn_set_encoding(holder, choose_encoding(holder, target));

    PGresult *system =
        query_try(holder, "SELECT system_identifier FROM pg_control_system()", NO_PARAMS);
    PGresult *result = query(
        holder,
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
        "SELECT pg_export_snapshot(), CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
        "  ELSE pg_current_wal_lsn() END, oid, datname, pg_client_encoding()"
        " FROM pg_database WHERE datname = current_database()",
        NO_PARAMS);
    Export export = {
        .name = result_copy(result, 0, 0), .lsn = result_lsn(result, 0, 1), .walsender = holder};

    export.header = (Header){.content = CONTENT_SNAPSHOT,
                             .start = export.lsn,
                             .system_id = PQntuples(system) > 0 ? result_number(system, 0, 0) : 1,
                             .timeline = 1,
                             .server_version = (uint32_t) holder->version,
                             .database_oid = result_oid(result, 0, 2),
                             .database = result_copy(result, 0, 3),
                             .publication = xstrdup(NO_PUBLICATION),
                             .job = xstrdup(conn_job(holder)),
                             .encoding = result_copy(result, 0, 4),
                             .snapshot_time = source_time(holder),
                             .search_path = source_read_path(holder)};
    PQclear(result);
    PQclear(system);
    return export;
}

bool export_is_plain(const Export *export)
{
    return export->header.publication_oid == 0;
}

Export export_create(Conn *source, bool keep_slot)
{
    return export_create_watched(source, keep_slot, (ExportWatch){0});
}

Export export_create_watched(Conn *source, bool keep_slot, ExportWatch watch)
{
    const char *job = conn_job(source);
    const Slot slot = slot_read(source, job);
    Export export = export_open(source);
    char *command = NULL;

    if (slot.exists)
        slot_require_usable(&slot, job);
    if (slot.exists || keep_slot)
        export.keeper = idle_prevent(source);
    if (slot.exists || !keep_slot) {
        command = xsprintf("CREATE_REPLICATION_SLOT pgs_copy_%d TEMPORARY LOGICAL pgoutput"
                           " EXPORT_SNAPSHOT",
                           PQbackendPID(export.walsender->pg));
    } else {
        command =
            xsprintf("CREATE_REPLICATION_SLOT \"%s\" LOGICAL pgoutput %s", job,
                     setting_is_on(source->settings, SET_FAILOVER) ? "(SNAPSHOT 'export', FAILOVER)"
                                                                   : "EXPORT_SNAPSHOT");
    }

    PGresult *result = create_slot(source, export.walsender, command, watch);
    export.slot = result_copy(result, 0, 0);
    export.lsn = result_lsn(result, 0, 1);
    export.name = result_copy(result, 0, 2);
    export.header.start = slot.exists ? slot.confirmed : export.lsn;
    PQclear(result);
    free(command);
    export.header.snapshot_time = source_time(source);
    return export;
}

/* The snapshot's name, its position and the stream's header in hexadecimal, between commas. */
char *export_token(const Export *export)
{
    Buf header = {0};
    Buf token = {0};

    header_put(&header, &export->header);
    buf_printf(&token, "%s,%s,", export->name, lsn_text(export->lsn).text);
    buf_put_hex(&token, (Bytes){header.data + PREAMBLE_SIZE, header.len - PREAMBLE_SIZE});
    buf_free(&header);
    return buf_str(&token);
}

Export export_adopt(Conn *source, const char *token)
{
    char *rest = xstrdup(token);
    Export export = {.name = strsep(&rest, ",")};
    const char *lsn = strsep(&rest, ",");
    Buf bytes = {0};

    for (; rest && isxdigit((unsigned char) rest[0]) && isxdigit((unsigned char) rest[1]);
         rest += 2)
        buf_put_u8(&bytes, (uint8_t) strtoul((char[]){rest[0], rest[1], '\0'}, NULL, 16));

    if (bytes.len < FRAME_HEAD_SIZE || frame_at(bytes.data).whole.len != bytes.len ||
        !lsn_parse(lsn, &export.lsn))
        die_hint(PGS_EXIT_USAGE, "It is set by the pgs-snapshot that runs this command.",
                 "invalid value for \"exported\"");

    const Frame frame = frame_at(bytes.data);
    export.header = header_parse(&frame);
    conn_set_encoding(source, export.header.encoding);
    buf_free(&bytes);
    return export;
}

void export_begin(const Export *export, Conn *source)
{
    Buf sql = {0};

    buf_puts(&sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ");
    sql_put_literal(&sql, export->name);

    PGresult *result = query_try(source, buf_str(&sql), NO_PARAMS);
    if (!result_is_ok(result))
        die(PGS_EXIT_TRANSIENT, "could not use the exported snapshot: %s",
            error_message(source, result));
    PQclear(result);
    buf_free(&sql);
}

/* Any command ends it. A session that has gone has ended it too. */
void export_end_snapshot(Export *export)
{
    if (export->slot && export->name)
        PQclear(query_try(export->walsender, "IDENTIFY_SYSTEM", NO_PARAMS));
    else if (export->name && export->walsender && export_is_plain(export))
        PQclear(query_try(export->walsender, "COMMIT", NO_PARAMS));
    free(export->name);
    export->name = NULL;
}

void export_close(Export *export)
{
    conn_close(export->keeper);
    conn_close(export->walsender);
    header_free(&export->header);
    free(export->name);
    free(export->slot);
}
