/*
 * A cutover keeps only a snapshot of the target, since reading the tables would be downtime. A row
 * that was inserted or updated later is one that the snapshot does not see. A row that was deleted
 * shows in the count, which at the cutover was the source's: its present one, less what the slot
 * still holds.
 */
#include "reopen.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hint.h"
#include "base/mem.h"
#include "job/control.h"
#include "job/feeders.h"
#include "job/pending.h"
#include "pg/connect.h"
#include "source/export.h"
#include "source/publication.h"
#include "store/cutovers.h"
#include "store/standing.h"
#include "store/tables.h"

/* Of tables_list_on_target(). */
enum {
    FIELD_OID,
    FIELD_LABEL,
    FIELD_SCAN, /* NULL if the table is gone */
};

typedef struct {
    Conn *source; /* in a snapshot */
    Conn *target;
    OidMap published;
    OidMap pending;    /* up to that snapshot */
    char *seen;        /* the target's snapshot at the cutover, or NULL if none was kept */
    bool counts_agree; /* the stream has every change to a table's count */
} Inquiry;

static int64_t count_at_cutover(const Inquiry *inquiry, const PublishedTable *table,
                                const Pending *pending)
{
    char *name = sql_table_name(table->relation->schema, table->relation->name);
    char *sql = xsprintf("SELECT count(*) FROM %s%s WHERE %s", table->partitioned ? "" : "ONLY ",
                         name, table->row_filter ? table->row_filter : "true");
    PGresult *result = query(inquiry->source, sql, NO_PARAMS);
    const int64_t count = (int64_t) result_number(result, 0, 0) - (pending ? pending->growth : 0);

    PQclear(result);
    free(sql);
    free(name);
    return count;
}

/* Why the table cannot be taken to be as the cutover left it, newly allocated; or NULL. */
static char *find_writes(const Inquiry *inquiry, uint32_t oid, const char *scan)
{
    const PublishedTable *table = oidmap_get(&inquiry->published, oid);
    const Pending *pending = oidmap_get(&inquiry->pending, oid);

    if (!scan)
        return table ? xstrdup("dropped or renamed") : NULL;
    if (!inquiry->seen || !inquiry->counts_agree)
        return xstrdup(inquiry->seen ? "cannot tell, as not every kind of change is published"
                                     : "cannot tell, as an older pgs made the cutover");

    /* A row's xmin has only the low 32 bits of its transaction's id. */
    char *sql =
        xsprintf("SELECT count(*), count(*) FILTER (WHERE NOT pg_visible_in_snapshot("
                 "  (newest - ((newest - t.xmin::text::int8) & 4294967295))::text::xid8, $1))"
                 " FROM (SELECT xmin FROM %s) t (xmin),"
                 "  CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS int8) newest",
                 scan);
    PGresult *result = query(inquiry->target, sql, PARAMS(inquiry->seen));
    const int64_t rows = (int64_t) result_number(result, 0, 0);
    const uint64_t newer = result_number(result, 0, 1);

    PQclear(result);
    free(sql);
    if (newer > 0)
        return xsprintf("rows inserted or updated: %" PRIu64, newer);

    /* No delete can be undone in a table that the job has lost, or is about to empty. */
    if (!table || (pending && pending->truncated))
        return NULL;

    const int64_t expected = count_at_cutover(inquiry, table, pending);
    return rows == expected ? NULL
                            : xsprintf("%" PRId64 " rows in place of %" PRId64, rows, expected);
}

/* Lists the tables' names with the reasons in `names`, and returns their OIDs. */
static char *find_written_tables(Conn *source, Conn *target, const Job *job, const char *oids,
                                 Buf *names)
{
    char *encoding = xstrdup(PQparameterStatus(source->pg, "client_encoding"));
    Export export = export_create(source, false);

    conn_set_encoding(source, encoding);
    Inquiry inquiry = {.source = source,
                       .target = target,
                       .pending = pending_read(source, job, export.lsn),
                       .seen = cutovers_read_snapshot(target)};
    PGresult *tables = tables_list_on_target(target);
    Buf written = {0};

    export_begin(&export, source);
    inquiry.published = publication_describe(source, job->publication, oids);
    inquiry.counts_agree = query_is_true(source,
                                         "SELECT pubinsert AND pubupdate AND pubdelete"
                                         " FROM pg_publication WHERE pubname = $1",
                                         PARAMS(job->publication));
    for (int row = 0; row < PQntuples(tables); row++) {
        const uint32_t oid = result_oid(tables, row, FIELD_OID);
        char *reason = find_writes(
            &inquiry, oid,
            PQgetisnull(tables, row, FIELD_SCAN) ? NULL : PQgetvalue(tables, row, FIELD_SCAN));

        if (reason) {
            buf_printf(names, "%s\"%s\" (%s)", names->len > 0 ? ", " : "",
                       PQgetvalue(tables, row, FIELD_LABEL), reason);
            sql_list_oid(&written, oid);
        }
        free(reason);
    }

    PQclear(tables);
    oidmap_clear(&inquiry.published, published_table_free);
    oidmap_clear(&inquiry.pending, free);
    free(inquiry.seen);
    export_close(&export);
    free(encoding);
    return buf_str(&written);
}

void reopen(Conn *target, const Job *job)
{
    const Standing standing = standing_read(target);

    if (standing.reverse_from != LSN_NONE && standing.step == CUTOVER_IDLE)
        die_hint(PGS_EXIT_CONTINUITY,
                 xsprintf("To go back, cut that one over: \"pgs cutover%s\".",
                          setting_is_on(target->settings, SET_REVERSED) ? "" : " --reverse"),
                 "cannot reopen job \"%s\": a job in the other direction has taken its place",
                 conn_job(target));

    Conn *source = conn_open(target->settings, CONN_SOURCE);
    Findings findings = {0};
    Buf names = {0};

    conn_pair(source, target);
    job_require_source(source, target, job);

    char *oids = publication_tables(source, job->publication);
    feeders_check(&findings, source, target, oids);
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);

    char *written = find_written_tables(source, target, job, oids, &names);
    if (*written && !setting_is_on(target->settings, SET_REPLACE))
        die_hint(
            PGS_EXIT_CONFLICT,
            for_job(
                "\"pgs verify\" shows how the two sides differ. To give up those writes, and copy "
                "these tables again, add --replace."),
            "cannot reopen job \"%s\" over writes to the target since its cutover: %s",
            conn_job(target), buf_str(&names));

    cutovers_undo(target, written);
    log_warning("job \"%s\" was cut over, and now follows its source again", conn_job(target));
    if (*written)
        log_warning("these tables will be copied again: %s", buf_str(&names));

    buf_free(&names);
    free(written);
    free(oids);
    conn_close(source);
}
