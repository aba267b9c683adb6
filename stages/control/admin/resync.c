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
#include "job/request.h"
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
    .settings = SETTINGS(SET_SOURCE, SINK_SETTINGS, SET_JOB, SET_FILTER, SET_TIMEOUT),
};

enum {
    POLL_MS = 100,
    RETRY_MS = 2000, /* a running job lets go of its claim for a moment after a fault */
};

/* Adds the published tables that match to the list. */
static void resolve(Buf *oids, Conn *source, const char *pattern)
{
    char *matches = patterns_match(source, pattern, PGS_EXIT_USAGE);
    OidMap tables = publication_describe(source, publication_name(source->settings), matches);

    if (tables.count == 0) {
        const char *adding =
            publication_adding_sql(source, publication_name(source->settings), matches);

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
static void request(Store *store, Conn *source, const char *oids)
{
    OidMap tables = request_describe(source, oids, (StoredTable){.ours = true, .filled = true});

    store_request_copies(store, &tables);
    for (size_t i = 0; i < tables.count; i++) {
        const StoredTable *table = tables.entries[i].value;

        log_info("table \"%s.%s\" will be copied again", table->schema, table->name);
    }
    oidmap_clear(&tables, stored_table_free);
}

static bool are_current(Store *store, const char *oids)
{
    OidMap tables = store_read_tables(store);
    bool current = true;

    for (size_t i = 0; i < tables.count; i++)
        current &= ((const StoredTable *) tables.entries[i].value)->state == TABLE_CURRENT ||
                   !sql_lists_oid(oids, tables.entries[i].oid);
    oidmap_clear(&tables, stored_table_free);
    return current;
}

/* False if the job stops running before the copies are done. */
static bool wait_for_copies(Store *store, const char *oids)
{
    for (int64_t last_seen = clock_ms(); clock_ms() - last_seen < RETRY_MS;) {
        if (are_current(store, oids))
            return true;
        if (store_is_claimed(store))
            last_seen = clock_ms();
        clock_sleep_ms(POLL_MS);
    }
    return false;
}

static int run(Settings *settings, Operands patterns)
{
    Conn *source = conn_open(settings, CONN_SOURCE);
    const SinkKind sink = store_choose_sink(settings);
    Store *store = store_open(settings, sink);
    Conn *target = sink == SINK_TARGET ? store_conn(store) : NULL;
    Job job = job_read_begun(store);
    Buf oids = {0};
    Findings findings = {0};

    setting_put_default(settings, SET_JOB, job.name);
    job_require_open(settings, &job);

    /* Tables are marked by OID, which means another table or none on another source. */
    if (job.bookmark.system_id != 0 &&
        source_is_other(source, job.bookmark.system_id, job.bookmark.database_oid))
        die_hint(PGS_EXIT_CONTINUITY, "Check --source.", "job \"%s\" belongs to another source",
                 setting_text(settings, SET_JOB));
    if (setting_given(settings, SET_FILTER))
        header_check_filter(keyed_filter_mark(rules_of(settings)), job.filter);
    if (job.publication)
        setting_put(settings, SET_PUBLICATION, job.publication);
    for (size_t i = 0; i < patterns.count; i++)
        resolve(&oids, source, patterns.items[i]);
    if (target) {
        conn_pair(source, target);
        feeders_check(&findings, source, target, buf_str(&oids));
        findings_enforce(&findings, PGS_EXIT_CONFLICT);
    }

    const bool running = store_is_claimed(store);
    request(store, source, buf_str(&oids));
    conn_close(source);
    if (running && wait_for_copies(store, buf_str(&oids))) {
        if (target)
            /* Only now: the job reads its rules again for the copy. */
            ruled_require_in_force(target);
        log_info("the running job has taken the new copy");
    } else {
        if (!target)
            log_info("the job's next run will take the copy");
        puts("unclaimed");
    }

    buf_free(&oids);
    job_free(&job);
    store_close(store);
    return PGS_EXIT_OK;
}

const Subcommand resync_command = {&program, run};
