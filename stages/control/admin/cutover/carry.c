#include "carry.h"

#include <stdlib.h>

#include "base/mem.h"
#include "cli/output.h"
#include "pg/usercode.h"
#include "store/cutovers.h"

static const CarriedKind *const kinds[CARRIED_KINDS] = {&sequences, &unlogged_tables,
                                                        &extension_tables, &large_objects};

static bool stays_behind(const Cutover *cutover, const CarriedKind *kind)
{
    return kind->whole_only && !cutover->scope.whole;
}

/* Rows of (name, digest, GRANT). The condition gives $1 a type where a kind does not use it. */
static PGresult *list(const Cutover *cutover, Conn *source, const CarriedKind *kind, bool digests)
{
    char *sql = xsprintf("SELECT name, %s, needed FROM (%s) AS m (oid, name, needed)"
                         " WHERE $1::text IS NULL OR true ORDER BY 1",
                         digests && kind->digest_sql ? kind->digest_sql : "NULL", kind->list_sql);
    PGresult *result =
        query(source, sql, PARAMS(cutover->scope.whole ? NULL : cutover->scope.published));

    free(sql);
    return result;
}

static void survey_kind(Cutover *cutover, const CarriedKind *kind, const PGresult *items)
{
    const int count = PQntuples(items);

    if (count > 0 && stays_behind(cutover, kind)) {
        findings_on(&cutover->findings, kind->topic);
        findings_add(
            &cutover->findings, GRADE_WARN,
            xsprintf("left behind %d %s%s, since the job is filtered or of only some tables", count,
                     kind->noun, output_plural((uint64_t) count)),
            xstrdup("If the application needs any, copy them with pg_dump."));
        return;
    }
    for (int row = 0; row < count; row++) {
        if (PQgetisnull(items, row, 2))
            continue;
        findings_on(&cutover->findings, kind->topic);
        findings_add(
            &cutover->findings, GRADE_FAIL,
            xsprintf("the source's role may not read %s %s", kind->noun, PQgetvalue(items, row, 0)),
            xsprintf("Run %s on the source.", PQgetvalue(items, row, 2)));
    }
}

void carry_survey(Cutover *cutover)
{
    for (size_t k = 0; k < CARRIED_KINDS; k++) {
        PGresult *items = list(cutover, cutover->source, kinds[k], false);

        survey_kind(cutover, kinds[k], items);
        PQclear(items);
    }
}

static char *digest_or_blank(const CarriedKind *kind, Conn *conn, const char *name)
{
    char *digest = kind->digest(conn, name);
    return digest ? digest : xstrdup("");
}

Manifest manifest_read(const Cutover *cutover, Conn *source)
{
    Manifest manifest = {0};

    for (size_t k = 0; k < CARRIED_KINDS; k++) {
        PGresult *rows =
            stays_behind(cutover, kinds[k]) ? NULL : list(cutover, source, kinds[k], true);

        for (int row = 0; row < PQntuples(rows); row++) {
            Item *item = APPEND(manifest.of[k].items, manifest.of[k].count);

            item->name = result_copy(rows, row, 0);
            item->digest = PQgetisnull(rows, row, 1) ? digest_or_blank(kinds[k], source, item->name)
                                                     : result_copy(rows, row, 1);
        }
        PQclear(rows);
    }
    return manifest;
}

void manifest_free(Manifest *manifest)
{
    for (Items *items = manifest->of; items < manifest->of + CARRIED_KINDS; items++) {
        for (size_t i = 0; i < items->count; i++) {
            free(items->items[i].name);
            free(items->items[i].digest);
        }
        free(items->items);
    }
}

char *manifest_difference(const Manifest *before, const Manifest *after)
{
    for (size_t k = 0; k < CARRIED_KINDS; k++) {
        const Items *old = &before->of[k];
        const Items *new = &after->of[k];
        const Items *longer = old->count > new->count ? old : new;

        for (size_t i = 0; i < longer->count; i++) {
            if (i >= MIN(old->count, new->count) ||
                strcmp(old->items[i].name, new->items[i].name) != 0 ||
                strcmp(old->items[i].digest, new->items[i].digest) != 0)
                return xsprintf("%s %s", kinds[k]->noun, longer->items[i].name);
        }
    }
    return NULL;
}

static json_t *index_digests(const Items *items)
{
    json_t *digests = json_object();

    for (size_t i = 0; i < items->count; i++)
        json_object_set_new_nocheck(digests, items->items[i].name,
                                    json_string_nocheck(items->items[i].digest));
    return digests;
}

void carry_all(Cutover *cutover, Conn *frozen, const Manifest *manifest, const Manifest *done)
{
    Findings *findings = &cutover->findings;

    for (size_t k = 0; k < CARRIED_KINDS; k++) {
        const CarriedKind *kind = kinds[k];
        const Items *items = &manifest->of[k];
        const size_t earlier = findings->count;
        json_t *known = index_digests(&done->of[k]);
        size_t carried = 0;

        findings_on(findings, kind->topic);
        for (const Item *item = items->items; item < items->items + items->count; item++) {
            /* A blank digest does not show where an unused sequence stands. */
            if (!*item->digest || !field_is(known, item->name, item->digest))
                carried += kind->carry(cutover, frozen, item);
        }
        json_decref(known);
        if (kind->prune && !stays_behind(cutover, kind))
            kind->prune(cutover, items);

        if (items->count > 0 && findings->count == earlier &&
            (carried > 0 || done->of[k].count == 0))
            findings_add(findings, GRADE_PASS,
                         carried == items->count
                             ? xsprintf("%s %zu", kind->verb, carried)
                             : xsprintf("%s %zu; %zu needed nothing", kind->verb, carried,
                                        items->count - carried),
                         NULL);
    }
}

bool carry_replace(Cutover *cutover, Conn *frozen, const CarriedKind *kind, const Item *item,
                   void (*overwrite)(Cutover *, Conn *, const char *))
{
    Conn *target = cutover->target;
    Carried last = cutovers_read_carried(target, kind->noun, item->name);
    const bool due = !last.source_digest || strcmp(last.source_digest, item->digest) != 0;
    char *digest = due ? digest_or_blank(kind, target, item->name) : NULL;
    const bool spare = due && (setting_is_on(cutover->settings, SET_REPLACE) ||
                               strcmp(digest, item->digest) == 0 ||
                               strcmp(digest, last.target_digest ? last.target_digest : "") == 0);

    free(last.source_digest);
    free(last.target_digest);
    free(digest);
    if (due && !spare)
        findings_add(
            &cutover->findings, GRADE_FAIL,
            xsprintf("%s %s has contents of its own on the target", kind->noun, item->name),
            xstrdup("To overwrite them with the source's, add --replace."));
    if (!spare)
        return false;

    /* The commit that ends the cutover waits for the disk on behalf of all of these. */
    query_run(
        target,
        "BEGIN; SET LOCAL session_replication_role = replica; SET LOCAL synchronous_commit = off",
        NO_PARAMS);
    query_run(target, usercode_enter_sql(target), NO_PARAMS);
    overwrite(cutover, frozen, item->name);
    query_run(target, USERCODE_LEAVE, NO_PARAMS);
    digest = digest_or_blank(kind, target, item->name);
    cutovers_note_carried(target, kind->noun, item->name, item->digest, digest);
    query_run(target, "COMMIT", NO_PARAMS);
    free(digest);
    cutover->carried = true;
    return true;
}
