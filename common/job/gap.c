#include "job/gap.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/reading.h"
#include "source/trigger.h"
#include "source/versions.h"

/* Either fingerprint may be NULL. */
typedef Gap Judge(const Fingerprint *then, const Fingerprint *now, const void *context);

static Gap judge_changes(const char *earlier, const char *later, Judge *judge, const void *context)
{
    OidMap then = fingerprints_parse(earlier);
    OidMap now = fingerprints_parse(later);
    Gap gap = GAP_NONE;

    for (size_t i = 0; i < now.count + then.count; i++) {
        const uint32_t oid = i < now.count ? now.entries[i].oid : then.entries[i - now.count].oid;
        const Fingerprint *before = oidmap_get(&then, oid);
        const Fingerprint *after = oidmap_get(&now, oid);
        const Gap found =
            fingerprint_has_changed(before, after) ? judge(before, after, context) : GAP_NONE;

        gap = MAX(gap, found);
    }
    oidmap_clear(&now, free);
    oidmap_clear(&then, free);
    return gap;
}

typedef struct {
    DdlMode mode;
    bool filtered;
} Regime;

static Regime regime_of(const Settings *settings, const json_t *reading)
{
    return (Regime){description_mode(reading), setting_given(settings, SET_FILTER)};
}

/* The event trigger sees to all but copies and publishing, and to what a filter must be asked. */
static Gap judge_for_mode(const Fingerprint *then, const Fingerprint *now, const void *context)
{
    const Regime *regime = context;

    if (regime->mode == DDL_FOLLOW &&
        (!now || now->oid == ENUMS_FINGERPRINT ||
         !(now->root == 0 || fingerprint_calls_for_copy(then, now, true) || regime->filtered)))
        return GAP_NONE;
    return fingerprint_is_newcomer(then, now) ? GAP_NEWCOMERS : GAP_CHANGES;
}

typedef struct {
    DdlMode mode;
    OidMap fingerprints;
    const OidMap *tables; /* NULL for all that are published */
    Gap gap;
} Weighing;

static void weigh_family(const char *id, const char *then, const char *now, void *context)
{
    Weighing *weighing = context;
    const Fingerprint *table =
        id_is_relation(id) ? oidmap_get(&weighing->fingerprints, id_oid(id)) : NULL;
    const bool concerned = weighing->tables ? fingerprint_belongs_to(table, weighing->tables)
                                            : table && table->root != 0;

    /* A mode that leaves such changes alone has only to see whether they put rows in doubt. */
    if (mode_drops(weighing->mode) || (then && now && strcmp(then, now) != 0))
        weighing->gap = MAX(
            weighing->gap, concerned && weighing->mode != DDL_FOLLOW ? GAP_CHANGES : GAP_NEWCOMERS);
}

/* Any object but a table of the stream can be changed on the target while that goes on. */
static Gap judge_versions(const json_t *earlier, const char *later, const OidMap *tables)
{
    Weighing weighing = {.mode = description_mode(earlier), .tables = tables};

    if (!reading_has_versions(earlier))
        return GAP_NONE;
    weighing.fingerprints = fingerprints_parse(field_text(earlier, KEY_FINGERPRINTS));
    versions_compare(field_text(earlier, "versions"), later, weigh_family, &weighing);
    oidmap_clear(&weighing.fingerprints, free);
    return weighing.gap;
}

Gap gap_since(const json_t *reading, Conn *source, bool at_all)
{
    const Regime regime = regime_of(source->settings, reading);
    char *now = fingerprints_read(source, field_flag(reading, "own"), ALL_FINGERPRINTS);
    Gap gap = judge_changes(field_text(reading, KEY_FINGERPRINTS), now, judge_for_mode, &regime);

    if (gap == GAP_NONE && reading_has_versions(reading)) {
        char *versions = versions_read(source);

        gap = judge_versions(reading, versions, NULL);
        free(versions);
    }
    if (gap == GAP_NONE && at_all && !field_is(reading, KEY_FINGERPRINTS, now))
        gap = GAP_NEWCOMERS;
    if (description_mode(reading) == DDL_FOLLOW && !trigger_serves_job(source))
        gap = GAP_CHANGES;
    free(now);
    return gap;
}

Gap gap_between(const Settings *settings, const json_t *earlier, const json_t *later)
{
    const Regime regime = regime_of(settings, later);

    const Gap of_tables =
        judge_changes(field_text(earlier, KEY_FINGERPRINTS), field_text(later, KEY_FINGERPRINTS),
                      judge_for_mode, &regime);
    const Gap of_objects = judge_versions(earlier, field_text(later, "versions"), NULL);

    return MAX(of_tables, of_objects);
}

static Gap judge_for_tables(const Fingerprint *then, const Fingerprint *now, const void *tables)
{
    return fingerprint_belongs_to(then, tables) || fingerprint_belongs_to(now, tables) ? GAP_CHANGES
                                                                                       : GAP_NONE;
}

bool gap_touches(const json_t *earlier, const json_t *later, const OidMap *tables)
{
    return tables->count > 0 &&
           (judge_changes(field_text(earlier, KEY_FINGERPRINTS),
                          field_text(later, KEY_FINGERPRINTS), judge_for_tables,
                          tables) != GAP_NONE ||
            judge_versions(earlier, field_text(later, "versions"), tables) == GAP_CHANGES);
}

static Gap judge_shape(const Fingerprint *then, const Fingerprint *now, const void *nothing)
{
    (void) nothing;
    return then && now && then->root != 0 && then->shape != now->shape ? GAP_CHANGES : GAP_NONE;
}

bool gap_hides_columns(const json_t *reading, Conn *source)
{
    if (!reading || !setting_given(source->settings, SET_FILTER))
        return false;

    char *now = fingerprints_read(source, false, ALL_FINGERPRINTS);
    const Gap gap = judge_changes(field_text(reading, KEY_FINGERPRINTS), now, judge_shape, NULL);

    free(now);
    return gap != GAP_NONE;
}
