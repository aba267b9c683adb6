/* What the target lacks, as far as that can be known before the application is stopped. */
#include "cutover.h"

#include <stdlib.h>

#include "base/hint.h"
#include "base/mem.h"
#include "job/fit.h"
#include "pg/patterns.h"
#include "rules/rules.h"
#include "sink/target.h"
#include "source/publication.h"
#include "store/tables.h"

static void report_absent(Cutover *cutover, const Relation *relation, const char *problem)
{
    char *repair = scope_repair(cutover->source, relation->oid, cutover->scope.strays);

    findings_add(&cutover->findings, GRADE_FAIL,
                 xsprintf("table \"%s.%s\" %s", relation->schema, relation->name, problem),
                 xsprintf("Run %s", repair));
    free(repair);
}

/* Returns those of the tables that the job and the target do have. */
static char *find_absent(Cutover *cutover, const char *oids, const OidMap *copies)
{
    OidMap tables = publication_describe(cutover->source, NULL, oids);
    Buf present = {0};

    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;
        const Landing landing =
            rules_landing(rules_of(cutover->settings), relation->schema, relation->name);

        if (!oidmap_get(copies, relation->oid))
            report_absent(cutover, relation, "is not part of the job");
        else if (!target_has_table(cutover->target, landing.schema, landing.table))
            report_absent(cutover, relation, "does not exist on the target");
        else
            sql_list_oid(&present, relation->oid);
    }
    oidmap_clear(&tables, published_table_free);
    return buf_str(&present);
}

/* A new column sends nothing until a row changes, so the stream has not shown that all fit. */
static void check_fit(Cutover *cutover, const char *oids)
{
    WorkList list = worklist_measure(cutover->source, oids);
    Findings all = {0};

    fit_tables(&list, cutover->source, cutover->target, cutover->job.publication, true, &all);
    for (const Finding *f = all.items; f < all.items + all.count; f++) {
        if (f->topic == TOPIC_COLUMNS && f->grade == GRADE_FAIL)
            findings_add(&cutover->findings, f->grade, xstrdup(f->problem), xstrdup(f->remedy));
    }
    findings_free(&all);
    free(list.items);
}

static void warn_of_left_out(Cutover *cutover)
{
    findings_query(
        &cutover->findings, GRADE_WARN, cutover->source,
        "SELECT 'the job leaves out these tables: '"
        "  || string_agg(c.oid::regclass::text, ', ' ORDER BY nspname, relname),"
        "  $3::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, "
        "string_to_array($1, ',') job"
        " WHERE relkind = 'r' AND " SQL_IS_USER_TABLE
        "  AND c.oid::text <> ALL (job || string_to_array($2, ','))"
        "  AND NOT EXISTS (SELECT FROM pg_partition_ancestors(c.oid) a"
        "   WHERE a::oid::text = ANY (job)) HAVING count(*) > 0",
        PARAMS(cutover->scope.published, cutover->scope.strays,
               for_job("If the application needs them, publish them and run \"pgs resync\".")));
}

void survey(Cutover *cutover)
{
    OidMap copies = tables_read_positions(cutover->target, LSN_NONE);

    findings_on(&cutover->findings, TOPIC_TABLES);
    free(find_absent(cutover, cutover->scope.strays, &copies));

    char *present = find_absent(cutover, cutover->scope.published, &copies);
    check_fit(cutover, present);
    free(present);
    oidmap_clear(&copies, free);

    if (rules_of(cutover->settings)->count == 0)
        warn_of_left_out(cutover);
    compare_schemas(cutover);
}
