#include "sink/target.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "pg/usercode.h"

bool target_has_table(Conn *target, const char *schema, const char *name)
{
    return query_run_often(target,
                           "SELECT FROM pg_class WHERE relname = $2"
                           " AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1)",
                           PARAMS(schema, name)) > 0;
}

bool target_has_rows(Conn *target, const char *scan)
{
    const bool in_transaction = PQtransactionStatus(target->pg) == PQTRANS_INTRANS;
    char *sql = xsprintf("%s%s; SELECT FROM %s LIMIT 1", in_transaction ? "SAVEPOINT probe; " : "",
                         usercode_enter_sql(target), scan);
    const bool found = query_run(target, sql, NO_PARAMS) > 0;

    if (in_transaction)
        query_run(target, "ROLLBACK TO probe; RELEASE probe", NO_PARAMS);
    free(sql);
    return found;
}

bool table_takes_binary(Conn *conn, const char *schema, const char *name)
{
    PGresult *result = query_often(
        conn,
        "SELECT FROM pg_attribute WHERE attrelid = (SELECT oid FROM pg_class"
        "  WHERE relname = $2 AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1))"
        " AND NOT " SQL_COLUMN_TAKES_BINARY,
        PARAMS(schema, name));
    const bool takes = PQntuples(result) == 0;

    PQclear(result);
    return takes;
}
