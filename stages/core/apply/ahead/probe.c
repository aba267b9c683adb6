/*
 * In this SQL, `u` is the rows unpacked from the arrays, `o` the row that each is to replace, and
 * `n` the new row, whose columns have the table's names so that its definitions apply as they are.
 */
#include "probe.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "sink/target.h"

/*
 * The server prints a definition for the search_path of the moment. Under another, its names could
 * mean functions that the writer never runs. The query itself has been parsed by then.
 */
#define UNDER_PATH "(SELECT set_config('search_path', $2, true)) IS NOT NULL"

/* A number and two closing parentheses follow. */
#define OPERATOR_OF_STRATEGY                                                                       \
    "(SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator"      \
    " WHERE oid = (SELECT amopopr FROM pg_amop WHERE amopfamily = opcfamily"                       \
    "  AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = "

/* A row for each key of each index. One that takes the whole row has no place among `n`'s names. */
static const char keys_sql[] =
    "SELECT n + 1 = indnkeyatts, attname, coalesce(pg_get_expr(indpred, indrelid), 'true'),"
    "  concat('(', pg_get_indexdef(indexrelid, n + 1, false), ')',"
    "   '::' || format_type(base.oid, -1),"
    "   ' COLLATE ' || nullif(indcollation[n], 0)::regcollation),"
    "  " OPERATOR_OF_STRATEGY "CASE amname WHEN 'btree' THEN 3 ELSE 1 END)),"
    "  " OPERATOR_OF_STRATEGY "4)), " OPERATOR_OF_STRATEGY "1))"
    " FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) n"
    "  JOIN pg_opclass class ON class.oid = indclass[n] JOIN pg_am am ON am.oid = opcmethod"
    "  LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]"
    "  LEFT JOIN LATERAL " SQL_BASE_TYPE " base ON true"
    " WHERE indrelid = $1::regclass AND indisvalid AND amname IN ('btree', 'hash')"
    "  AND strpos(concat(indexprs, indpred), ':varattno 0 ') = 0 AND " UNDER_PATH
    " ORDER BY indexrelid, n";

enum {
    KEY_IS_LAST,
    KEY_COLUMN, /* NULL for an expression */
    KEY_PREDICATE,
    KEY_ELEMENT,
    KEY_EQUALS,
    KEY_AT_LEAST, /* NULL for a hash index */
    KEY_BELOW,
};

/* An update that stays on its page, and changes no key, writes to no index. */
static const char table_sql[] = "SELECT $1::regclass, pg_stat_get_tuples_hot_updated($1::regclass)"
                                "  > 0.9 * pg_stat_get_tuples_updated($1::regclass)";

/* A name that is only part of another costs no more than a needless argument. */
static const char mentioned_sql[] =
    "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
    " WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped"
    "  AND strpos($2, quote_ident(attname)) > 0 ORDER BY attnum";

/* Unlike pg_partition_tree(), this takes no locks. */
static const char partitions_sql[] =
    "WITH RECURSIVE tree (oid) AS (SELECT $1::regclass::oid UNION ALL"
    "  SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)"
    "SELECT oid, coalesce(pg_get_partition_constraintdef(oid), 'true')"
    " FROM tree JOIN pg_class USING (oid) WHERE relkind = 'r' AND " UNDER_PATH;

enum {
    MOST_NAMESAKES = 32, /* rows to read for a key that is not unique */
};

/* NULL on any error. */
static PGresult *ask(Conn *conn, const char *sql, Params params)
{
    PGresult *result = query_try_often(conn, sql, params);

    if (result_is_ok(result))
        return result;
    PQclear(result);
    return NULL;
}

/* `column_count` if the stream has no such column. */
static size_t find_column(const Outline *table, const char *name)
{
    Buf quoted = {0};
    size_t at = 0;

    sql_put_name(&quoted, name);
    while (at < table->column_count && strcmp(table->columns[at].name, buf_str(&quoted)) != 0)
        at++;
    buf_free(&quoted);
    return at;
}

/* An update seldom changes its key, so finding its row has read that page already. */
static bool finds_rows(const Outline *table, const PGresult *keys, int first, int last)
{
    int wanted = 0;

    for (size_t i = 0; i < table->column_count; i++)
        wanted += *table->columns[i].equals != '\0';
    for (int row = first; row <= last; row++) {
        const size_t at = find_column(table, PQgetvalue(keys, row, KEY_COLUMN));

        if (at == table->column_count || !*table->columns[at].equals)
            return false;
    }
    return table->unique && last - first + 1 == wanted;
}

static void put_argument(Buf *sql, Form *form, const Outline *table, bool from_old, size_t column)
{
    *APPEND(form->arguments, form->argument_count) = (Argument){from_old, column};
    buf_printf(sql, "u.c%zu::%s", form->argument_count, table->columns[column].type);
}

/*
 * A scan from a key up to itself goes down to the key's page and stops. It visits no row, and no
 * run of equal keys.
 */
static void put_index_probe(Buf *sql, const PGresult *keys, int first, int last)
{
    const char *predicate = PQgetvalue(keys, first, KEY_PREDICATE);

    buf_puts(sql, ", EXISTS (SELECT FROM (SELECT ");
    for (int row = first; row <= last; row++)
        buf_printf(sql, "%s%s AS k%d", row > first ? ", " : "", PQgetvalue(keys, row, KEY_ELEMENT),
                   row);
    buf_printf(sql, " WHERE %s OFFSET 0) v, LATERAL (SELECT FROM t WHERE (%s)", predicate,
               predicate);
    for (int row = first; row <= last; row++) {
        const char *element = PQgetvalue(keys, row, KEY_ELEMENT);

        if (row < last || PQgetisnull(keys, row, KEY_AT_LEAST))
            buf_printf(sql, " AND %s %s v.k%d", element, PQgetvalue(keys, row, KEY_EQUALS), row);
        else
            buf_printf(sql, " AND %s %s v.k%d AND %s %s v.k%d", element,
                       PQgetvalue(keys, row, KEY_AT_LEAST), row, element,
                       PQgetvalue(keys, row, KEY_BELOW), row);
    }
    buf_puts(sql, " LIMIT 1) entry)");
}

/*
 * With `has_old`, what the change does not give is as it was. Each value gets its column's very
 * type, by which functions are told apart.
 */
static void put_new_row(Buf *sql, Form *form, const Outline *table, const PGresult *columns,
                        bool has_old)
{
    for (int row = 0; row < PQntuples(columns); row++) {
        const size_t at = find_column(table, PQgetvalue(columns, row, 0));
        Buf name = {0};

        sql_put_name(&name, PQgetvalue(columns, row, 0));
        buf_puts(sql, ", coalesce(");
        if (at < table->column_count) {
            put_argument(sql, form, table, false, at);
            buf_puts(sql, ", ");
        }
        buf_printf(sql, "%s%s)::%s AS %s", has_old ? "o." : "", has_old ? buf_str(&name) : "NULL",
                   PQgetvalue(columns, row, 1), buf_str(&name));
        buf_free(&name);
    }
}

/* Empty if no index finds the table's rows. Sorting namesakes has each one read. */
static char *old_row_join(Form *form, const Outline *table, const char *name)
{
    Buf sql = {0};

    for (size_t i = 0; i < table->column_count; i++) {
        const OutlineColumn *column = &table->columns[i];

        if (!*column->equals)
            continue;
        if (sql.len == 0)
            buf_printf(&sql,
                       " LEFT JOIN LATERAL (SELECT * FROM (SELECT ctid, * FROM ONLY %s t WHERE",
                       name);
        else
            buf_puts(&sql, " AND");
        buf_printf(&sql, " t.%s::%s %s ", column->name, column->type, column->equals);
        put_argument(&sql, form, table, true, i);
    }
    if (sql.len > 0 && table->unique)
        buf_puts(&sql, " LIMIT 1) t) o ON true");
    else if (sql.len > 0)
        buf_printf(&sql, " LIMIT %d) t ORDER BY ctid LIMIT 1) o ON true", MOST_NAMESAKES);
    return buf_str(&sql);
}

/*
 * The query's first column is of no account. `outputs` are the others, each after a comma; they may
 * use the table's columns, and the table itself as `t`.
 */
static void finish(Form *form, Conn *conn, const Outline *table, const char *name,
                   const char *outputs, const char *join)
{
    PGresult *columns = ask(conn, mentioned_sql, PARAMS(name, outputs));
    Buf sql = {0};

    if (!columns)
        return;
    buf_printf(&sql,
               "WITH t AS NOT MATERIALIZED (SELECT * FROM ONLY %s) SELECT n.ctid IS NULL%s"
               " FROM (SELECT %s AS ctid",
               name, outputs, *join ? "o.ctid" : "0");
    put_new_row(&sql, form, table, columns, *join);
    buf_puts(&sql, " FROM (SELECT ");
    for (size_t i = 1; i <= form->argument_count; i++)
        buf_printf(&sql, "%spg_catalog.unnest($%zu::text[]) AS c%zu", i > 1 ? ", " : "", i, i);
    buf_printf(&sql, ") u%s OFFSET 0) n", join);

    if (form->argument_count > 0)
        form->sql = buf_str(&sql);
    else
        buf_free(&sql);
    PQclear(columns);
}

Form probe_pages(Conn *conn, const char *path, const Outline *table, const char *relation,
                 FrameKind kind)
{
    PGresult *facts = ask(conn, table_sql, PARAMS(relation));
    Form form = {0};

    if (!facts)
        return form;

    const char *name = PQgetvalue(facts, 0, 0);
    const bool adds_entries =
        kind == FRAME_INSERT || (kind == FRAME_UPDATE && !result_bool(facts, 0, 1));
    PGresult *keys = adds_entries ? ask(conn, keys_sql, PARAMS(relation, path)) : NULL;
    char *join = kind == FRAME_INSERT ? xstrdup("") : old_row_join(&form, table, name);
    Buf outputs = {0};

    for (int first = 0, row = 0; keys && row < PQntuples(keys); row++) {
        if (result_bool(keys, row, KEY_IS_LAST)) {
            if (kind == FRAME_INSERT || !finds_rows(table, keys, first, row))
                put_index_probe(&outputs, keys, first, row);
            first = row + 1;
        }
    }
    finish(&form, conn, table, name, buf_str(&outputs), join);

    buf_free(&outputs);
    free(join);
    PQclear(keys);
    PQclear(facts);
    return form;
}

Form probe_partitions(Conn *conn, const char *path, const Outline *table)
{
    PGresult *partitions = ask(conn, partitions_sql, PARAMS(table->name, path));
    Form form = {0};
    Buf outputs = {0};

    if (!partitions)
        return form;
    buf_puts(&outputs, ", CASE WHEN false THEN 0::oid");
    for (int row = 0; row < PQntuples(partitions); row++)
        buf_printf(&outputs, " WHEN %s THEN '%s'", PQgetvalue(partitions, row, 1),
                   PQgetvalue(partitions, row, 0));
    buf_puts(&outputs, " END");
    finish(&form, conn, table, table->name, buf_str(&outputs), "");

    buf_free(&outputs);
    PQclear(partitions);
    return form;
}
