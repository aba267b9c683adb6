#include "twin.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/checks.h"
#include "job/control.h"
#include "job/fit.h"
#include "job/reading.h"
#include "pg/connect.h"
#include "pg/patterns.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "store/tables.h"

/* The tables $1, and all below them, that hold rows. */
#define LEAVES                                                                                     \
    "SELECT coalesce(relid::oid, t) FROM unnest(string_to_array($1, ',')::oid[]) t"                \
    " LEFT JOIN pg_partition_tree(t) ON true WHERE isleaf IS NOT FALSE"

Twin *twin_open(const Settings *settings)
{
    Twin *twin = xcalloc(1, sizeof *twin);

    settings_require_reversible(settings);
    twin->settings = settings_copy(settings);
    settings_turn_round(&twin->settings);
    twin->settings.of_twin = true;
    twin->source = conn_open(&twin->settings, CONN_SOURCE);
    twin->target = conn_open(&twin->settings, CONN_TARGET);
    conn_pair(twin->source, twin->target);
    twin->job = job_read(twin->target);
    twin->standing = standing_read(twin->target);
    return twin;
}

void twin_close(Twin *twin)
{
    if (!twin)
        return;
    free(twin->landed);
    free(twin->tables);
    job_free(&twin->job);
    conn_close(twin->target);
    conn_close(twin->source);
    settings_free(&twin->settings);
    free(twin);
}

void twin_release_slot(Conn *source)
{
    if (slot_read(source, conn_job(source)).ours)
        slot_drop(source, conn_job(source));
    if (trigger_lists_job(source, conn_job(source)))
        trigger_release(source, conn_job(source));
}

static void report(Findings *findings, Findings *found, const char *lead)
{
    for (const Finding *f = found->items; f < found->items + found->count; f++) {
        if (f->grade >= GRADE_WARN)
            findings_add(findings, f->grade, xsprintf("%s%s", lead, f->problem),
                         xstrdup(f->remedy));
    }
    findings_free(found);
    *found = (Findings){0};
}

/* Rows or columns that the target never got would be overwritten, or seem to be missing. */
static void check_unabridged(Findings *findings, Conn *source, const char *tables)
{
    const char *named = setting_text(source->settings, SET_PUBLICATION);
    OidMap described = publication_describe(source, named, tables);

    for (size_t i = 0; i < described.count; i++) {
        const PublishedTable *table = described.entries[i].value;

        if (table->row_filter || table->has_column_list)
            findings_add(
                findings, GRADE_FAIL,
                xsprintf("the publication filters table \"%s.%s\", so the job cannot be reversed",
                         table->relation->schema, table->relation->name),
                xstrdup("Leave out --with-reverse, or make a job of whole tables."));
    }
    oidmap_clear(&described, published_table_free);
    findings_query(
        findings, GRADE_FAIL, source,
        "SELECT 'the publication leaves out some kinds of change, so the job cannot be reversed',"
        "  'Leave out --with-reverse.' FROM pg_publication WHERE pubname = $1"
        " AND NOT (pubinsert AND pubupdate AND pubdelete AND pubtruncate)",
        PARAMS(named));
}

static void check_name(const Twin *twin, Findings *findings, Conn *target)
{
    const char *name = conn_job(twin->source);
    const bool related = twin->standing.is_reverse || standing_read(target).is_reverse;

    /* One that has no position is all that a kill leaves before the job is known for a twin. */
    if (twin->job.exists ? !related && twin->job.state != JOB_NEW
                         : slot_read(twin->source, name).exists)
        findings_add(findings, GRADE_FAIL,
                     xsprintf("another job or slot has the reverse job's name, \"%s\"", name),
                     xstrdup("Remove that one with \"pgs cleanup\", if it is no longer needed."));
}

static bool has_others(const Twin *twin, const char *tables)
{
    return query_run(twin->source, LEAVES " EXCEPT SELECT unnest(string_to_array($2, ',')::oid[])",
                     PARAMS(tables, twin->landed)) > 0;
}

/* The job's own patterns let later tables join, so they stay unless they take more than it feeds.
 */
static void choose_tables(Twin *twin, Conn *target, bool whole)
{
    char *publication = standing_read_twin_publication(target);
    char *patterns = publication ? NULL : tables_read_patterns(target);
    char *matches = patterns ? patterns_match(twin->source, patterns, PGS_EXIT_OK)
                             : publication_planned_tables(twin->source);

    if (!publication && (has_others(twin, matches) || (!patterns && !whole))) {
        free(patterns);
        free(matches);
        matches = xstrdup(twin->landed);
        patterns =
            query_text(twin->source,
                       "SELECT string_agg(format('\"%s\".\"%s\"', replace(nspname, '\"', '\"\"'),"
                       "  replace(relname, '\"', '\"\"')), ',') FROM pg_class c"
                       " JOIN pg_namespace n ON n.oid = relnamespace"
                       " WHERE c.oid = ANY (string_to_array($1, ',')::oid[])",
                       PARAMS(twin->landed));
    }
    setting_put(&twin->settings, SET_PUBLICATION, publication);
    setting_put(&twin->settings, SET_TABLES, patterns);
    if (publication) {
        twin->tables = publication_tables(twin->source, publication);
    } else {
        twin->tables = query_text(
            twin->source,
            "SELECT concat(string_agg(DISTINCT leaf::text, ',')) FROM (" LEAVES ") AS l (leaf)",
            PARAMS(matches));
    }
    free(matches);
    free(patterns);
    free(publication);
}

static void check_tables(Twin *twin, Findings *findings, Conn *source, Conn *target,
                         const char *tables)
{
    json_t *reading = job_load_reading(target);
    Findings found = {0};

    setting_put_default(&twin->settings, SET_DDL, reading_mode_name(reading));
    twin->landed = standing_list_landed(target, tables);
    choose_tables(twin, target,
                  field_flag(reading, "whole") || publication_covers_database(source, tables));
    json_decref(reading);

    const char *named = setting_text(&twin->settings, SET_PUBLICATION);
    check_source_tables(&found, twin->source, named, twin->tables);
    report(findings, &found, "on the target, ");
    if (named)
        findings_query(
            findings, GRADE_FAIL, twin->source,
            "SELECT format('publication \"%s\" on the target lacks table %s', $3::text, "
            "t::regclass),"
            "  format('Run ALTER PUBLICATION %I ADD TABLE %s there.', $3, t::regclass)"
            " FROM unnest(string_to_array($2, ',')::oid[]) AS fed (t) WHERE t NOT IN (" LEAVES ")",
            PARAMS(twin->tables, twin->landed, named));
}

/* The target may have no tables yet, so the source's are held against themselves. */
static void check_writable(Twin *twin, Findings *found, Conn *source, const char *tables)
{
    WorkList list = worklist_measure(source, tables);
    Findings all = {0};

    fit_tables(&list, source, twin->target, NULL, twin->job.exists, &all);
    for (const Finding *f = all.items; f < all.items + all.count; f++) {
        if (f->topic == TOPIC_TARGET_PRIVILEGES)
            findings_add(found, f->grade, xstrdup(f->problem), xstrdup(f->remedy));
    }
    findings_free(&all);
    free(list.items);
}

void twin_check(Twin *twin, Findings *findings, Conn *source, Conn *target, const char *tables)
{
    Job job = job_read(target);
    Findings found = {0};

    findings_on(findings, TOPIC_REVERSE);
    check_unabridged(findings, source, tables);
    check_name(twin, findings, target);
    if (standing_read(target).fanned_out)
        findings_add(findings, GRADE_FAIL,
                     xstrdup("the target is a fanout's, which cannot be reversed"),
                     xstrdup("Leave out --with-reverse, or feed it with \"pgs run --take-over\"."));
    if (job.state != JOB_NEW)
        check_tables(twin, findings, source, target, tables);
    job_free(&job);

    if (twin->source->version < 170000)
        setting_put(&twin->settings, SET_FAILOVER, NULL);
    check_source_server(&found, twin->source);
    report(findings, &found, "");
    check_target_server(&found, twin->target, NULL);
    check_writable(twin, &found, source, tables);
    report(findings, &found, "");

    findings_query(
        findings, GRADE_WARN, target,
        "SELECT format('role \"%s\" may not fence the target, as going back will take', "
        "current_user),"
        "  format('Run GRANT %s, pg_signal_backend TO %I on the target.', datdba::regrole, "
        "current_user)"
        " FROM pg_database WHERE datname = current_database()"
        " AND NOT (pg_has_role(datdba, 'USAGE') AND pg_has_role('pg_signal_backend', 'USAGE'))",
        NO_PARAMS);
}
