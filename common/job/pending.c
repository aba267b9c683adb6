#include "job/pending.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"

#define INT32_AT(at) "('x' || encode(substring(data FROM " at " FOR 4), 'hex'))::bit(32)::int8"

/* In pgoutput, a change's table comes after its letter; a truncate's, after a count and flags. */
static const char pending_sql[] =
    "WITH message AS (SELECT xid::text::int8, lsn, kind,"
    "  CASE kind WHEN 'T' THEN data ELSE substring(data FOR 5) END AS data"
    " FROM pg_logical_slot_peek_binary_changes($1, $4, NULL, 'proto_version', '1',"
    "  'publication_names', quote_ident($2)), chr(get_byte(data, 0)) kind)"
    "SELECT " INT32_AT(
        "at") ", sum(CASE kind WHEN 'I' THEN 1 WHEN 'D' THEN -1 ELSE 0 END),"
              "  bool_or(kind = 'T')"
              " FROM message, LATERAL (SELECT 2 WHERE kind <> 'T'"
              "  UNION ALL SELECT generate_series(7, length(data), 4) WHERE kind = 'T') place (at)"
              " WHERE kind IN ('I', 'U', 'D', 'T')"
              "  AND xid IN (SELECT xid FROM message WHERE kind = 'C' AND lsn > $3 AND lsn <= $4)"
              " GROUP BY 1 ORDER BY 1";

OidMap pending_read(Conn *source, const Job *job, Lsn until)
{
    PGresult *result = query(source, pending_sql,
                             PARAMS(conn_job(source), job->publication,
                                    lsn_text(job->bookmark.position).text, lsn_text(until).text));
    OidMap tables = {0};

    for (int row = 0; row < PQntuples(result); row++) {
        Pending *pending = xcalloc(1, sizeof *pending);

        *pending =
            (Pending){strtoll(PQgetvalue(result, row, 1), NULL, 10), result_bool(result, row, 2)};
        oidmap_put(&tables, result_oid(result, row, 0), pending);
    }
    PQclear(result);
    return tables;
}
