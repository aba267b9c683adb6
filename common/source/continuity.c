#include "source/continuity.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/publication.h"
#include "source/source.h"

Header continuity_describe(Conn *source)
{
    Conn *walsender = conn_open(source->settings, CONN_WALSENDER);
    char *encoding = xstrdup(PQparameterStatus(source->pg, "client_encoding"));
    const Header header =
        source_describe(source, walsender, publication_name(source->settings), encoding);

    free(encoding);
    conn_close(walsender);
    return header;
}

/*
 * Of the transactions that slot $1 has before position $3, the last that changes a row and the one
 * that commits at $4, as the position and time of their Begin messages.
 */
static const char history_sql[] =
    "SELECT '0/0'::pg_lsn + lsn, time FROM (SELECT *, max(lsn) FILTER (WHERE has_rows) OVER ()"
    " FROM (SELECT min(('x' || encode(substr(data, 2, 8), 'hex'))::bit(64)::int8)"
    "    FILTER (WHERE kind = 'B'),"
    "   min(('x' || encode(substr(data, 10, 8), 'hex'))::bit(64)::int8) FILTER (WHERE kind = 'B'),"
    "   bool_or(kind IN ('I', 'U', 'D', 'T') AND substr(data, 2, 4) NOT IN (SELECT oidsend(oid)"
    "    FROM pg_class WHERE relnamespace = to_regnamespace('" STATE_SCHEMA "')))"
    "  FROM pg_logical_slot_peek_binary_changes($1, $3, NULL, 'proto_version', '1',"
    "    'messages', 'true', 'publication_names',"
    "    (SELECT quote_ident(pubname) FROM pg_publication WHERE oid = $2)),"
    "   chr(get_byte(data, 0)) AS kind GROUP BY xid) AS t (lsn, time, has_rows)"
    " WHERE lsn < $3::pg_lsn - '0/0') AS t WHERE lsn IN (max, $4::pg_lsn - '0/0') ORDER BY 1";

/*
 * A stream starts at the bookmark, and the source would pass over whatever lies between the slot
 * and that. So those transactions must be the ones that the sink has.
 */
static void require_same_history(Conn *source, Lsn confirmed, const Bookmark *bookmark)
{
    char *encoding = xstrdup(PQparameterStatus(source->pg, "client_encoding"));
    Lsn from = confirmed;

    conn_set_encoding(source, conn_server_encoding(source)); /* so that no row fails to convert */
    PGresult *result =
        query(source, history_sql,
              PARAMS(conn_job(source), number_text(bookmark->publication_oid).text,
                     lsn_text(bookmark->position).text, lsn_text(bookmark->last_commit).text));

    for (int row = 0; row < PQntuples(result); row++)
        bookmark_check_history(bookmark, &from, result_lsn(result, row, 0),
                               (Timestamp) result_number(result, row, 1));
    bookmark_check_history(bookmark, &from, bookmark->position, 0);
    PQclear(result);
    conn_set_encoding(source, encoding);
    free(encoding);
}

void continuity_require(Conn *source, const Bookmark *bookmark)
{
    const char *name = conn_job(source);
    const Slot slot = slot_read(source, name);
    Header header = continuity_describe(source);

    /* The most telling cause first: another source has neither the publication nor the slot. */
    Bookmark identity = *bookmark;
    identity.publication_oid = header.publication_oid;
    const bool current = header_check_continues(&header, &identity);

    source_require_publication(&header);
    slot_require_usable(&slot, name);
    header.start = slot.confirmed;
    header_check_continues(&header, bookmark);

    if (!current ||
        query_is_true(source, "SELECT NOT pg_is_in_recovery() AND pg_current_wal_insert_lsn() < $1",
                      PARAMS(lsn_text(bookmark->position).text)))
        bookmark_die_of_restore(bookmark);
    if (slot.confirmed < bookmark->position && bookmark->last_commit != LSN_NONE)
        require_same_history(source, slot.confirmed, bookmark);
    header_free(&header);
}
