#include "job/gap.h"

#include <stdlib.h>

#include "base/mem.h"
#include "schema/description.h"
#include "source/trigger.h"

/* Either stamp may be NULL. */
typedef Gap Judge(const Stamp *then, const Stamp *now, const void *context);

static Gap judge_changes(const char *earlier, const char *later, Judge *judge, const void *context)
{
    OidMap then = stamps_parse(earlier);
    OidMap now = stamps_parse(later);
    Gap gap = GAP_NONE;

    for (size_t i = 0; i < now.count + then.count; i++) {
        const uint32_t oid = i < now.count ? now.entries[i].oid : then.entries[i - now.count].oid;
        const Stamp *before = oidmap_get(&then, oid);
        const Stamp *after = oidmap_get(&now, oid);
        const Gap found =
            stamp_has_changed(before, after) ? judge(before, after, context) : GAP_NONE;

        gap = MAX(gap, found);
    }
    oidmap_clear(&now, free);
    oidmap_clear(&then, free);
    return gap;
}

/* The event trigger sees to all but copies and publishing, and to what a filter must be asked. */
static Gap judge_for_mode(const Stamp *then, const Stamp *now, const void *look)
{
    if (description_mode(look) == DDL_FOLLOW &&
        (!now || now->oid == ENUMS_STAMP ||
         !(now->root == 0 || stamp_calls_for_copy(then, now, true) || setting_given(SET_FILTER))))
        return GAP_NONE;
    return stamp_is_newcomer(then, now) ? GAP_NEWCOMERS : GAP_CHANGES;
}

Gap gap_since(const json_t *look, Conn *source, bool at_all)
{
    char *now = stamps_read(source, field_flag(look, "own"), ALL_STAMPS);
    Gap gap = judge_changes(field_text(look, "stamps"), now, judge_for_mode, look);

    if (gap == GAP_NONE && at_all && !field_is(look, "stamps", now))
        gap = GAP_NEWCOMERS;
    if (description_mode(look) == DDL_FOLLOW && !trigger_serves_job(source))
        gap = GAP_CHANGES;
    free(now);
    return gap;
}

Gap gap_between(const json_t *earlier, const json_t *later)
{
    return judge_changes(field_text(earlier, "stamps"), field_text(later, "stamps"), judge_for_mode,
                         later);
}

static Gap judge_for_tables(const Stamp *then, const Stamp *now, const void *tables)
{
    return stamp_belongs_to(then, tables) || stamp_belongs_to(now, tables) ? GAP_CHANGES : GAP_NONE;
}

bool gap_touches(const json_t *earlier, const json_t *later, const OidMap *tables)
{
    return tables->count > 0 &&
           judge_changes(field_text(earlier, "stamps"), field_text(later, "stamps"),
                         judge_for_tables, tables) != GAP_NONE;
}

static Gap judge_shape(const Stamp *then, const Stamp *now, const void *nothing)
{
    (void) nothing;
    return then && now && then->root != 0 && then->shape != now->shape ? GAP_CHANGES : GAP_NONE;
}

bool gap_hides_columns(const json_t *look, Conn *source)
{
    if (!look || !setting_given(SET_FILTER))
        return false;

    char *now = stamps_read(source, false, ALL_STAMPS);
    const Gap gap = judge_changes(field_text(look, "stamps"), now, judge_shape, NULL);

    free(now);
    return gap != GAP_NONE;
}
