#include "unsent.h"

#include <stdlib.h>

#include "base/mem.h"
#include "cli/dialect.h"
#include "job/request.h"
#include "job/ruled.h"
#include "pg/query.h"
#include "rules/digest.h"
#include "schema/description.h"
#include "source/fingerprints.h"
#include "source/publication.h"

/*
 * The places in which a table is published from birth: the database, a schema, or a partitioned
 * table. Each is "OID/what makes it so", and a place is the same only while that is.
 */
#define NURSERIES                                                                                  \
    "WITH pub AS (SELECT * FROM pg_publication WHERE pubname = $1), nursery (place, reason) AS ("  \
    " SELECT 0::oid, oid FROM pub WHERE puballtables"                                              \
    " UNION SELECT s.refobjid, s.objid FROM pub, pg_depend p JOIN pg_depend s"                     \
    "   USING (classid, objid) WHERE p.refclassid = 'pg_publication'::regclass"                    \
    "  AND p.refobjid = pub.oid AND s.refclassid = 'pg_namespace'::regclass"                       \
    " UNION SELECT t.relid, r.oid FROM pub JOIN pg_publication_rel r ON prpubid = pub.oid,"        \
    "  pg_partition_tree(prrelid) t WHERE NOT isleaf) "

static const char nurseries_sql[] =
    NURSERIES "SELECT coalesce(string_agg(place || '/' || reason, ' '), '') FROM nursery";

/*
 * Each table, and whether it was made in one of the places $3. A system column is as old as its
 * table; ATTACH PARTITION renews the other columns, and SET SCHEMA the tie to the schema.
 */
static const char tables_sql[] =
    NURSERIES "SELECT c.oid, nspname, relname, EXISTS (SELECT FROM nursery, pg_attribute s"
              "  WHERE place || '/' || reason = ANY (string_to_array($3, ' '))"
              "   AND s.attrelid = c.oid AND s.attnum = -1 AND (place = 0"
              "   OR EXISTS (SELECT FROM pg_depend d WHERE (classid, objid) = (c.tableoid, c.oid)"
              "    AND refobjid = place AND place = relnamespace AND d.xmin = s.xmin)"
              "   OR EXISTS (SELECT FROM pg_inherits JOIN pg_attribute a ON a.attrelid = inhrelid"
              "    WHERE inhrelid = c.oid AND inhparent = place AND a.attnum > 0"
              "     AND a.xmin = s.xmin AND a.cmin = s.cmin)))"
              " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
              " WHERE c.oid = ANY (string_to_array($2, ',')::oid[])";

typedef struct {
    OidMap then; /* fingerprints */
    OidMap now;
    OidMap gained; /* a set: the tables that have gained rows that the stream never had */
    json_t
        *holders; /* for the digest of each name that the feed has had, the last OID to bear it */
} Survey;

static Survey survey_begin(const Run *run)
{
    const json_t *holders = json_object_get(run->last, "holders");
    Survey survey = {fingerprints_parse(field_text(run->last, KEY_FINGERPRINTS)),
                     fingerprints_parse(field_text(run->reading, KEY_FINGERPRINTS)),
                     {0},
                     holders ? json_deep_copy(holders) : json_object()};

    for (size_t i = 0; i < survey.now.count; i++) {
        Fingerprint *fingerprint = survey.now.entries[i].value;

        if (fingerprint_has_joined(oidmap_get(&survey.then, fingerprint->oid), fingerprint))
            oidmap_put(&survey.gained, fingerprint->root, fingerprint);
    }
    return survey;
}

/* `row` is one of tables_sql. Returns true if the table is due. */
static bool examine(const Run *run, const Survey *survey, const PGresult *tables, int row,
                    StoredTable *table)
{
    const uint32_t oid = result_oid(tables, row, 0);
    const Fingerprint *then = oidmap_get(&survey->then, oid);
    const Fingerprint *now = oidmap_get(&survey->now, oid);
    const bool was_omitted = ruled_was_omitted(run->last, oid);
    const bool born = !then && now && result_bool(tables, row, 3);
    char *label = sql_table_name(PQgetvalue(tables, row, 1), PQgetvalue(tables, row, 2));
    const Digest name = digest_of(label);
    const json_int_t holder = json_integer_value(json_object_get(survey->holders, name.text));

    json_object_set_new(survey->holders, name.text, json_integer(oid));
    free(label);
    table->filled = born || (then && then->root == oid && !was_omitted);
    table->ours = table->filled || holder != 0;

    /* One that has kept its first file has been logged all along. A root has no file. */
    const bool whole = born && now->file == oid;
    const bool gained = (oidmap_get(&survey->gained, oid) && !whole) || was_omitted;

    /* wal2json itself never sends a row twice. */
    if (dialect_of(run->settings).format == FORMAT_WAL2JSON)
        return gained && !table->filled;
    return gained || (holder != 0 && holder != oid);
}

static void request_newcomers(Run *run, const char *published)
{
    Survey survey = survey_begin(run);
    PGresult *tables = query(
        run->source, tables_sql,
        PARAMS(publication_name(run->settings), published, field_text(run->last, "nurseries")));
    char *nurseries =
        query_text(run->source, nurseries_sql, PARAMS(publication_name(run->settings)));
    OidMap due = {0};

    for (int row = 0; row < PQntuples(tables); row++) {
        StoredTable *table = xcalloc(1, sizeof *table);

        table->schema = result_copy(tables, row, 1);
        table->name = result_copy(tables, row, 2);
        if (examine(run, &survey, tables, row, table) && run->last)
            oidmap_put(&due, result_oid(tables, row, 0), table);
        else
            stored_table_free(table);
    }
    store_request_copies(run->store, &due);
    json_object_set_new(run->reading, "holders", survey.holders);
    field_set(run->reading, "nurseries", nurseries);

    oidmap_clear(&due, stored_table_free);
    oidmap_clear(&survey.gained, NULL);
    oidmap_clear(&survey.now, free);
    oidmap_clear(&survey.then, free);
    free(nurseries);
    PQclear(tables);
}

char *unsent_find(Run *run, const char *published)
{
    OidMap waiting = request_recall(run->store, published, run->job.bookmark.position);
    Buf oids = {0};

    oidmap_clear(&waiting, stored_table_free);
    request_newcomers(run, published);
    waiting = store_read_tables(run->store);
    for (size_t i = 0; i < waiting.count; i++)
        sql_list_oid(&oids, waiting.entries[i].oid);
    oidmap_clear(&waiting, stored_table_free);
    return buf_str(&oids);
}

json_t *unsent_brief(Run *run, bool for_rows)
{
    OidMap tables = store_read_tables(run->store);
    json_t *ids = json_array();

    for (size_t i = 0; i < tables.count; i++) {
        const StoredTable *table = tables.entries[i].value;

        if (for_rows ? table->ours : !table->filled)
            json_array_append_new(ids, table_id(tables.entries[i].oid));
    }
    oidmap_clear(&tables, stored_table_free);
    return json_pack("{so}", for_rows ? "replaced" : "passed", ids);
}

json_t *unsent_leave_out(Run *run, const json_t *ids)
{
    json_t *brief = unsent_brief(run, false);
    json_t *rest = json_array();

    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (!field_lists(brief, "passed", json_string_value(json_array_get(ids, i))))
            json_array_append(rest, json_array_get(ids, i));
    }
    json_decref(brief);
    return rest;
}
