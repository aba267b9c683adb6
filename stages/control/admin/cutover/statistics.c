/* The application's first queries on the target should get good plans. */
#include "cutover.h"

#include "pg/error.h"
#include "pg/patterns.h"
#include "pg/usercode.h"

/* Autovacuum never analyzes a partitioned table. The threshold is its default one. */
static const char due_sql[] =
    "SELECT 'ANALYZE (SKIP_LOCKED) ' || c.oid::regclass FROM pg_class c"
    " JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE relkind IN ('r', 'p', 'm') AND " SQL_IS_USER_SCHEMA
    " AND pg_has_role(relowner, 'USAGE')"
    "  AND (reltuples < 0 OR pg_stat_get_mod_since_analyze(c.oid) > 50 + reltuples / 10)";

void analyze_tables(Cutover *cutover)
{
    PGresult *due = query(cutover->target, due_sql, NO_PARAMS);
    int analyzed = 0;

    findings_on(&cutover->findings, TOPIC_STATISTICS);
    for (int row = 0; row < PQntuples(due); row++) {
        query_run(cutover->target, "BEGIN", NO_PARAMS);

        PGresult *result = usercode_try(cutover->target, PQgetvalue(due, row, 0));
        if (result_is_ok(result))
            analyzed++;
        else
            findings_add(&cutover->findings, GRADE_WARN,
                         xsprintf("could not analyze a table: %s", error_text_of_rows(result)),
                         xsprintf("Run %s on the target.", PQgetvalue(due, row, 0)));
        PQclear(result);
        query_run(cutover->target, "COMMIT", NO_PARAMS);
    }
    if (analyzed > 0)
        findings_add(&cutover->findings, GRADE_PASS, xsprintf("analyzed %d", analyzed), NULL);
    PQclear(due);
}
