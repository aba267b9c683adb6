#include "gauge.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "pg/usercode.h"

/* Before PostgreSQL 16, a page that is added to a file counts as one that was read. */
#define READS_SQL                                                                                  \
    "SELECT sum(pg_stat_get_xact_blocks_fetched(id) - pg_stat_get_xact_blocks_hit(id) - %s)"       \
    " FROM unnest('{%s}'::oid[]) t,"                                                               \
    "  LATERAL (SELECT t UNION ALL SELECT indexrelid FROM pg_index WHERE indrelid = t) r (id)"
#define PAGES_SQL "pg_relation_size(id) / current_setting('block_size')::int"

/* The type of another role's process is hidden, so all that have a database are counted. */
static const char free_connections_sql[] =
    "SELECT pg_stat_clear_snapshot();"
    "SELECT least(current_setting('max_connections')::int - count(*)"
    "   - current_setting('superuser_reserved_connections')::int"
    "   - coalesce(current_setting('reserved_connections', true)::int, 0),"
    "  (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())"
    "   - count(*) FILTER (WHERE datname = current_database()),"
    "  (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user)"
    "   - count(*) FILTER (WHERE usename = session_user))"
    " FROM pg_stat_activity WHERE datid IS NOT NULL";

static int64_t ask(Conn *writer, const char *sql)
{
    char *script = xsprintf("SAVEPOINT gauge; " USERCODE_LEAVE "; %s", sql);
    PGresult *result = query_try(writer, script, NO_PARAMS);
    const int64_t answer = result_is_ok(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;

    query_run(writer, "ROLLBACK TO gauge; RELEASE gauge", NO_PARAMS);
    PQclear(result);
    free(script);
    return answer;
}

int64_t gauge_reads(Conn *writer, const char *oids)
{
    char *sql = xsprintf(READS_SQL, writer->version < 160000 ? PAGES_SQL : "0", oids);
    const int64_t reads = ask(writer, sql);

    free(sql);
    return reads;
}

int64_t gauge_free_connections(Conn *writer)
{
    return ask(writer, free_connections_sql);
}

int64_t gauge_buffers(Conn *writer)
{
    return ask(writer, "SELECT pg_size_bytes(current_setting('shared_buffers'))"
                       " / current_setting('block_size')::int");
}
