#include "source/waiting.h"

#include <stdlib.h>

#include "pg/query.h"
#include "source/publication.h"
#include "source/source.h"

static const char first_begin_sql[] =
    "SELECT '0/0'::pg_lsn + ('x' || encode(substr(data, 2, 8), 'hex'))::bit(64)::int8,"
    "  ('x' || encode(substr(data, 10, 8), 'hex'))::bit(64)::int8"
    " FROM pg_logical_slot_get_binary_changes($1, $2, 1, 'proto_version', '1',"
    "  'publication_names', quote_ident($3)) WHERE get_byte(data, 0) = ascii('B')";

Waiting waiting_find(Conn *source, Lsn from, Lsn before)
{
    char *copy = query_text(source, "SELECT 'pgs_peek_' || pg_backend_pid()", NO_PARAMS);
    Waiting first = {0};

    slot_copy(source, conn_job(source), copy, true);
    query_run(source,
              "SELECT pg_replication_slot_advance(slot_name, $2) FROM pg_replication_slots"
              " WHERE slot_name = $1 AND confirmed_flush_lsn < $2",
              PARAMS(copy, lsn_text(from).text));

    /* So that no row fails to convert. */
    query_run(source, "BEGIN; SELECT set_config('client_encoding', getdatabaseencoding(), true)",
              NO_PARAMS);

    PGresult *result =
        query(source, first_begin_sql,
              PARAMS(copy, lsn_text(before).text, publication_name(source->settings)));
    if (PQntuples(result) > 0 && result_lsn(result, 0, 0) < before)
        first = (Waiting){result_lsn(result, 0, 0), (Timestamp) result_number(result, 0, 1)};
    query_run(source, "COMMIT", NO_PARAMS);

    slot_drop(source, copy);
    PQclear(result);
    free(copy);
    return first;
}
