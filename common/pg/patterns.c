#include "pg/patterns.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/pattern.h"
#include "pg/query.h"

char *patterns_match(Conn *conn, const char *patterns, ExitCode code)
{
    Buf schema = {0};
    Buf table = {0};
    Buf oids = {0};

    for (const char *at = patterns; (at = pattern_next(at));) {
        const char *end = pattern_read_table(at, &schema, &table);
        char *found = query_text(
            conn,
            "SELECT string_agg(member::text, ',')"
            " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,"
            "  LATERAL (SELECT c.oid UNION SELECT relid::oid FROM pg_partition_tree(c.oid)"
            "           WHERE c.relkind = 'p') AS tree (member)"
            " WHERE n.nspname LIKE $1 AND c.relname LIKE $2 AND " SQL_IS_USER_TABLE,
            PARAMS(buf_str(&schema), buf_str(&table)));

        if (found)
            buf_printf(&oids, "%s%s", oids.len > 0 ? "," : "", found);
        else if (code != PGS_EXIT_OK)
            die_hint(code,
                     "Check the spelling; a name with capitals needs double quotes. Unlogged "
                     "tables and views cannot be replicated, nor an extension's tables unless a "
                     "publication names them.",
                     "no table on the %s matches %.*s", conn_side(conn), (int) (end - at), at);
        free(found);
        at = end;
    }
    buf_free(&schema);
    buf_free(&table);
    return buf_str(&oids);
}
