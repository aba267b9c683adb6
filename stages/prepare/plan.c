#include "plan.h"

#include <stdlib.h>

#include "filter/keyed.h"
#include "filter/vet.h"
#include "mem.h"
#include "pg/checks.h"
#include "pg/continuity.h"
#include "pg/fit.h"
#include "pg/publication.h"
#include "pg/source.h"
#include "pg/steps.h"
#include "pg/target.h"

WorkList plan_new_job(Conn *source, Conn *target, const Job *job)
{
    const char *named = setting_text(SET_PUBLICATION);
    const Slot slot = slot_read(source, setting_text(SET_JOB));
    Findings findings = {0};
    const WorkList list = check_new_job(&findings, source, target, job);
    char *tables = worklist_oids(&list, 0, list.count, 0);

    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);

    conn_close(conn_open(CONN_WALSENDER)); /* it may yet be refused, so try before creating */
    if (slot.exists)
        slot_drop(source, setting_text(SET_JOB));
    if (!named)
        publication_create(source, tables);

    Header header = continuity_describe(source);
    job_register(target, &header);
    header_free(&header);
    free(tables);
    return list;
}

/* A published table that the job does not know joins it once the target has such a table. */
static void add_joining_tables(Buf *due, Conn *source, Conn *target, const char *unknown)
{
    OidMap tables = publication_describe(source, publication_name(), unknown);

    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;
        const Landing landing = rules_landing(relation->schema, relation->name);

        if (target_has_table(target, landing.schema, landing.table))
            sql_list_oid(due, relation->oid);
        else
            log_full(LOG_WARNING, NULL, "Create and copy it with \"pgs resync\" and its name.",
                     "table \"%s.%s\" is published, but is not part of the job", relation->schema,
                     relation->name);
    }
    oidmap_clear(&tables, published_table_free);
}

/* A table that left the publication while it waited gets no copy, and none of its changes. */
static void release_unpublished(Conn *source, Conn *target, const char *published)
{
    static const char condition[] = " WHERE job = $1 AND copied_at IS NULL"
                                    " AND source_oid <> ALL (string_to_array($2, ',')::oid[])";
    char *sql = xsprintf("SELECT schema_name || '.' || table_name FROM pgs.relation%s", condition);
    PGresult *result = query(target, sql, PARAMS(setting_text(SET_JOB), published));

    for (int row = 0; row < PQntuples(result); row++)
        log_warning("table \"%s\" is no longer published, and was not copied",
                    PQgetvalue(result, row, 0));
    free(sql);
    if (PQntuples(result) > 0) {
        sql = xsprintf("UPDATE pgs.relation SET copied_at = $3%s", condition);
        query_run(target, sql,
                  PARAMS(setting_text(SET_JOB), published, lsn_text(source_mark_now(source)).text));
        free(sql);
    }
    PQclear(result);
}

WorkList plan_known_job(Conn *source, Conn *target, const Job *job)
{
    continuity_require(source, &job->bookmark);
    header_check_filter(keyed_filter_mark(), job->filter);

    /* What an interrupted start has left. */
    if (query_run(target, "SELECT FROM pgs.step WHERE job = $1 AND phase = $2 LIMIT 1",
                  PARAMS(setting_text(SET_JOB), number_text(PHASE_DEFINE).text)) > 0) {
        query_run(target, "SET session_replication_role = replica; BEGIN", NO_PARAMS);
        steps_define(target, PGS_EXIT_CONFLICT);
    }

    char *published = publication_tables(source, publication_name());
    OidMap copies = job_read_tables(target);
    Findings findings = {0};
    Buf due = {0};
    Buf unknown = {0};

    vet_rules_on_source(source, publication_name(), published);
    for (char *at = published; *at; at += *at == ',') {
        const uint32_t oid = (uint32_t) strtoul(at, &at, 10);
        const Lsn *copied_at = oidmap_get(&copies, oid);

        if (!copied_at || *copied_at == LSN_NONE)
            sql_list_oid(copied_at ? &due : &unknown, oid);
    }
    if (unknown.len > 0)
        add_joining_tables(&due, source, target, buf_str(&unknown));
    release_unpublished(source, target, published);

    WorkList list = {0};
    if (due.len > 0) {
        list = worklist_measure(source, buf_str(&due));
        fit_tables(&list, source, target, publication_name(), true, &findings);
        findings_enforce(&findings, PGS_EXIT_CONFLICT);
    }
    buf_free(&unknown);
    buf_free(&due);
    oidmap_clear(&copies, free);
    free(published);
    return list;
}
