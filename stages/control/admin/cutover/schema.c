/* Whether the target's schema is the source's, as far as it is the job's business. */
#include "cutover.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"

static const Differences *compare(Cutover *cutover)
{
    share_free(&cutover->schemas);
    cutover->schemas =
        share_compare(cutover->source, cutover->target, &cutover->job, &cutover->scope);
    return &cutover->schemas.differences;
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

static void report(Cutover *cutover, const Difference *difference)
{
    const bool of_database = difference->object->rank == RANK_DATABASE;

    /* A database is not the job's to answer for, unless it moves all of one into it. */
    const bool tolerable =
        setting_is_on(cutover->settings, SET_ACCEPT_SCHEMA) || difference->minor ||
        (of_database && (!cutover->scope.whole || difference->kind == DIFFERENCE_EXTRA));

    findings_on(&cutover->findings, of_database ? TOPIC_DATABASE : TOPIC_SCHEMA);
    findings_add(&cutover->findings, tolerable ? GRADE_WARN : GRADE_FAIL,
                 difference_text(difference),
                 xstrdup(difference->sql ? difference->sql
                                         : "-- No statement mends this. Make the object again, as "
                                           "pg_dump --schema-only shows it."));
    cutover->schema_differs |= !tolerable;
}

void compare_schemas(Cutover *cutover)
{
    findings_on(&cutover->findings, TOPIC_DATABASE);
    findings_on(&cutover->findings, TOPIC_SCHEMA);

    const Differences *differences = compare(cutover);
    size_t carried = cutover->scope.whole ? carry_database(cutover, differences) : 0;

    /* A grant that is not the role's to give fails with no error. */
    if (carried > 0)
        differences = compare(cutover);

    for (size_t i = 0; i < differences->count; i++) {
        report(cutover, &differences->items[i]);
        if (differences->items[i].object->rank == RANK_DATABASE)
            carried = 0;
    }
    findings_on(&cutover->findings, TOPIC_DATABASE);
    if (carried > 0)
        findings_add(&cutover->findings, GRADE_PASS,
                     xsprintf("carried %zu of its own grants and settings", carried), NULL);
}
