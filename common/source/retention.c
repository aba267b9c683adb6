#include "source/retention.h"

#include "base/mem.h"
#include "cli/supervision.h"
#include "pg/query.h"
#include "source/source.h"

Retention retention_read(Conn *source)
{
    PGresult *slot = query_try(source,
                               "SELECT " SQL_END_OF_LOG " - restart_lsn, safe_wal_size"
                               " FROM pg_replication_slots WHERE slot_name = $1",
                               PARAMS(conn_job(source)));
    Retention retention = {.known = PQntuples(slot) > 0};

    if (retention.known) {
        retention.bytes = (int64_t) result_number(slot, 0, 0);
        retention.limited = !PQgetisnull(slot, 0, 1);
        retention.room = MAX((int64_t) result_number(slot, 0, 1), 0);
    }
    PQclear(slot);
    return retention;
}

void retention_report(Conn *source)
{
    const Retention retention = retention_read(source);

    if (retention.known)
        supervision_report(REPORT_RETAINED, retention.bytes, 0, NULL);
}
