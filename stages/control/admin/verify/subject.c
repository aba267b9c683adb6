#include "subject.h"

#include <stdlib.h>

#include "pg/query.h"
#include "rules/rules.h"
#include "store/copies.h"
#include "store/shards.h"

/* Lists of columns, as SQL. */
typedef struct {
    Buf row;
    Buf key;
    Buf key_json;
} Lists;

bool subject_hashes_agree(const Pool *pool)
{
    static const char probe[] =
        "SELECT current_setting('server_encoding') || hashtextextended('of either byte order', 0)";
    char *source = query_text(pool->lanes[SOURCE].conn, probe, NO_PARAMS);
    char *target = query_text(pool->lanes[TARGET].conn, probe, NO_PARAMS);
    const bool agree = strcmp(source, target) == 0;

    free(source);
    free(target);
    return agree;
}

/*
 * Rows are hashed as text, since that is how they travel. The types' own hash functions would take
 * 1.0 for 1.00, and many types have none.
 */
static char *hash_of(Buf *columns, bool portable)
{
    return xsprintf(portable ? "('x' || encode(substr(sha256(convert_to(ROW(%s)::text,"
                               " pg_client_encoding())), 1, 8), 'hex'))::bit(64)::int8"
                             : "hashtextextended(ROW(%s)::text, 0)",
                    buf_str(columns));
}

static void add_item(Buf *list, const char *item)
{
    buf_printf(list, "%s%s", list->len > 0 ? ", " : "", item);
}

/* `type` is what to convert the value to, as pgs-apply does, or NULL. */
static void add_column(Lists *lists, const char *name, const char *type, bool in_key)
{
    Buf quoted = {0};

    sql_put_name(&quoted, name);
    const char *column = buf_str(&quoted);
    char *value = type ? xsprintf("CASE num_nulls(%s) WHEN 0 THEN format('%%s', %s) END::%s",
                                  column, column, type)
                       : xstrdup(column);

    add_item(&lists->row, value);
    if (in_key) {
        add_item(&lists->key, value);
        add_item(&lists->key_json, "");
        sql_put_literal(&lists->key_json, name);
        buf_printf(&lists->key_json, ", (%s)::text", value);
    }
    free(value);
    buf_free(&quoted);
}

/* pg_class shows a table as the snapshot saw it, and the function shows it as it is now. */
static char *intact_sql(const char *name, uint32_t oid)
{
    Buf sql = {0};

    buf_puts(&sql, "(SELECT to_regclass(");
    sql_put_literal(&sql, name);
    buf_printf(&sql,
               ") = %u AND bool_and(relfilenode = coalesce(pg_relation_filenode(oid), 0))"
               " FROM pg_class WHERE oid = ANY (%u::oid"
               "  || ARRAY(SELECT relid::oid FROM pg_partition_tree(%u))))",
               oid, oid, oid);
    return buf_str(&sql);
}

static Reading reading_of(Lists *lists, bool keyed, bool portable)
{
    return (Reading){
        .row_hash = hash_of(&lists->row, portable),
        .key_hash = hash_of(keyed ? &lists->key : &lists->row, portable),
        .key = keyed ? xsprintf("json_build_object(%s)", buf_str(&lists->key_json))
                     : xstrdup("json_build_object('ctid', ctid)"),
    };
}

static void aim(Reading *reading, Landing table, uint32_t oid, bool partitioned, const char *filter)
{
    char *name = sql_table_name(table.schema, table.table);

    reading->rows =
        xsprintf("%s%s WHERE (%s)", partitioned ? "" : "ONLY ", name, filter ? filter : "true");
    reading->intact = intact_sql(name, oid);
    free(name);
}

static int find_row(const PGresult *result, const char *name)
{
    for (int row = 0; row < PQntuples(result); row++) {
        if (strcmp(PQgetvalue(result, row, 0), name) == 0)
            return row;
    }
    return -1;
}

static bool lacks(Subject *subject, char *problem)
{
    subject->outcome = OUTCOME_MISSING;
    json_object_set_new(subject->report, "problem", output_text(problem));
    free(problem);
    return false;
}

/* The type of a row of `theirs` if values change on their way into it, or else NULL. */
static const char *conversion(const Column *column, const PGresult *theirs, int row)
{
    const uint32_t type = result_oid(theirs, row, 1);
    const bool same =
        type == column->type_oid && (int32_t) result_oid(theirs, row, 2) == column->typmod;

    return same || type >= FIRST_USER_OID ? NULL : PQgetvalue(theirs, row, 3);
}

/* `theirs` has a row for each column of the target's table. */
static bool read_columns(Subject *subject, Conn *source, const Relation *relation,
                         const PGresult *theirs, bool portable)
{
    PGresult *key = query(source,
                          "SELECT attname FROM pg_attribute, (SELECT * FROM pg_index"
                          "  WHERE indrelid = $1 AND (indisprimary OR indisreplident)"
                          "  ORDER BY indisreplident DESC LIMIT 1) i WHERE attrelid = indrelid"
                          " AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])",
                          PARAMS(number_text(relation->oid).text));
    Lists lists[SIDES] = {0};
    int key_columns = 0;
    bool complete = true;

    for (size_t i = 0; i < relation->column_count && complete; i++) {
        const Column *column = &relation->columns[i];
        const Rule *rule = rules_for_column(rules_of(source->settings), relation->schema,
                                            relation->name, column->name);
        const int row = find_row(theirs, column->name);
        const bool in_key = find_row(key, column->name) >= 0;

        if (rule && rule->action != RULE_OMIT) {
            json_array_append_new(json_object_get(subject->report, "masked_columns"),
                                  output_text(column->name));
        } else if (!rule && row < 0) {
            complete = lacks(subject, xsprintf("the target has no column \"%s\"", column->name));
        } else if (!rule) {
            add_column(&lists[SOURCE], column->name, conversion(column, theirs, row), in_key);
            add_column(&lists[TARGET], column->name, NULL, in_key);
            key_columns += in_key;
        }
    }

    for (Side side = 0; side < SIDES; side++) {
        subject->readings[side] =
            reading_of(&lists[side], key_columns > 0 && key_columns == PQntuples(key), portable);
        buf_free(&lists[side].row);
        buf_free(&lists[side].key);
        buf_free(&lists[side].key_json);
    }
    PQclear(key);
    return complete;
}

void subject_start_report(Subject *subject, Landing name, Landing landing)
{
    subject_free(subject);
    subject->report = json_pack(
        "{so so so so sn sn sn sn s[] s[] sb sn}", "schema", output_text(name.schema), "table",
        output_text(name.table), "target_schema", output_text(landing.schema), "target_table",
        output_text(landing.table), "result", "problem", "source_rows", "target_rows",
        "masked_columns", "differences", "more_differences", false, "repair");
}

bool subject_describe(Subject *subject, const Pool *pool, const PublishedTable *table,
                      bool portable)
{
    const Relation *relation = table->relation;
    const Landing landing =
        rules_landing(rules_of(pool->settings), relation->schema, relation->name);
    Conn *target = pool->lanes[TARGET].conn;
    const Lsn copied_at = copies_read_position(target, relation->oid);
    PGresult *theirs =
        query(target,
              "SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod),"
              "  c.oid, relkind = 'p'"
              " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_attribute"
              "  ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
              " WHERE nspname = $1 AND relname = $2",
              PARAMS(landing.schema, landing.table));
    bool ready = false;

    subject_start_report(subject, (Landing){relation->schema, relation->name}, landing);
    if (copied_at == LSN_NONE && !tables_has(target, relation->oid))
        lacks(subject, xstrdup("it is not part of the job"));
    else if (PQntuples(theirs) == 0)
        lacks(subject, xstrdup("the target has no such table"));
    else if (copied_at != LSN_NONE && copied_at <= pool->position)
        ready = read_columns(subject, pool->lanes[SOURCE].conn, relation, theirs, portable);

    if (ready) {
        char *own = shard_condition(target);

        aim(&subject->readings[SOURCE], (Landing){relation->schema, relation->name}, relation->oid,
            table->partitioned, table->row_filter);
        aim(&subject->readings[TARGET], landing, result_oid(theirs, 0, 4),
            result_bool(theirs, 0, 5), own);
        free(own);
    }
    PQclear(theirs);
    return ready;
}

void subject_free(Subject *subject)
{
    for (Reading *reading = subject->readings; reading < subject->readings + SIDES; reading++) {
        free(reading->rows);
        free(reading->row_hash);
        free(reading->key_hash);
        free(reading->key);
        free(reading->intact);
        *reading = (Reading){0};
    }
    json_decref(subject->report);
    subject->report = NULL;
}
