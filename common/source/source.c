#include "source/source.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hint.h"
#include "base/mem.h"
#include "format/changes.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"

/* A history file has a line "timeline <tab> position <tab> reason" for each ancestor. */
static void read_forks(Conn *walsender, Header *header)
{
    char *command = xsprintf("TIMELINE_HISTORY %s", number_text(header->timeline).text);
    PGresult *result = query(walsender, command, NO_PARAMS);
    char *lines = PQgetvalue(result, 0, 1);

    for (char *line = strsep(&lines, "\n"); line; line = strsep(&lines, "\n")) {
        const uint32_t timeline = (uint32_t) strtoul(strsep(&line, "\t"), NULL, 10);
        Lsn ended_at = LSN_NONE;

        if (line && lsn_parse(strsep(&line, "\t"), &ended_at))
            *APPEND(header->forks, header->fork_count) = (Fork){timeline, ended_at};
    }
    PQclear(result);
    free(command);
}

/* The paths that sessions start with: this role's, then those of the database's and functions'
 * owners. */
static const char search_path_sql[] =
    "WITH here AS (SELECT oid, datdba FROM pg_database WHERE datname = current_database()),"
    " given AS (SELECT setdatabase, setrole, substr(setting, 13) AS path FROM pg_db_role_setting,"
    "  unnest(setconfig) setting WHERE setting ^@ 'search_path='"
    "  AND setdatabase IN (0, (SELECT oid FROM here)))"
    "SELECT string_agg(replace(path, '\"$user\"', quote_ident(rolname)), ', ' ORDER BY"
    "  rolname <> current_user, rolname) FROM pg_roles r, coalesce("
    "  CASE rolname WHEN current_user THEN NULL ELSE (SELECT path FROM given"
    "   WHERE setrole IN (0, r.oid) ORDER BY setrole = 0, setdatabase = 0 LIMIT 1) END,"
    "  (SELECT reset_val FROM pg_settings WHERE name = 'search_path')) path"
    " WHERE rolname = current_user OR r.oid IN (SELECT datdba FROM here"
    "  UNION SELECT proowner FROM pg_proc WHERE oid >= 16384)";

char *source_read_path(Conn *source)
{
    return query_text(source, search_path_sql, NO_PARAMS);
}

Header source_describe(Conn *source, Conn *walsender, const char *publication, const char *encoding)
{
    Header header = {
        .server_version = (uint32_t) source->version,
        .job = xstrdup(conn_job(source)),
    };

    PGresult *result = query(walsender, "IDENTIFY_SYSTEM", NO_PARAMS);
    header.system_id = result_number(result, 0, 0);
    header.timeline = result_oid(result, 0, 1);
    PQclear(result);
    if (header.timeline > 1)
        read_forks(walsender, &header);

    /* The user typed the name in UTF-8; the header has it in the stream's encoding. */
    char *oid = query_text(source, "SELECT oid FROM pg_publication WHERE pubname = $1",
                           PARAMS(publication));
    conn_set_encoding(source, encoding ? encoding : conn_server_encoding(source));
    result = query(source,
                   "SELECT d.oid, datname, p.oid, pubname, pg_client_encoding()"
                   " FROM pg_database d LEFT JOIN pg_publication p ON p.oid = $1"
                   " WHERE datname = current_database()",
                   PARAMS(oid));
    header.database_oid = result_oid(result, 0, 0);
    header.database = result_copy(result, 0, 1);
    header.publication_oid = result_oid(result, 0, 2);
    header.publication = header.publication_oid ? result_copy(result, 0, 3) : xstrdup(publication);
    header.encoding = result_copy(result, 0, 4);
    PQclear(result);
    free(oid);
    header.search_path = source_read_path(source);

    conn_set_encoding(walsender, header.encoding);
    return header;
}

bool source_is_other(Conn *source, uint64_t system_id, uint32_t database_oid)
{
    PGresult *id =
        query_try(source, "SELECT system_identifier FROM pg_control_system()", NO_PARAMS);
    const bool other_system = PQntuples(id) > 0 && result_number(id, 0, 0) != system_id;

    PQclear(id);
    return other_system ||
           query_is_true(source,
                         "SELECT oid <> $1 FROM pg_database WHERE datname = current_catalog",
                         PARAMS(number_text(database_oid).text));
}

void source_require_same(Conn *walsender, const Header *header)
{
    PGresult *result = query(walsender, "IDENTIFY_SYSTEM", NO_PARAMS);

    if (result_number(result, 0, 0) != header->system_id ||
        result_oid(result, 0, 1) != header->timeline)
        die(PGS_EXIT_TRANSIENT, "the source has changed to another server or timeline");
    PQclear(result);
}

void source_require_publication(const Header *header)
{
    if (!header->publication_oid)
        die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
                 "publication \"%s\" does not exist on the source", header->publication);
}

/*
 * The functions that give the end of the log can miss an asynchronous commit, or point where no
 * record ends. A committed message has neither fault.
 */
Lsn source_mark_now(Conn *source)
{
    return query_lsn(source,
                     "SET synchronous_commit = local;"
                     "SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
                     " ELSE pg_logical_emit_message(true, '" MARKER_PREFIX "', '') END",
                     NO_PARAMS);
}

Lsn source_resolve_until(Conn *source)
{
    if (!setting_given(source->settings, SET_UNTIL))
        return LSN_NEVER;

    /* Given a position, the marker still serves to flush the log up to it. */
    const Lsn now = source_mark_now(source);
    const Lsn given = setting_lsn(source->settings, SET_UNTIL);
    return given != LSN_NONE ? given : now;
}

/* Before 17 there is no `reason`, and the likeliest is given. */
static const char *explain_loss(const char *reason, bool conflicting)
{
    if (strcmp(reason, "idle_timeout") == 0)
        return "The slot went unused for longer than the source's idle_replication_slot_timeout.";
    if (strcmp(reason, "wal_level_insufficient") == 0)
        return "The wal_level of the source's primary is no longer \"logical\".";
    if (conflicting)
        return "The source's primary has removed catalog rows that the slot needed, as it does "
               "without hot_standby_feedback.";
    return "The source has given up what the slot needed, as it does past max_slot_wal_keep_size.";
}

/* Columns that some versions lack are read through JSON. */
Slot slot_read(Conn *source, const char *name)
{
    PGresult *result = query(source,
                             "SELECT plugin = 'pgoutput' AND database = current_database(),"
                             "  wal_status = 'lost' OR j->>'conflicting' = 'true'"
                             "   OR j->>'invalidation_reason' IS NOT NULL,"
                             "  j->>'synced' = 'true' AND pg_is_in_recovery(),"
                             "  active_pid, confirmed_flush_lsn, restart_lsn,"
                             "  j->>'invalidation_reason', j->>'conflicting' = 'true'"
                             " FROM pg_replication_slots s, to_jsonb(s) j WHERE slot_name = $1",
                             PARAMS(name));
    Slot slot = {.exists = PQntuples(result) > 0};

    if (slot.exists) {
        slot.ours = result_bool(result, 0, 0);
        slot.lost = result_bool(result, 0, 1);
        slot.syncing = result_bool(result, 0, 2);
        slot.active_pid = result_oid(result, 0, 3);
        slot.confirmed = result_lsn(result, 0, 4);
        slot.restart = result_lsn(result, 0, 5);
        slot.why_lost = explain_loss(PQgetvalue(result, 0, 6), result_bool(result, 0, 7));
    }
    PQclear(result);
    return slot;
}

void slot_require_usable(const Slot *slot, const char *name)
{
    if (!slot->exists)
        die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
                 "replication slot \"%s\" does not exist on the source", name);
    if (!slot->ours)
        die_hint(PGS_EXIT_CONTINUITY, "Check --source and --job.",
                 "replication slot \"%s\" belongs to another source database or plug-in", name);
    if (slot->lost)
        die_full(PGS_EXIT_CONTINUITY, slot->why_lost, hint_start_again(),
                 "replication slot \"%s\" has been invalidated", name);
    if (slot->syncing)
        die(PGS_EXIT_TRANSIENT,
            "could not use replication slot \"%s\": the source is a standby "
            "that keeps it in sync, and has not been promoted",
            name);
    if (slot->confirmed == LSN_NONE)
        die(PGS_EXIT_TRANSIENT, "could not use replication slot \"%s\": it is still being created",
            name);
}

void slot_copy(Conn *conn, const char *name, const char *copy, bool temporary)
{
    Buf sql = {0};

    buf_puts(&sql, "SELECT pg_copy_logical_replication_slot(");
    sql_put_literal(&sql, name);
    buf_puts(&sql, ", ");
    sql_put_literal(&sql, copy);
    buf_puts(&sql, temporary ? ", true)" : ", false)");

    PGresult *result = query_try(conn, buf_str(&sql), NO_PARAMS);
    if (!result_is_ok(result))
        error_die(conn, result, "copy replication slot \"%s\"", name);
    PQclear(result);
    buf_free(&sql);
}

void slot_evict(Conn *source, const char *name)
{
    PQclear(query_try(source,
                      "SELECT pg_terminate_backend(active_pid)"
                      " FROM pg_replication_slots WHERE slot_name = $1",
                      PARAMS(name)));
}

void slot_drop(Conn *source, const char *name)
{
    const int64_t deadline = clock_ms() + setting_number(source->settings, SET_TIMEOUT);

    for (bool dropped = false; !dropped;) {
        PGresult *result = query_try(source, "SELECT pg_drop_replication_slot($1)", PARAMS(name));

        dropped = result_is_ok(result) || error_is(result, "42704");
        if (!dropped && (!error_is(result, "55006") || clock_ms() > deadline))
            error_die(source, result, "drop replication slot \"%s\"", name);
        PQclear(result);

        if (!dropped) {
            slot_evict(source, name);
            clock_sleep_ms(50);
        }
    }
}
