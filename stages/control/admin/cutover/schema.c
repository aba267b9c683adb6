/* Whether the target's schema is the source's, as far as it is the job's business. */
#include "cutover.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/share.h"
#include "pg/error.h"
#include "schema/difference.h"
#include "source/publication.h"
#include "store/neighbours.h"

/* A role that only one side has, and that the job logs in with, has its rights for the job's sake.
 */
static Catalog read_side(const Cutover *cutover, Conn *conn)
{
    Conn *other = conn == cutover->source ? cutover->target : cutover->source;
    char *database = query_text(cutover->target, "SELECT current_database()", NO_PARAMS);
    char *role = query_text(conn, "SELECT session_user", NO_PARAMS);
    const bool shared =
        query_run(other, "SELECT FROM pg_roles WHERE rolname = $1", PARAMS(role)) > 0;
    const Catalog catalog = catalog_read(
        conn, &(CatalogTerms){MIN(conn->version, other->version), database, shared ? NULL : role});

    free(role);
    free(database);
    return catalog;
}

static Differences compare(Cutover *cutover, Catalog *present)
{
    OidMap tables =
        publication_describe(cutover->source, cutover->job.publication, cutover->scope.published);
    const Share share = {
        .tables = &tables,
        .everything = cutover->scope.unabridged,
        .alone = cutover->scope.whole && neighbours_count_jobs(cutover->target) == 1,
    };

    catalog_free(&cutover->schema);
    catalog_free(present);
    free(cutover->schema_fingerprint);
    cutover->schema_fingerprint = catalog_fingerprint(cutover->source);
    cutover->schema = read_side(cutover, cutover->source);
    *present = read_side(cutover, cutover->target);
    share_apply(&share, &cutover->schema, present, cutover->target);
    oidmap_clear(&tables, published_table_free);
    return differences_find(&cutover->schema, present, cutover->target);
}

/*
 * Gives the target's database the grants and settings that it lacks, and returns how many. One that
 * is refused remains a difference.
 */
static size_t carry_database(const Cutover *cutover, const Differences *differences)
{
    size_t carried = 0;

    for (const Difference *d = differences->items; d < differences->items + differences->count;
         d++) {
        if (d->object->rank != RANK_DATABASE || d->kind != DIFFERENCE_MISSING || !d->sql)
            continue;

        PGresult *result = query_try(cutover->target, d->sql, NO_PARAMS);
        if (result_is_ok(result))
            carried++;
        else
            log_warning("could not carry the database's %s: %s", d->property,
                        error_message(cutover->target, result));
        PQclear(result);
    }
    return carried;
}

static char *describe(const Difference *difference)
{
    static const char *const endings[] = {
        [DIFFERENCE_MISSING] = "is missing on the target",
        [DIFFERENCE_EXTRA] = "is only on the target",
        [DIFFERENCE_CHANGED] = "differs",
        [DIFFERENCE_IN_THE_WAY] = "has to be made again",
    };

    if (difference->property)
        return xsprintf("%s differs in its %s", difference->object->key, difference->property);
    return xsprintf("%s %s", difference->object->key, endings[difference->kind]);
}

static void report(Cutover *cutover, const Difference *difference)
{
    const bool of_database = difference->object->rank == RANK_DATABASE;

    /* A database is not the job's to answer for, unless it moves all of one into it. */
    const bool tolerable =
        setting_is_on(cutover->settings, SET_ACCEPT_SCHEMA) ||
        (of_database && (!cutover->scope.whole || difference->kind == DIFFERENCE_EXTRA));

    findings_on(&cutover->findings, of_database ? TOPIC_DATABASE : TOPIC_SCHEMA);
    findings_add(&cutover->findings, tolerable ? GRADE_WARN : GRADE_FAIL, describe(difference),
                 xstrdup(difference->sql ? difference->sql
                                         : "-- No statement mends this. Make the object again, as "
                                           "pg_dump --schema-only shows it."));
    cutover->schema_differs |= !tolerable;
}

void compare_schemas(Cutover *cutover)
{
    Catalog present = {0};

    findings_on(&cutover->findings, TOPIC_DATABASE);
    findings_on(&cutover->findings, TOPIC_SCHEMA);

    Differences differences = compare(cutover, &present);
    size_t carried = cutover->scope.whole ? carry_database(cutover, &differences) : 0;

    /* A grant that is not the role's to give fails with no error. */
    if (carried > 0) {
        differences_free(&differences);
        differences = compare(cutover, &present);
    }

    for (size_t i = 0; i < differences.count; i++) {
        report(cutover, &differences.items[i]);
        if (differences.items[i].object->rank == RANK_DATABASE)
            carried = 0;
    }
    findings_on(&cutover->findings, TOPIC_DATABASE);
    if (carried > 0)
        findings_add(&cutover->findings, GRADE_PASS,
                     xsprintf("carried %zu of its own grants and settings", carried), NULL);
    differences_free(&differences);
    catalog_free(&present);
}

bool schema_has_changed(const Cutover *cutover)
{
    char *fingerprint = cutover->schema_fingerprint ? catalog_fingerprint(cutover->source) : NULL;
    const bool touched = fingerprint && strcmp(fingerprint, cutover->schema_fingerprint) != 0;

    free(fingerprint);
    if (!touched)
        return false;

    Catalog now = read_side(cutover, cutover->source);
    const bool changed = catalog_has_changed(&cutover->schema, &now);

    catalog_free(&now);
    return changed;
}
