#include "plan.h"

#include <stdlib.h>

#include "fit.h"
#include "mem.h"
#include "pg/publication.h"
#include "pg/source.h"
#include "pg/steps.h"
#include "pg/target.h"

/* In the encoding that both connections already speak. */
static Header describe(Conn *source)
{
    Conn *walsender = conn_open(CONN_WALSENDER);
    char *encoding = xstrdup(PQparameterStatus(source->pg, "client_encoding"));
    const Header header = source_describe(source, walsender, publication_name(), encoding);

    free(encoding);
    conn_close(walsender);
    return header;
}

/* The job is recorded before its slot is made, so a slot without a record is someone else's. */
static void check_slot_is_free(Findings *findings, const Slot *slot, const Job *job)
{
    const bool streaming = slot->active_pid != 0 && slot->confirmed != LSN_NONE;
    const bool left_by_us = job->exists && slot->ours && !streaming;

    if (slot->exists && !left_by_us)
        findings_add(
            findings, GRADE_FAIL,
            xsprintf("replication slot \"%s\" exists on the source, but the target has no "
                     "such job",
                     setting_text(SET_JOB)),
            xstrdup("If it feeds another target, choose another --job. If it is left over, "
                    "remove it with \"pgs cleanup --yes\"."));
}

WorkList plan_new_job(Conn *source, Conn *target, const Job *job)
{
    const char *named = setting_text(SET_PUBLICATION);
    const Slot slot = slot_read(source, setting_text(SET_JOB));
    char *tables = publication_planned_tables(source);
    Findings findings = {0};
    WorkList list = worklist_measure(source, tables);

    check_source_server(&findings, source);
    check_slot_is_free(&findings, &slot, job);
    check_source_tables(&findings, source, named, tables);
    if (check_target_server(&findings, target, source))
        fit_tables(&list, source, target, named, false, &findings);
    if (list.count == 0 && findings.count == 0)
        findings_add(&findings, GRADE_FAIL, xstrdup("there is no table to replicate"),
                     xstrdup("Check the database in --source, and the publication's tables."));
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);

    conn_close(conn_open(CONN_WALSENDER)); /* it may yet be refused, so try before creating */
    if (slot.exists)
        slot_drop(source, setting_text(SET_JOB));
    if (!named)
        publication_create(source, tables);

    Header header = describe(source);
    job_register(target, &header);
    header_free(&header);
    free(tables);
    return list;
}

static void check_continuity(Conn *source, const Job *job)
{
    const char *name = setting_text(SET_JOB);
    const Slot slot = slot_read(source, name);
    Header header = describe(source);

    /* The most telling cause first: another source has neither the publication nor the slot. */
    Bookmark identity = job->bookmark;
    identity.publication_oid = header.publication_oid;
    const bool current = header_check_continues(&header, &identity);

    source_require_publication(&header);
    slot_require_usable(&slot, name);
    header.start = slot.confirmed;
    header_check_continues(&header, &job->bookmark);

    if (!current ||
        query_is_true(source, "SELECT NOT pg_is_in_recovery() AND pg_current_wal_insert_lsn() < $1",
                      PARAMS(lsn_text(job->bookmark.position).text)))
        die_hint(PGS_EXIT_CONTINUITY, HINT_START_AGAIN,
                 "the source has gone back to before the job's timeline or position %s, as after a "
                 "restore",
                 lsn_text(job->bookmark.position).text);
    header_free(&header);
}

/* A published table that the job does not know joins it once the target has such a table. */
static void add_joining_tables(Buf *due, Conn *source, Conn *target, const char *unknown)
{
    OidMap tables = publication_describe(source, publication_name(), unknown);

    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;

        if (target_has_table(target, relation->schema, relation->name))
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
    check_continuity(source, job);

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
