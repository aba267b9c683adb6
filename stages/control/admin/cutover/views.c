/* Materialized views are refreshed rather than copied, so they follow the target's rows. */
#include "cutover.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/patterns.h"
#include "pg/usercode.h"
#include "rules/rules.h"
#include "store/cutovers.h"

/* Each after those that it reads, through any number of plain views. */
static const char in_order_sql[] =
    "WITH RECURSIVE reads (view, other, depth) AS ("
    "  SELECT oid, oid, 0 FROM pg_class WHERE relkind = 'm' AND relispopulated"
    "  UNION SELECT view, refobjid, depth + 1 FROM reads JOIN pg_rewrite r ON ev_class = other"
    "   JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid) AND refobjid <> other"
    "  WHERE refclassid = 'pg_class'::regclass AND ev_type = '1' AND depth < 100)"
    "SELECT nspname, relname FROM reads JOIN pg_class c ON c.oid = view"
    "  JOIN pg_namespace n ON n.oid = relnamespace WHERE " SQL_IS_USER_SCHEMA
    " GROUP BY 1, 2 ORDER BY max(depth), 1, 2";

static bool refresh(Cutover *cutover, const char *name)
{
    char *sql = xsprintf("SET LOCAL timezone TO DEFAULT; REFRESH MATERIALIZED VIEW %s", name);

    query_run(cutover->target, "BEGIN", NO_PARAMS);

    PGresult *result = usercode_try(cutover->target, sql);
    const bool done = result_is_ok(result);

    if (!done)
        findings_add(&cutover->findings, GRADE_FAIL,
                     xsprintf("could not refresh materialized view %s: %s", name,
                              error_message(cutover->target, result)),
                     xstrdup("Mend that on the target, then run this again."));
    query_run(cutover->target, "COMMIT", NO_PARAMS);
    PQclear(result);
    free(sql);
    return done;
}

void refresh_views(Cutover *cutover)
{
    PGresult *views = query(cutover->source, in_order_sql, NO_PARAMS);
    const bool current = !cutover->carried && cutovers_is_latest(cutover->target);
    size_t refreshed = 0;

    findings_on(&cutover->findings, TOPIC_VIEWS);
    for (int row = 0; row < PQntuples(views); row++) {
        char *name = sql_table_name(
            rules_landing(rules_of(cutover->settings), PQgetvalue(views, row, 0), NULL).schema,
            PQgetvalue(views, row, 1));

        if (query_is_true(cutover->target,
                          "SELECT NOT (relispopulated AND $2) FROM pg_class"
                          " WHERE oid = to_regclass($1) AND relkind = 'm'",
                          PARAMS(name, current ? "t" : "f")))
            refreshed += refresh(cutover, name);
        free(name);
    }
    if (refreshed > 0)
        findings_add(&cutover->findings, GRADE_PASS, xsprintf("refreshed %zu", refreshed), NULL);
    PQclear(views);
}
