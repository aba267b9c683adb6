#include "source/publication.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/stop.h"
#include "pg/error.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "schema/families.h"
#include "source/keyless.h"

#define SINK_COMMENT OWNER_COMMENT " Its sink is "

const char *publication_name(const Settings *settings)
{
    return setting_text(settings,
                        setting_given(settings, SET_PUBLICATION) ? SET_PUBLICATION : SET_JOB);
}

bool publication_made_for_job(Conn *source)
{
    return query_is_true(source,
                         "SELECT obj_description(oid, 'pg_publication') ^@ $2"
                         " FROM pg_publication WHERE pubname = $1",
                         PARAMS(conn_job(source), OWNER_COMMENT));
}

bool publication_is_own(Conn *source)
{
    return strcmp(publication_name(source->settings), conn_job(source)) == 0 &&
           publication_made_for_job(source);
}

char *publication_unless_omitted(const Rules *rules, PGresult *tables)
{
    Buf oids = {0};

    for (int row = 0; row < PQntuples(tables); row++) {
        if (!rules_omit_table(rules, PQgetvalue(tables, row, 1), PQgetvalue(tables, row, 2)))
            sql_list_oid(&oids, result_oid(tables, row, 0));
    }
    PQclear(tables);
    return buf_str(&oids);
}

char *publication_tables(Conn *source, const char *name)
{
    lineage_read(source);
    return publication_unless_omitted(
        rules_of(source->settings),
        query(source,
              "SELECT DISTINCT c.oid, nspname, relname"
              " FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t"
              "  JOIN pg_class c ON c.oid = t.relid"
              "  JOIN pg_namespace n ON n.oid = c.relnamespace"
              " WHERE p.pubname = $1 AND n.nspname <> '" STATE_SCHEMA "' AND " SQL_IS_USERS_OWN,
              PARAMS(name)));
}

char *publication_planned_tables(Conn *source)
{
    const char *patterns = setting_text(source->settings, SET_TABLES);

    if (setting_given(source->settings, SET_PUBLICATION) && patterns)
        die_hint(PGS_EXIT_USAGE, "A named publication has its own list of tables; drop one option.",
                 "cannot use --tables together with --publication");
    if (setting_given(source->settings, SET_PUBLICATION))
        return publication_tables(source, publication_name(source->settings));

    lineage_read(source);

    char *matches = patterns ? patterns_match(source, patterns, PGS_EXIT_PREREQUISITE) : NULL;
    char *tables = publication_unless_omitted(
        rules_of(source->settings),
        query(source,
              "SELECT c.oid, nspname, relname"
              " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
              " WHERE c.relkind = 'r' AND " SQL_IS_USER_TABLE
              "  AND ($1::text IS NULL OR c.oid = ANY (string_to_array($1, ',')::oid[]))",
              PARAMS(matches)));
    free(matches);
    return tables;
}

bool publication_covers_database(Conn *source, const char *tables)
{
    return query_run(source,
                     "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
                     " WHERE c.relkind = 'r' AND " SQL_IS_USER_TABLE " EXCEPT SELECT"
                     "  coalesce(relid::oid, t) FROM unnest(string_to_array($1, ',')::oid[]) t"
                     "  LEFT JOIN pg_partition_tree(t) ON true",
                     PARAMS(tables)) == 0;
}

/* From 18, writes to a table fail if its replica identity has an unpublished generated column. */
static bool own_has_generated_columns(const Conn *source)
{
    return source->version >= 180000;
}

bool publication_is_for_other(Conn *source, const char *sink)
{
    return query_is_true(source,
                         "SELECT comment ^@ $2 AND NOT comment ^@ ($2 || $3)"
                         " FROM pg_publication, obj_description(oid, 'pg_publication') comment"
                         " WHERE pubname = $1",
                         PARAMS(conn_job(source), SINK_COMMENT, sink));
}

/* What the ledger of an unfinished start says of identities still holds. */
static void create_with_keyed(Conn *source, const char *tables, const char *sink)
{
    char *sql = query_text(
        source,
        "SELECT format('DROP PUBLICATION IF EXISTS %1$I; CREATE PUBLICATION %1$I %2$s %3$s;"
        "               COMMENT ON PUBLICATION %1$I IS %4$L', $1::text,"
        "  'FOR TABLE ' || string_agg('ONLY ' || c.oid::regclass, ', '), $3::text,"
        "  concat($4::text, $5::text || '.', (SELECT E'\\n\\n\\n' || string_agg(word, ' ')"
        "   FROM pg_publication p, string_to_table(split_part(obj_description(p.oid,"
        "    'pg_publication'), E'\\n', 4), ' ') word WHERE pubname = $1 AND word !~ '[?]')))"
        " FROM pg_class c WHERE oid = ANY (string_to_array($2, ',')::oid[])"
        "  AND NOT " SQL_IS_KEYLESS,
        PARAMS(conn_job(source), tables,
               own_has_generated_columns(source) ? "WITH (publish_generated_columns = stored)" : "",
               sink ? SINK_COMMENT : OWNER_COMMENT, sink));
    PGresult *result = query_try(source, sql, NO_PARAMS);

    if (!result_is_ok(result))
        error_die(source, result, "create publication \"%s\"", conn_job(source));
    PQclear(result);
    free(sql);
}

/* A first copy is of all the tables at once, so it waits for any that is in use. */
void publication_create(Conn *source, const char *tables, const char *sink)
{
    keyless_lock(source);
    create_with_keyed(source, tables, sink);
    keyless_keep_setting(source);

    PGresult *left = query(source,
                           "SELECT unnest(string_to_array($2, ',')::oid[]) EXCEPT SELECT prrelid"
                           " FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid"
                           " WHERE pubname = $1",
                           PARAMS(conn_job(source), tables));
    for (int row = 0; row < PQntuples(left); row++)
        keyless_enlist(source, PQgetvalue(left, row, 0));
    PQclear(left);
    keyless_unlock(source);

    if (keyless_tend(source, INT64_MAX) == KEYLESS_REFUSED) {
        publication_drop(source, NULL);
        die_hint(PGS_EXIT_PREREQUISITE, "Give it a primary key, or leave it out.",
                 "cannot publish a table that has no replica identity");
    }
    if (stop_is_requested())
        exit(PGS_EXIT_OK);
}

char *publication_adding_sql(Conn *source, const char *name, const char *tables)
{
    return query_text(
        source,
        "SELECT concat(string_agg(format('ALTER TABLE %s REPLICA IDENTITY FULL; ', "
        "c.oid::regclass),"
        "   '' ORDER BY c.oid) FILTER (WHERE " SQL_IS_KEYLESS "),"
        "  format('ALTER PUBLICATION %I ADD TABLE ', $1::text),"
        "  string_agg(CASE WHEN relhassubclass THEN 'ONLY ' ELSE '' END || c.oid::regclass, ', '"
        "   ORDER BY c.oid))"
        " FROM pg_class c WHERE relkind = 'r' AND c.oid = ANY (string_to_array($2, ',')::oid[])"
        " HAVING count(*) > 0",
        PARAMS(name, tables));
}

void publication_drop(Conn *source, KeylessVisitor *visit)
{
    Buf sql = {0};

    keyless_lock(source);
    keyless_release(source, true, visit);
    buf_puts(&sql, "DROP PUBLICATION IF EXISTS ");
    sql_put_name(&sql, conn_job(source));
    query_run(source, buf_str(&sql), NO_PARAMS);
    keyless_unlock(source);
    buf_free(&sql);
}

/* A row for each column, or one without a column for a table that has none. */
static PGresult *query_columns(Conn *source, const char *name, const char *tables)
{
    const char *members = "SELECT unnest(string_to_array($2, ',')::oid[]), NULL::int2[], NULL"
                          " WHERE $1::text IS NULL OR true";
    const char *generated = own_has_generated_columns(source) ? "a.attgenerated = 's'" : "false";

    if (name && !*name) {
        generated = "false";
    } else if (name && source->version < 150000) {
        members =
            "SELECT DISTINCT relid, NULL::int2[], NULL FROM pg_get_publication_tables($1::text)"
            " WHERE relid = ANY (string_to_array($2, ',')::oid[])";
    } else if (name) {
        members = "SELECT DISTINCT relid, attrs::int2[], pg_get_expr(qual, relid)"
                  " FROM pg_get_publication_tables($1::text)"
                  " WHERE relid = ANY (string_to_array($2, ',')::oid[])";
        generated = source->version >= 180000 ? "m.columns IS NOT NULL" : "false";
    }

    char *sql = xsprintf(
        "SELECT c.oid, n.nspname, c.relname, c.relreplident, c.relkind = 'p', m.filter,"
        "  a.attname, c.relreplident = 'f' OR a.attnum = ANY (k.columns), a.atttypid, a.atttypmod,"
        "  base.nspname, base.typname, a.attgenerated <> '', cardinality(m.columns) <"
        "   (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)"
        " FROM (%s) AS m (oid, columns, filter)"
        "  JOIN pg_class c ON c.oid = m.oid JOIN pg_namespace n ON n.oid = c.relnamespace"
        "  LEFT JOIN LATERAL (SELECT (indkey::int2[])[:indnkeyatts - 1] FROM pg_index"
        "   WHERE indrelid = c.oid AND CASE c.relreplident WHEN 'd' THEN indisprimary"
        "    WHEN 'i' THEN indisreplident END) AS k (columns) ON true"
        "  LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
        "   AND (m.columns IS NULL OR a.attnum = ANY (m.columns)) AND (a.attgenerated = '' OR %s)"
        "  LEFT JOIN LATERAL (WITH RECURSIVE chain AS ("
        "    SELECT * FROM pg_type WHERE oid = a.atttypid AND a.atttypid >= %d"
        "    UNION ALL SELECT t.* FROM pg_type t JOIN chain ON t.oid = chain.typbasetype)"
        "   SELECT nspname, typname FROM chain JOIN pg_namespace s ON s.oid = typnamespace"
        "   WHERE typbasetype = 0) base ON true"
        " ORDER BY c.oid, a.attnum",
        members, generated, FIRST_USER_OID);
    PGresult *result = query(source, sql, PARAMS(name, tables));

    free(sql);
    return result;
}

static PublishedTable *read_table(const Rules *rules, const PGresult *result, int row)
{
    PublishedTable *table = xcalloc(1, sizeof *table);

    table->relation = xcalloc(1, sizeof *table->relation);
    table->relation->oid = result_oid(result, row, 0);
    table->relation->schema = result_copy(result, row, 1);
    table->relation->name = result_copy(result, row, 2);
    table->relation->identity = (Identity) PQgetvalue(result, row, 3)[0];
    table->partitioned = result_bool(result, row, 4);
    table->has_column_list = result_bool(result, row, 13);
    table->emptied = rules_emptying(rules, table->relation->schema, table->relation->name);
    table->row_filter = table->emptied                ? xstrdup("false")
                        : PQgetisnull(result, row, 5) ? NULL
                                                      : result_copy(result, row, 5);
    return table;
}

OidMap publication_describe(Conn *source, const char *name, const char *tables)
{
    OidMap described = {0};

    if (!*tables)
        return described; /* perhaps for want of the publication */

    lineage_read(source);

    PGresult *result = query_columns(source, name, tables);
    const bool is_for_clone = name && !*name;
    PublishedTable *table = NULL;

    for (int row = 0; row < PQntuples(result); row++) {
        if (!table || table->relation->oid != result_oid(result, row, 0)) {
            table = read_table(rules_of(source->settings), result, row);
            if (is_for_clone)
                table->relation->identity = IDENTITY_NOTHING;
            oidmap_put(&described, table->relation->oid, table);
        }
        if (PQgetisnull(result, row, 6))
            continue;

        Relation *relation = table->relation;
        table->has_generated |= result_bool(result, row, 12);
        *APPEND(relation->columns, relation->column_count) = (Column){
            .name = result_copy(result, row, 6),
            .is_key = !is_for_clone && result_bool(result, row, 7),
            .type_oid = result_oid(result, row, 8),
            .typmod = (int32_t) result_oid(result, row, 9),
            .type_schema = result_copy(result, row, 10),
            .type_name = result_copy(result, row, 11),
        };
    }
    PQclear(result);
    return described;
}

void published_table_free(void *table)
{
    PublishedTable *doomed = table;

    relation_free(doomed->relation);
    free(doomed->row_filter);
    free(doomed);
}
