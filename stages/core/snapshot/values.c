#include "values.h"

#include <stdlib.h>

#include "choose.h"
#include "pg/query.h"

/* A sequence is outside of any snapshot, and so is at least as far as the rows. */
static char *sequence_sql(Conn *source, const Entry *entry)
{
    char *sql = query_text(
        source,
        "SELECT format('SELECT format(%L, %L, last_value, is_called::text) FROM %s',"
        "  'SELECT pg_catalog.setval(%L::regclass, %s, %s)', oid::regclass, oid::regclass)"
        " FROM pg_class WHERE oid = $1 AND has_sequence_privilege(oid, 'SELECT')"
        "  AND has_schema_privilege(relnamespace, 'USAGE')"
        "  AND NOT (relpersistence = 'u' AND pg_is_in_recovery())",
        PARAMS(number_text(entry->oid).text));

    if (!sql) {
        log_full(
            LOG_WARNING, NULL,
            "Grant SELECT on it. Without that, it is only moved past the column that it feeds.",
            "cannot read sequence \"%s.%s\"", entry->schema, entry->tag);
        return NULL;
    }

    char *setting = query_text(source, sql, NO_PARAMS);
    free(sql);
    return setting;
}

/* A view is computed anew, so that it holds nothing that the filter has kept back. */
char *values_sql(Conn *source, const Entry *entry)
{
    if (entry_is(entry, "SEQUENCE"))
        return sequence_sql(source, entry);
    if (!entry_is(entry, "MATERIALIZED VIEW"))
        return NULL;
    return query_text(
        source,
        "SELECT 'REFRESH MATERIALIZED VIEW ' || oid::regclass || '; ANALYZE ' || oid::regclass"
        " FROM pg_class WHERE oid = $1 AND relispopulated",
        PARAMS(number_text(entry->oid).text));
}
