#include "job/reading.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/doubt.h"
#include "job/ruled.h"
#include "pg/error.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "schema/families.h"
#include "schema/roster.h"
#include "source/fingerprints.h"
#include "source/keyless.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "source/versions.h"

enum {
    LOCK_PATIENCE_MS = 3000
};

const char *reading_mode_name(const json_t *reading)
{
    return json_string_value(json_object_get(reading, "ddl"));
}

static void join(Conn *source, const char *name, const char *sql)
{
    PGresult *result = query_try(source, sql, NO_PARAMS);

    if (result_is_ok(result) || error_is(result, "42710")) {
        log_info("table %s joins the job", name);
    } else if (error_is_transient(source, result) && !error_is(result, "25006")) {
        error_die(source, result, "publish table %s", name);
    } else {
        char *hint = xsprintf("Have its owner run %s.", sql);
        log_full(LOG_WARNING, NULL, hint, "table %s cannot join the job: %s", name,
                 error_message(source, result));
        free(hint);
    }
    PQclear(result);
}

/* A run that has an end gets no later chance at a table that is in use. */
static void tend_keyless(Conn *source)
{
    keyless_tend(source, setting_given(source->settings, SET_UNTIL) ? LOCK_PATIENCE_MS : 0);
}

/*
 * A table gets its chance when it is new, renamed, given an identity or no longer left out by the
 * filter, so one that the user has taken out of the publication stays out. Returns true if any had.
 * Unless `acting`, they are only held to the filter. With `again`, `then` is of this same reading.
 */
static bool join_new_tables(Conn *source, const json_t *last, const OidMap *then, const OidMap *now,
                            bool acting, bool again)
{
    const char *patterns = field_text(last, "tables");
    const bool takes_keyless = keyless_is_allowed(source);
    Buf newcomers = {0};

    for (size_t i = 0; i < now->count; i++) {
        const Fingerprint *fingerprint = now->entries[i].value;
        const Fingerprint *before = oidmap_get(then, fingerprint->oid);

        if (fingerprint->oid != ENUMS_FINGERPRINT && fingerprint->root == 0 &&
            (!before || before->root == 0) &&
            (fingerprint_has_changed(before, fingerprint) ||
             (!again && (ruled_was_omitted(last, fingerprint->oid) ||
                         (takes_keyless && !fingerprint->membership)))))
            sql_list_oid(&newcomers, fingerprint->oid);
    }
    if (newcomers.len == 0)
        return false;

    char *matches = *patterns ? patterns_match(source, patterns, PGS_EXIT_OK) : NULL;
    PGresult *tables =
        query(source,
              "SELECT c.oid, nspname, relname, c.oid::regclass,"
              "  format('ALTER PUBLICATION %I ADD TABLE ONLY %s', $3::text, c.oid::regclass)"
              " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
              " WHERE c.oid = ANY (string_to_array($1, ',')::oid[])"
              "  AND c.oid = ANY (string_to_array(coalesce($2, $1), ',')::oid[]) ORDER BY 1",
              PARAMS(buf_str(&newcomers), matches, conn_job(source)));

    lineage_read(source);
    for (int row = 0; row < PQntuples(tables); row++) {
        const Fingerprint *fingerprint = oidmap_get(now, result_oid(tables, row, 0));

        if (rules_omit_table(rules_of(source->settings), PQgetvalue(tables, row, 1),
                             PQgetvalue(tables, row, 2)))
            continue;
        if (fingerprint->membership || takes_keyless)
            ruled_review_newcomer(last, source, fingerprint->oid);
        if (!acting)
            continue;
        if (fingerprint->membership) {
            join(source, PQgetvalue(tables, row, 3), PQgetvalue(tables, row, 4));
        } else if (takes_keyless) {
            keyless_enlist(source, PQgetvalue(tables, row, 0));
        } else {
            log_full(LOG_WARNING, NULL,
                     "It joins once it has a primary key or REPLICA IDENTITY FULL.",
                     "table %s has no replica identity, and is not part of the job",
                     PQgetvalue(tables, row, 3));
        }
    }
    if (acting && takes_keyless)
        tend_keyless(source);
    PQclear(tables);
    free(matches);
    buf_free(&newcomers);
    return true;
}

static void list_table(json_t *reading, const char *key, uint32_t oid)
{
    json_array_append_new(json_object_get(reading, key), table_id(oid));
}

bool reading_lists_table(const json_t *reading, const char *key, uint32_t oid)
{
    json_t *id = table_id(oid);
    const bool listed = field_lists(reading, key, json_string_value(id));

    json_decref(id);
    return listed;
}

static void compare(json_t *reading, const OidMap *then, const OidMap *now)
{
    const bool following = description_mode(reading) == DDL_FOLLOW;

    for (size_t i = 0; i < now->count; i++) {
        const Fingerprint *fingerprint = now->entries[i].value;
        const Fingerprint *before = oidmap_get(then, fingerprint->oid);

        if (fingerprint->oid == ENUMS_FINGERPRINT)
            json_object_set_new(reading, "enums",
                                json_boolean(fingerprint_has_changed(before, fingerprint)));
        if (fingerprint->root == 0 || !fingerprint_has_changed(before, fingerprint))
            continue;

        list_table(reading, "changed", fingerprint->oid);
        if (fingerprint_calls_for_copy(before, fingerprint, following))
            list_table(reading, !before && fingerprint->root == fingerprint->oid ? "new" : "copied",
                       fingerprint->root);

        /* The changes that it had under its old root must not reach it after its copy. */
        if (!following && before && before->root != fingerprint->root &&
            before->root != fingerprint->oid && before->root != 0)
            list_table(reading, "copied", before->root);
    }
    for (size_t i = 0; i < then->count; i++) {
        const Fingerprint *before = then->entries[i].value;
        const Fingerprint *fingerprint = oidmap_get(now, before->oid);

        if (before->root == 0 || (fingerprint && fingerprint->root != 0))
            continue;
        list_table(reading, "changed", before->oid);
        if (!following && before->root != before->oid && oidmap_get(now, before->root))
            json_array_append_new(
                json_object_get(reading, "left"),
                json_pack("[II]", (json_int_t) before->oid, (json_int_t) before->root));
    }
}

bool reading_copy_misrouted(json_t *reading, Conn *source)
{
    if (json_array_size(json_object_get(reading, "left")) == 0)
        return false;

    char *left = description_text(json_object_get(reading, "left"));
    PGresult *roots =
        query(source,
              "SELECT root FROM (SELECT DISTINCT (pair->>1)::oid FROM jsonb_array_elements($1) pair"
              "  WHERE $2 OR (pair->>0)::oid IN (SELECT oid FROM pg_class)) AS thinned (root)"
              " WHERE EXISTS (SELECT FROM pg_partition_tree(root) t"
              "  JOIN pg_partitioned_table ON partrelid = t.relid, pg_partition_tree(partdefid) d"
              "  WHERE pg_relation_size(d.relid) > 0)",
              PARAMS(left, description_mode(reading) == DDL_MIRROR ? "t" : "f"));
    bool any = false;

    for (int row = 0; row < PQntuples(roots); row++) {
        any |= !reading_lists_table(reading, "copied", result_oid(roots, row, 0));
        list_table(reading, "copied", result_oid(roots, row, 0));
    }
    PQclear(roots);
    free(left);
    return any;
}

static OidMap take_fingerprints(json_t *reading, Conn *source)
{
    char *pulse = versions_read_pulse(source);
    char *text = fingerprints_read(source, field_flag(reading, "own"), ALL_FINGERPRINTS);
    const OidMap fingerprints = fingerprints_parse(text);

    field_set(reading, "pulse", pulse);
    field_set(reading, KEY_FINGERPRINTS, text);
    free(text);
    free(pulse);
    return fingerprints;
}

/* After the fingerprints, so that whatever these have seen is described. */
static void take_versions(json_t *reading, Conn *source)
{
    char *versions = versions_read(source);

    field_set(reading, "versions", versions);
    free(versions);
}

static json_t *new_reading(Conn *source, const json_t *last, bool own)
{
    const char *given = setting_given(source->settings, SET_TABLES)
                            ? setting_text(source->settings, SET_TABLES)
                            : "";
    const char *patterns = last ? field_text(last, "tables") : given;
    const DdlMode mode = (DdlMode) setting_number(source->settings, SET_DDL);
    const bool following = mode == DDL_FOLLOW;
    const bool deepens = mode != description_mode(last) && mode_drops(mode);
    const bool refiltered = mode == DDL_MIRROR && roster_of(last) &&
                            !roster_has_current_rules(rules_of(source->settings), roster_of(last));
    const bool whole =
        own ? !*patterns
            : query_is_true(source, "SELECT puballtables FROM pg_publication WHERE pubname = $1",
                            PARAMS(publication_name(source->settings)));
    const bool was_following = description_mode(last) == DDL_FOLLOW;
    const bool installed = following && trigger_install(source);

    if (!following && was_following)
        trigger_release(source, conn_job(source));

    json_t *reading =
        json_pack("{ss sb sb sb s[] s[] s[] s[]}", "ddl", setting_text(source->settings, SET_DDL),
                  "own", own, "whole", whole, "thorough",
                  !last || installed || deepens || refiltered, "changed", "copied", "new", "left");
    field_set(reading, "tables", patterns);
    field_set(reading, "position", lsn_text(source_mark_now(source)).text);
    return reading;
}

static void list_id(const char *id, const char *then, const char *now, void *ids)
{
    (void) then, (void) now;
    json_array_append_new(ids, json_string(id));
}

/* With the event trigger, descriptions have their place in the stream, and so go by way of that. */
static void describe_changed_versions(json_t *reading, const json_t *last, Conn *source)
{
    const DdlMode mode = description_mode(reading);
    json_t *ids = json_array();

    versions_compare(field_text(last, "versions"), field_text(reading, "versions"), list_id, ids);
    if (mode == DDL_MIRROR)
        json_array_extend(json_object_get(reading, "changed"), ids);
    else if (mode == DDL_FOLLOW && json_array_size(ids) > 0 && !field_flag(reading, "thorough"))
        trigger_announce(source, ids);
    json_decref(ids);
}

json_t *reading_take(Conn *source, const json_t *last, bool with_versions)
{
    const bool own = publication_is_own(source);

    if (last && own && keyless_is_allowed(source))
        tend_keyless(source);

    json_t *reading = new_reading(source, last, own);
    OidMap then = fingerprints_parse(field_text(last, KEY_FINGERPRINTS));
    OidMap now = take_fingerprints(reading, source);
    OidMap seen = {0};

    /* A table that is made meanwhile is new to no later reading, so it gets its chance here. */
    for (bool again = false;
         last && own && join_new_tables(source, last, again ? &seen : &then, &now, true, again);
         again = true) {
        oidmap_clear(&seen, free);
        seen = now;
        now = take_fingerprints(reading, source);
    }
    oidmap_clear(&seen, free);
    if (with_versions)
        take_versions(reading, source);
    if (last)
        compare(reading, &then, &now);
    if (reading_has_versions(last) && with_versions) {
        describe_changed_versions(reading, last, source);
        doubt_review(reading, last, source, &then, &now);
    }
    ruled_review(reading, last, source, &now);
    reading_copy_misrouted(reading, source);
    json_object_set_new(
        reading, "news",
        json_boolean(
            field_flag(reading, "thorough") ||
            !json_equal(json_object_get(last, "ruled"), json_object_get(reading, "ruled")) ||
            !field_is(last, "ddl", setting_text(source->settings, SET_DDL)) ||
            json_array_size(json_object_get(reading, "changed")) > 0 ||
            !field_is(last, "versions", field_text(reading, "versions")) ||
            !field_is(last, KEY_FINGERPRINTS, field_text(reading, KEY_FINGERPRINTS))));
    oidmap_clear(&now, free);
    oidmap_clear(&then, free);
    return reading;
}

void reading_rehearse(Conn *source, const json_t *last)
{
    json_t *reading =
        json_pack("{sb s[] s[]}", "own", publication_is_own(source), "changed", "copied");
    OidMap then = fingerprints_parse(field_text(last, KEY_FINGERPRINTS));
    OidMap now = take_fingerprints(reading, source);

    if (last && field_flag(reading, "own"))
        join_new_tables(source, last, &then, &now, false, false);
    ruled_review(reading, last, source, &now);
    oidmap_clear(&now, free);
    oidmap_clear(&then, free);
    json_decref(reading);
}

void reading_make_thorough(json_t *reading)
{
    json_object_update_new(reading, json_pack("{sb sb}", "thorough", true, "news", true));
}

void reading_refresh(json_t *reading, Conn *source)
{
    field_set(reading, "position", lsn_text(source_mark_now(source)).text);

    OidMap fingerprints = take_fingerprints(reading, source);
    if (reading_has_versions(reading))
        take_versions(reading, source);
    oidmap_clear(&fingerprints, free);
}

json_t *reading_mark_delivered(json_t *extras)
{
    json_object_update_new(extras, json_pack("{sb sb sb s[] s[]}", "delivered", true, "thorough",
                                             false, "enums", false, "changed", "left"));
    return extras;
}

bool reading_must_wait(const Settings *settings)
{
    return setting_given(settings, SET_EXPORTED);
}

json_t *reading_load(const Settings *settings)
{
    json_t *reading = setting_given(settings, SET_READING)
                          ? description_load(setting_text(settings, SET_READING))
                          : NULL;

    if (!reading && setting_given(settings, SET_READING))
        die_hint(PGS_EXIT_USAGE, "The supervisor writes one for each pipe.",
                 "there is no reading of the schema in \"%s\"",
                 setting_text(settings, SET_READING));
    return reading;
}
