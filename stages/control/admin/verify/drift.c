#include "drift.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/output.h"
#include "job/control.h"
#include "job/share.h"
#include "schema/description.h"
#include "store/objects.h"
#include "store/omissions.h"
#include "store/readings.h"

/* Without TEMPORARY, a definition that two servers print in two ways would seem to differ. */
static bool can_answer(Conn *source, Conn *target, const Scope *scope)
{
    return scope->whole && mode_drops(readings_load_summary(target).mode) &&
           query_is_true(target, "SELECT has_database_privilege(current_database(), 'TEMPORARY')",
                         NO_PARAMS) &&
           !omissions_have_steps(target) && job_has_schema(source, target, LSN_NEVER);
}

static bool is_of(const json_t *families, const CatalogObject *object)
{
    while (object->parent)
        object = object->parent;
    return json_object_get(families, object->id) != NULL;
}

json_t *drift_find(Conn *source, Conn *target, const Job *job, const Scope *scope)
{
    /* Any change that overlaps the comparison shows either here or afterwards. */
    json_t *families = can_answer(source, target, scope) ? objects_read_kept(target) : NULL;
    Schemas schemas = share_compare(source, target, job, scope);
    const Differences *all = &schemas.differences;
    const bool steady = all->count > 0 && families && can_answer(source, target, scope) &&
                        !share_has_changed(&schemas, source, target);
    json_t *drift = json_array();

    for (const Difference *d = all->items; d < all->items + all->count; d++) {
        const bool lacks = d->kind == DIFFERENCE_MISSING || d->kind == DIFFERENCE_CHANGED;
        char *problem = difference_text(d);

        /* A cutover carries these. */
        if (d->object->rank != RANK_DATABASE)
            json_array_append_new(
                drift, json_pack("{so so sb}", "problem", output_text(problem), "repair",
                                 output_text(d->sql), "fails",
                                 steady && lacks && !d->minor && is_of(families, d->object)));
        free(problem);
    }
    share_free(&schemas);
    json_decref(families);
    return drift;
}

bool drift_fails(const json_t *drift)
{
    bool fails = false;

    for (size_t i = 0; i < json_array_size(drift); i++)
        fails |= field_flag(json_array_get(drift, i), "fails");
    return fails;
}

void drift_print(const json_t *drift)
{
    if (json_array_size(drift) > 0)
        printf("\nIn the schema:\n");
    for (size_t i = 0; i < json_array_size(drift); i++) {
        const json_t *difference = json_array_get(drift, i);

        printf("  %s\n", field_text(difference, "problem"));
        if (output_field(difference, "repair"))
            printf("    %s\n", field_text(difference, "repair"));
    }
}
