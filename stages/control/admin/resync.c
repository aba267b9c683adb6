/*
 * pgs-resync: marks tables as due for a new copy. If the job is running, it waits until that has
 * taken the copy. Otherwise it prints "unclaimed", and the copy is for its caller or the next run.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "job/control.h"
#include "job/feeders.h"
#include "job/ruled.h"
#include "pg/connect.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "source/publication.h"
#include "source/source.h"
#include "subcommand.h"

static const Program program = {
    .name = "pgs-resync",
    .summary = "mark tables to be copied again, and wait for a running job to do so",
    .remark = "If no run has the job, it prints \"unclaimed\" and leaves the copy to its caller.",
    .operands = "TABLE...",
    .least_operands = 1,
    .example = "pgs-resync --source dbname=shop --target dbname=copy public.orders",
    .settings = SETTINGS(SET_SOURCE, SET_TARGET, SET_JOB, SET_FILTER, SET_TIMEOUT),
};

enum {
    POLL_MS = 100,
    RESTART_MS = 2000, /* a running job lets go of its claim for a moment as it starts afresh */
};

/* Adds the published tables that match to the list. */
static void resolve(Buf *oids, Conn *source, const Job *job, const char *pattern)
{
    char *matches = patterns_match(source, pattern, PGS_EXIT_USAGE);
    OidMap tables = publication_describe(source, job->publication, matches);

    if (tables.count == 0) {
        const char *adding = publication_adding_sql(source, job->publication, matches);

        die_hint(PGS_EXIT_USAGE,
                 adding ? xsprintf("Run %s on the source. Name a partition's root if changes are "
                                   "published through that.",
                                   adding)
                        : NULL,
                 "table %s is not in the job's publication", pattern);
    }
    for (size_t i = 0; i < tables.count; i++)
        sql_list_oid(oids, tables.entries[i].oid);
    oidmap_clear(&tables, published_table_free);
    free(matches);
}

/* A table that is new to the job counts as filled, so that any rows in it are replaced. */
static void mark(Conn *source, Conn *target, const Job *job, const char *oids)
{
    OidMap tables = publication_describe(source, job->publication, oids);

    query_run(target, "BEGIN", NO_PARAMS);
    job_interrupt(target);

    Job latest = job_read(target); /* a cutover cannot come in between any more */
    job_require_open(&latest);
    job_free(&latest);
    for (size_t i = 0; i < tables.count; i++) {
        const Relation *relation = ((const PublishedTable *) tables.entries[i].value)->relation;

        query_run(target,
                  "INSERT INTO pgs.relation (job, source_oid, schema_name, table_name, filled)"
                  " VALUES ($1, $2, $3, $4, true) ON CONFLICT (job, source_oid)"
                  " DO UPDATE SET copied_at = NULL, copying_at = NULL",
                  PARAMS(setting_text(SET_JOB), number_text(relation->oid).text, relation->schema,
                         relation->name));
        log_info("table \"%s.%s\" will be copied again", relation->schema, relation->name);
    }
    query_run(target, "COMMIT", NO_PARAMS);
    oidmap_clear(&tables, published_table_free);
}

/* False if the job stops running before the copies are done. */
static bool wait_for_copies(Conn *target, const char *oids)
{
    for (int64_t last_seen = clock_ms(); clock_ms() - last_seen < RESTART_MS;) {
        if (query_run(target,
                      "SELECT FROM pgs.relation WHERE job = $1 AND " SQL_AWAITS_COPY
                      " AND source_oid = ANY (string_to_array($2, ',')::oid[])",
                      PARAMS(setting_text(SET_JOB), oids)) == 0)
            return true;
        if (job_is_locked(target))
            last_seen = clock_ms();
        clock_sleep_ms(POLL_MS);
    }
    return false;
}

static int run(Operands patterns)
{
    Conn *source = conn_open(CONN_SOURCE);
    Conn *target = conn_open(CONN_TARGET);
    Job job = job_read_started(target);
    Buf oids = {0};
    Findings findings = {0};

    job_require_open(&job);

    /* Tables are marked by OID, which means another table or none on another source. */
    if (source_is_other(source, job.bookmark.system_id, job.bookmark.database_oid))
        die_hint(PGS_EXIT_CONTINUITY, "Check --source.", "job \"%s\" belongs to another source",
                 setting_text(SET_JOB));
    if (setting_given(SET_FILTER))
        header_check_filter(keyed_filter_mark(), job.filter);
    conn_pair(source, target);
    for (size_t i = 0; i < patterns.count; i++)
        resolve(&oids, source, &job, patterns.items[i]);
    feeders_check(&findings, source, target, buf_str(&oids));
    findings_enforce(&findings, PGS_EXIT_CONFLICT);

    const bool running = job_is_locked(target);
    mark(source, target, &job, buf_str(&oids));
    conn_close(source);
    if (running && wait_for_copies(target, buf_str(&oids))) {
        ruled_require_in_force(target); /* only now: the job reads its rules again for the copy */
        log_info("the running job has taken the new copy");
    } else {
        puts("unclaimed");
    }

    buf_free(&oids);
    job_free(&job);
    conn_close(target);
    return PGS_EXIT_OK;
}

const Subcommand resync_command = {&program, run};
