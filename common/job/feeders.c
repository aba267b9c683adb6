#include "job/feeders.h"

#include <stdlib.h>

#include "base/mem.h"
#include "rules/rules.h"
#include "sink/target.h"
#include "source/publication.h"
#include "source/source.h"
#include "store/neighbours.h"
#include "store/state.h"

static const char published_sql[] =
    SQL_KIN "SELECT array_agg(DISTINCT place), EXISTS (SELECT FROM pg_replication_slots"
            "  WHERE database = current_database()) FROM kin"
            " JOIN pg_publication_tables ON schemaname = schema_name AND tablename = table_name";

/* Two arrays as text, for SQL_KIN. */
typedef struct {
    Buf schemas;
    Buf tables;
} Names;

static void put_element(Buf *array, const char *text)
{
    if (array->len > 0)
        array->len--;
    buf_puts(array, array->len > 0 ? ",\"" : "{\"");
    for (; *text; text++)
        buf_printf(array, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    buf_puts(array, "\"}");
}

static void names_add(Names *names, Landing table)
{
    put_element(&names->schemas, table.schema);
    put_element(&names->tables, table.table);
}

static void names_free(Names *names)
{
    buf_free(&names->schemas);
    buf_free(&names->tables);
}

static void find_rivals(Findings *findings, Conn *target, Names *landed)
{
    PGresult *rivals =
        neighbours_list_rivals(target, buf_str(&landed->schemas), buf_str(&landed->tables));

    for (int row = 0; row < PQntuples(rivals); row++) {
        const char *table = PQgetvalue(rivals, row, 0);
        const char *job = PQgetvalue(rivals, row, 1);

        if (result_bool(rivals, row, 2))
            die_hint(PGS_EXIT_CONTINUITY,
                     "Its rows are the application's now. Check --job and --target.",
                     "table \"%s\" on the target belongs to job \"%s\", which has been cut over",
                     table, job);
        findings_add(
            findings, GRADE_FAIL,
            xsprintf("table \"%s\" on the target is fed by job \"%s\"", table, job),
            xsprintf(
                "Give this job a table of its own, with a filter that renames it, or give each "
                "job a --shard. If the other is no longer needed, run \"pgs cleanup --job %s "
                "--yes\".",
                job));
    }
    PQclear(rivals);
}

/* `places` lists the tables that the target publishes in its turn. */
static void find_loops(Findings *findings, Conn *source, Conn *target, Names *own,
                       const char *places)
{
    PGresult *origins =
        neighbours_list_origins(source, buf_str(&own->schemas), buf_str(&own->tables), places);

    for (int row = 0; row < PQntuples(origins); row++) {
        if (!source_is_other(target, result_number(origins, row, 2), result_oid(origins, row, 3)))
            findings_add(findings, GRADE_FAIL,
                         xsprintf("the job would make a loop: table \"%s\" on the source is fed "
                                  "from the target, through job \"%s\"",
                                  PQgetvalue(origins, row, 0), PQgetvalue(origins, row, 1)),
                         xstrdup("Check --source and --target. To turn round, first cut that job "
                                 "over or clean it up."));
    }
    PQclear(origins);
}

static void report_hidden_jobs(Findings *findings, Conn *source)
{
    char *grant = neighbours_grant_sql(source);

    findings_add(findings, GRADE_FAIL,
                 xstrdup("cannot rule out a loop: the target publishes these tables, and the "
                         "source is fed by a job that its role may not see"),
                 xsprintf("Run %s on the source.", grant));
    free(grant);
}

static void check_for_loops(Findings *findings, Conn *source, Conn *target, Names *own,
                            Names *landed)
{
    const Access access = neighbours_access(source);

    if (access == ACCESS_ABSENT)
        return;

    PGresult *published =
        query(target, published_sql, PARAMS(buf_str(&landed->schemas), buf_str(&landed->tables)));
    const bool any = !PQgetisnull(published, 0, 0);

    if (any && access == ACCESS_READABLE)
        find_loops(findings, source, target, own, PQgetvalue(published, 0, 0));
    else if (any && result_bool(published, 0, 1))
        report_hidden_jobs(findings, source);
    PQclear(published);
}

bool feeders_check(Findings *findings, Conn *source, Conn *target, const char *oids)
{
    const size_t earlier = findings->count;
    OidMap tables = publication_describe(source, NULL, oids);
    Names own = {0};
    Names landed = {0};

    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;

        names_add(&own, (Landing){relation->schema, relation->name});
        names_add(&landed,
                  rules_landing(rules_of(source->settings), relation->schema, relation->name));
    }
    findings_on(findings, TOPIC_TARGET);
    if (tables.count > 0 && neighbours_access(target) == ACCESS_READABLE)
        find_rivals(findings, target, &landed);
    if (tables.count > 0)
        check_for_loops(findings, source, target, &own, &landed);

    names_free(&landed);
    names_free(&own);
    oidmap_clear(&tables, published_table_free);
    return findings->count == earlier;
}

/* Of two jobs that start at once, the lock has the second see the first's tables. */
void feeders_require_none(Conn *target, const char *schema, const char *table, ExitCode code)
{
    Findings findings = {0};
    Names names = {0};

    if (!neighbours_lock(target))
        return;
    names_add(&names, (Landing){schema, table});
    find_rivals(&findings, target, &names);
    findings_enforce(&findings, code);
    names_free(&names);
}

void feeders_heed_fence(Conn *source, Conn *target, const char *oids)
{
    if (!query_is_true(source, "SELECT " SQL_IS_FENCED, NO_PARAMS))
        return;

    OidMap tables = publication_describe(source, NULL, oids);
    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;
        const Landing landing =
            rules_landing(rules_of(source->settings), relation->schema, relation->name);
        char *name = sql_table_name(landing.schema, landing.table);

        if (target_has_table(target, landing.schema, landing.table) &&
            target_has_rows(target, name))
            die_hint(PGS_EXIT_CONTINUITY,
                     "The target's rows may be the newer ones. If they are not, lift the fence, or "
                     "use \"pgs run --reopen --replace\".",
                     "cannot replace the rows of table \"%s.%s\": the source is fenced, as one "
                     "that has been cut over",
                     landing.schema, landing.table);
        free(name);
    }
    oidmap_clear(&tables, published_table_free);
}

void feeders_note_upstream(Conn *source, Conn *target)
{
    char *origins =
        neighbours_access(source) == ACCESS_READABLE ? neighbours_read_upstream(source) : NULL;

    neighbours_note_upstream(target, origins);
    if ((origins ? setenv(UPSTREAM_VARIABLE, origins, true) : unsetenv(UPSTREAM_VARIABLE)) != 0)
        die_errno("could not set a variable");
    free(origins);
}
