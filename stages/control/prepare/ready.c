#include "ready.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/checks.h"
#include "job/feeders.h"
#include "job/fit.h"
#include "job/look.h"
#include "pg/connect.h"
#include "sink/target.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/stamps.h"
#include "source/vet.h"
#include "store/steps.h"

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

static void require_tables_on_target(Conn *source, Conn *target, const char *oids)
{
    OidMap tables = publication_describe(source, publication_name(), oids);

    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;
        const Landing landing = rules_landing(relation->schema, relation->name);

        if (!target_has_table(target, landing.schema, landing.table))
            die_hint(PGS_EXIT_CONFLICT,
                     "Create it there and run again, which copies its rows; or run with --ddl add.",
                     "table \"%s.%s\" is published, and does not exist on the target",
                     relation->schema, relation->name);
    }
    oidmap_clear(&tables, published_table_free);
}

/* A table that left the publication while it waited gets no copy, and none of its changes. */
static void release_unpublished(Conn *source, Conn *target, const char *published,
                                const json_t *look)
{
    static const char condition[] = " WHERE job = $1 AND " SQL_AWAITS_COPY
                                    " AND source_oid <> ALL (string_to_array($2, ',')::oid[])";
    char *sql = xsprintf("SELECT schema_name || '.' || table_name, source_oid FROM pgs.relation%s",
                         condition);
    PGresult *result = query(target, sql, PARAMS(setting_text(SET_JOB), published));

    OidMap stamps = stamps_parse(PQntuples(result) > 0 ? field_text(look, "stamps") : "");
    for (int row = 0; row < PQntuples(result); row++) {
        const Stamp *stamp = oidmap_get(&stamps, result_oid(result, row, 1));

        if (!stamp || stamp->root == 0) /* or else it has come under a root */
            log_warning("table \"%s\" is no longer published, and was not copied",
                        PQgetvalue(result, row, 0));
    }
    oidmap_clear(&stamps, free);
    free(sql);
    if (PQntuples(result) > 0) {
        sql = xsprintf("UPDATE pgs.relation SET copied_at = $3%s", condition);
        query_run(target, sql,
                  PARAMS(setting_text(SET_JOB), published, lsn_text(source_mark_now(source)).text));
        free(sql);
    }
    PQclear(result);
}

/* The look's changes come before the rows, and may well mend whatever does not fit yet. */
static WorkList fit(Conn *source, Conn *target, const char *oids, bool will_alter)
{
    WorkList list = worklist_measure(source, oids);
    Findings findings = {0};

    feeders_check(&findings, source, target, oids);
    findings_enforce(&findings, PGS_EXIT_CONFLICT);
    fit_tables(&list, source, target, publication_name(), true, &findings);
    if (will_alter)
        findings_free(&findings);
    else
        findings_enforce(&findings, PGS_EXIT_CONFLICT);
    return list;
}

WorkList plan_known_job(Conn *source, Conn *target, const json_t *look, Lsn last_look)
{
    /* What an interrupted start has left. */
    if (query_run(target, "SELECT FROM pgs.step WHERE job = $1 AND phase = $2 LIMIT 1",
                  PARAMS(setting_text(SET_JOB), number_text(PHASE_DEFINE).text)) > 0) {
        query_run(target, "SET session_replication_role = replica; BEGIN", NO_PARAMS);
        steps_define(target, PGS_EXIT_CONFLICT);
    }

    char *published = publication_tables(source, publication_name());
    OidMap copies = job_read_tables(target);
    const DdlMode mode = description_mode(look);
    bool will_alter = mode == DDL_FOLLOW;
    Buf due = {0};
    Buf unknown = {0};

    vet_rules_on_source(source, publication_name(), published);
    for (char *at = published; *at; at += *at == ',') {
        const uint32_t oid = (uint32_t) strtoul(at, &at, 10);
        const Lsn *copied_at = oidmap_get(&copies, oid);
        const bool has_copy = copied_at && *copied_at != LSN_NONE && *copied_at != LSN_NEVER;

        if (has_copy && !look_lists_table(look, "copied", oid) &&
            (*copied_at > last_look || !look_lists_table(look, "new", oid)))
            continue;
        sql_list_oid(&due, oid);
        if (!copied_at)
            sql_list_oid(&unknown, oid);
        will_alter |= copied_at && (*copied_at == LSN_NEVER || field_flag(look, "news"));
    }
    if (mode == DDL_STOP)
        require_tables_on_target(source, target, buf_str(&unknown));
    release_unpublished(source, target, published, look);

    /* The other tables' changes are applied first, up to the copy's snapshot. */
    if (mode == DDL_FOLLOW && due.len > 0)
        job_mark_stale(target, buf_str(&due));

    const WorkList list =
        due.len > 0 ? fit(source, target, buf_str(&due), will_alter) : (WorkList){0};
    buf_free(&unknown);
    buf_free(&due);
    oidmap_clear(&copies, free);
    free(published);
    return list;
}
