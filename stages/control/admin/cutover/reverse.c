/*
 * The way back is an ordinary job, whose first copy has the schema's descriptions and no rows.
 *
 * All of it is made while the application is still up, so its slot begins with this job's own
 * writes. It stays dormant until it is given the position of the transaction that cut this job
 * over: all that this job wrote lies before that, and all that the application writes comes after.
 */
#include "cutover.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "job/control.h"
#include "job/reading.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"

/* The slot goes first, since without the job nothing would tell whose that is. */
static void remove_job(Twin *twin)
{
    if (!twin->job.exists)
        return;
    if (!job_lock(twin->target, setting_number(&twin->settings, SET_TIMEOUT)))
        die_hint(PGS_EXIT_PREREQUISITE, "Stop that run, then run this again.",
                 "job \"%s\" is still running", conn_job(twin->target));
    twin_release_slot(twin->source);
    if (publication_made_for_job(twin->source))
        publication_drop(twin->source, NULL);
    job_forget(twin->target);
    query_run(twin->target, "SELECT pg_advisory_unlock_all()", NO_PARAMS);
}

void reverse_abandon(const Settings *settings)
{
    Twin *twin = twin_open(settings);

    if (twin->standing.dormant)
        remove_job(twin);
    twin_close(twin);
}

static void register_job(Twin *twin, const char *named)
{
    Header header = continuity_describe(twin->source);

    job_register(twin->target, &header);
    standing_make_dormant(twin->target, named);
    header_free(&header);
}

static void publish(Twin *twin)
{
    if (!setting_given(&twin->settings, SET_PUBLICATION)) {
        Store *store = store_open(&twin->settings, SINK_TARGET);
        char *sink = store_name_sink(store);

        publication_create(twin->source, twin->tables, sink);
        free(sink);
        store_close(store);
    }

    Header header = continuity_describe(twin->source);
    standing_set_publication(twin->target, header.publication_oid);
    header_free(&header);
}

/* pgs-snapshot | pgs-apply, with no table to copy. It makes the slot. */
static void describe_schema(Twin *twin)
{
    json_t *reading = reading_take(twin->source, NULL, true);
    Settings own = settings_copy(&twin->settings);
    FILE *file = tmpfile();
    int to_apply = -1;
    int receipts = -1;

    if (!file || json_dumpf(reading, file, JSON_COMPACT) != 0 || fflush(file) != 0)
        die_errno("could not write a temporary file");

    char *path = xsprintf("/dev/fd/%d", fileno(file));
    setting_put(&own, SET_READING, path);
    setting_put(&own, SET_WORK, "/dev/null");
    settings_export(&own);

    char apply_name[] = "pgs-apply";
    char snapshot_name[] = "pgs-snapshot";
    const pid_t apply = process_start_piped((char *[]){apply_name, NULL}, &to_apply, &receipts);
    const pid_t snapshot = process_start((char *[]){snapshot_name, NULL}, to_apply, -1);

    close(to_apply);

    const int snapshot_code = process_wait(snapshot);
    if (process_wait(apply) != 0 || snapshot_code != 0)
        die(PGS_EXIT_FAILURE, "could not set up job \"%s\"", conn_job(twin->source));
    close(receipts);
    free(path);
    (void) fclose(file);
    settings_free(&own);
    json_decref(reading);
}

/* A named publication may have tables that this job does not feed. The twin will copy those. */
static void adopt_tables(Twin *twin)
{
    char *fed = query_text(
        twin->source,
        "SELECT concat(string_agg(t::text, ',')) FROM unnest(string_to_array($1, ',')::oid[]) t"
        " WHERE ARRAY(SELECT t UNION SELECT relid FROM pg_partition_tree(t))"
        "  && string_to_array($2, ',')::oid[]",
        PARAMS(twin->tables, twin->landed));
    OidMap tables = publication_describe(twin->source, NULL, fed);

    query_run(twin->target, "BEGIN", NO_PARAMS);
    for (size_t i = 0; i < tables.count; i++)
        standing_adopt_table(twin->target,
                             ((const PublishedTable *) tables.entries[i].value)->relation);
    query_run(twin->target, "COMMIT", NO_PARAMS);
    oidmap_clear(&tables, published_table_free);
    free(fed);
}

void reverse_prepare(Cutover *cutover)
{
    Twin *twin = cutover->twin;

    findings_on(&cutover->findings, TOPIC_REVERSE);
    cutover->progress->twin_begun = true;
    remove_job(twin);
    job_choose_encoding(&twin->settings, twin->source, twin->target);
    register_job(twin, publication_is_own(cutover->source) ? NULL : cutover->job.publication);
    publish(twin);
    describe_schema(twin);
    adopt_tables(twin);
}

void reverse_wake(Cutover *cutover)
{
    Twin *twin = cutover->twin;
    const Lsn from = standing_read(cutover->target).reverse_from;

    findings_on(&cutover->findings, TOPIC_REVERSE);
    standing_wake(twin->target, cutover->target, from);

    /* This only frees WAL, and a run that has the slot already will do the same. */
    PQclear(query_try(twin->source,
                      "SELECT pg_replication_slot_advance(slot_name, $2) FROM pg_replication_slots"
                      " WHERE slot_name = $1 AND confirmed_flush_lsn < $2",
                      PARAMS(conn_job(twin->source), lsn_text(from).text)));
    findings_add(&cutover->findings, GRADE_PASS,
                 xsprintf("job \"%s\" leads back, from %s on the target", conn_job(twin->source),
                          lsn_text(from).text),
                 NULL);
}
