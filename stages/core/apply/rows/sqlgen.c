/*
 * In all this SQL, `t` is the target's table, `u` the rows unpacked from the arrays, and `m` the
 * addresses of the rows that they match.
 *
 * A row is found through an index where the target has one. Whatever the index does not settle is
 * settled by comparing the key as text, which works for every type, treats NULL as a value, and
 * tells apart values that are merely equal.
 */
#include "sqlgen.h"

#include <stdlib.h>

#include "base/mem.h"

enum {
    MOST_ARRAYS = 1600, /* a SELECT list has room for 1664 entries */
};

/* Stands for the source of `u`, whose arrays are known only at the end. No name can hold it. */
#define UNPACK_MARK '\0'

typedef struct {
    const Statement *statement;
    const Relation *relation;
    const TargetTable *target;
    Form *form;
    bool many;
    Buf sql;
} Builder;

static size_t argument_number(Builder *b, bool from_old, size_t column)
{
    const Argument wanted = {from_old && b->statement->has_old, column};
    Form *form = b->form;

    for (size_t i = 0; i < form->argument_count; i++) {
        if (form->arguments[i].column == column && form->arguments[i].from_old == wanted.from_old)
            return i + 1;
    }
    *APPEND(form->arguments, form->argument_count) = wanted;
    return form->argument_count;
}

static void put_value(Builder *b, bool from_old, size_t column)
{
    buf_printf(&b->sql, "%s%zu::%s", b->many ? "u.c" : "$", argument_number(b, from_old, column),
               b->target->columns[column].type);
}

static void put_unpacked(Builder *b)
{
    buf_put_u8(&b->sql, UNPACK_MARK);
}

/* The key as text: the table's row's, or the change's. */
static void put_image(Builder *b, bool of_change)
{
    const char *comma = "";

    buf_puts(&b->sql, "ROW(");
    for (size_t i = 0; i < b->relation->column_count; i++) {
        const TargetColumn *column = &b->target->columns[i];

        if (!b->relation->columns[i].is_key)
            continue;
        buf_puts(&b->sql, comma);
        if (of_change) {
            put_value(b, true, i);
            buf_printf(&b->sql, "::%s", column->exact_type);
        } else {
            buf_printf(&b->sql, "t.%s", column->name);
        }
        comma = ", ";
    }
    buf_puts(&b->sql, ")::text COLLATE \"C\"");
}

/* The server finds no operator between a domain over an enum and the enum. */
static void put_comparison(Builder *b, const TargetColumn *column, const char *equals)
{
    buf_printf(&b->sql, "t.%s::%s %s ", column->name, column->type, equals);
}

static void put_match(Builder *b)
{
    for (size_t i = 0; i < b->relation->column_count; i++) {
        const TargetColumn *column = &b->target->columns[i];

        if (!column->equals)
            continue;
        buf_puts(&b->sql, "(");
        put_comparison(b, column, column->equals);
        put_value(b, true, i);
        if (!b->target->index_is_whole_key)
            buf_printf(&b->sql, "::%s", column->exact_type);
        if (!column->not_null && b->relation->identity == IDENTITY_FULL) {
            buf_printf(&b->sql, " OR t.%s IS NULL AND ", column->name);
            put_value(b, true, i);
            buf_puts(&b->sql, " IS NULL");
        }
        buf_puts(&b->sql, ") AND ");
    }

    if (b->target->index_is_whole_key) {
        buf_puts(&b->sql, "true");
    } else {
        put_image(b, false);
        buf_puts(&b->sql, " = ");
        put_image(b, true);
    }
}

static void put_identity_stays(Builder *b)
{
    for (size_t i = 0; i < b->relation->column_count; i++) {
        if (b->target->columns[i].always_identity) {
            buf_printf(&b->sql, "t.%s = ", b->target->columns[i].name);
            put_value(b, false, i);
            buf_puts(&b->sql, " AND ");
        }
    }
    buf_puts(&b->sql, "true");
}

/*
 * Under FULL, any one of several equal rows will do. Otherwise a second match must spoil the count:
 * the keys of a root's partitions need not be unique across it. A lone change then touches two
 * rows. In a set it touches none, or it could make up for a row that is missing.
 */
static bool must_be_alone(const Builder *b)
{
    return b->relation->identity != IDENTITY_FULL && !b->target->index_is_unique;
}

static void put_limited_match(Builder *b)
{
    put_match(b);
    buf_puts(&b->sql, !must_be_alone(b) ? " LIMIT 1"
                      : b->many         ? " HAVING count(*) = 1"
                                        : " LIMIT 2");
}

#define AT_ADDRESS " WHERE t.ctid = m.tid AND t.tableoid = m.part"
#define NUMBER_EQUALS "row_number() OVER (PARTITION BY image)"

/*
 * One scan serves all the changes. Equal rows are numbered on both sides, and paired by number. A
 * full join and "IS TRUE" keep the planner, which expects ten changes, from nesting loops. The
 * join also yields the equal rows that no change `asked` for.
 */
static void put_pairing(Builder *b)
{
    buf_puts(&b->sql, "(WITH u AS MATERIALIZED (SELECT *, true AS asked, ");
    put_image(b, true);
    buf_puts(&b->sql, " AS image FROM ");
    put_unpacked(b);
    buf_printf(&b->sql,
               ") SELECT * FROM (SELECT *, " NUMBER_EQUALS " AS n FROM u) u FULL JOIN"
               " (SELECT *, %s AS n FROM (SELECT t.tableoid AS part, t.ctid AS tid, ",
               must_be_alone(b) ? "nullif(count(*) OVER (PARTITION BY image) = 1, false)::int"
                                : NUMBER_EQUALS);
    put_image(b, false);
    buf_printf(&b->sql,
               " AS image FROM %s t) t WHERE (image IN (SELECT image FROM u)) IS TRUE) m"
               " USING (image, n) OFFSET 0) u"
               " WHERE u.asked AND t.ctid = u.tid AND t.tableoid = u.part",
               b->target->scan);
}

/* Ends a statement with what picks its rows. `joiner` leads in further tables. */
static void put_selection(Builder *b, const char *joiner)
{
    /*
     * A plain join is a third cheaper. But if the planner takes the table for small, it may loop
     * over the table rather than the changes; the lateral form leaves it no choice.
     */
    const bool direct = b->target->index_is_unique && (!b->many || b->target->known_large);

    if (b->many || !direct)
        buf_puts(&b->sql, joiner);
    if (b->many && !b->target->indexed) {
        put_pairing(b);
        return;
    }

    if (b->many)
        put_unpacked(b);
    if (direct) {
        buf_puts(&b->sql, " WHERE ");
        put_match(b);
        return;
    }
    buf_printf(&b->sql, "%s(SELECT %s FROM %s t WHERE ", b->many ? ", LATERAL " : "",
               b->many && must_be_alone(b) ? "min(t.tableoid) AS part, min(t.ctid) AS tid"
                                           : "t.tableoid AS part, t.ctid AS tid",
               b->target->scan);
    put_limited_match(b);
    buf_puts(&b->sql, ") m" AT_ADDRESS);
}

/* Starts an UPDATE or, if there is nothing to set, a SELECT. Returns its joiner. */
static const char *put_update_head(Builder *b)
{
    bool any = false;

    for (size_t i = 0; i < b->relation->column_count; i++) {
        const TargetColumn *column = &b->target->columns[i];

        if (b->statement->omitted[i] || column->generated || column->always_identity)
            continue;
        if (!any)
            buf_printf(&b->sql, "UPDATE %s t SET ", b->target->scan);
        buf_printf(&b->sql, "%s%s = ", any ? ", " : "", column->name);
        put_value(b, false, i);
        any = true;
    }
    if (!any)
        buf_printf(&b->sql, "SELECT FROM %s t", b->target->scan);
    return any ? " FROM " : ", ";
}

size_t sqlgen_insert_columns(Buf *sql, const Table *table)
{
    size_t count = 0;

    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (!table->target->columns[i].generated)
            buf_printf(sql, "%s%s", count++ > 0 ? ", " : "", table->target->columns[i].name);
    }
    return count;
}

/* Omitted values, and the target's `other_columns`, come from a row that the caller supplies. */
static void put_insert(Builder *b, const char *into, const char *other_columns)
{
    const char *comma = "";
    Buf names = {0};

    buf_printf(&b->sql, "INSERT INTO %s", into);
    if (sqlgen_insert_columns(&names, b->statement->table) > 0)
        buf_printf(&b->sql, " (%s%s)", buf_str(&names), other_columns);
    buf_puts(&b->sql, " OVERRIDING SYSTEM VALUE SELECT ");
    for (size_t i = 0; i < b->relation->column_count; i++) {
        if (b->target->columns[i].generated)
            continue;
        buf_puts(&b->sql, comma);
        if (b->statement->omitted[i])
            buf_puts(&b->sql, b->target->columns[i].name);
        else
            put_value(b, false, i);
        comma = ", ";
    }
    buf_puts(&b->sql, other_columns);
    buf_free(&names);
}

static char *copy_other_columns(const TargetTable *target)
{
    const Buf *others = &target->other_columns;

    return xstrndup(others->len > 0 ? (const char *) others->data : "", others->len);
}

/* If the identity has a new value, the row can only be deleted and inserted again. */
static void put_update_or_move(Builder *b)
{
    char *other_columns = copy_other_columns(b->target);

    buf_puts(&b->sql, "WITH m AS (SELECT t.tableoid AS part, t.ctid AS tid, ");
    put_identity_stays(b);
    buf_printf(&b->sql, " AS stays FROM %s t WHERE ", b->target->scan);
    put_limited_match(b);
    buf_printf(&b->sql,
               "), gone AS (DELETE FROM %s t USING m" AT_ADDRESS
               " AND NOT m.stays RETURNING t.*), moved AS (",
               b->target->scan);
    put_insert(b, b->target->name, other_columns);
    buf_puts(&b->sql, " FROM gone RETURNING 1), kept AS (");

    const char *joiner = put_update_head(b);
    buf_printf(&b->sql, "%sm" AT_ADDRESS " AND m.stays%s)", joiner,
               *joiner == ',' ? "" : " RETURNING 1");
    buf_puts(&b->sql, " SELECT FROM moved UNION ALL SELECT FROM kept");
    free(other_columns);
}

/* A key that has not changed may be omitted from the new row, but is then in the old one. */
static void put_clue(Builder *b, const Clue *clue)
{
    const TargetColumn *column = &b->target->columns[clue->column];
    const bool omitted = b->statement->omitted[clue->column];

    if (omitted && !b->relation->columns[clue->column].is_key)
        return;
    buf_puts(&b->sql, " AND (");
    put_comparison(b, column, clue->comparison);
    put_value(b, omitted, clue->column);
    buf_printf(&b->sql, "::%s", column->exact_type);
    if (clue->or_null && !column->not_null) {
        buf_printf(&b->sql, " OR t.%s IS NULL AND ", column->name);
        put_value(b, omitted, clue->column);
        buf_puts(&b->sql, " IS NULL");
    }
    buf_puts(&b->sql, ")");
}

static void put_find_conflict(Builder *b)
{
    buf_puts(&b->sql, "SELECT WHERE false");
    for (size_t i = 0; i < b->target->lax_count; i++) {
        const LaxConstraint *lax = &b->target->lax[i];

        if (lax->clue_count == 0)
            continue;
        buf_printf(&b->sql, " OR EXISTS (%s", lax->head);
        for (size_t k = 0; k < lax->clue_count; k++)
            put_clue(b, &lax->clues[k]);
        buf_printf(&b->sql, "%s)", lax->tail);
    }
}

static void put_statement(Builder *b)
{
    switch (b->statement->action) {
    case ACTION_INSERT:
        put_insert(b, b->target->name, "");
        if (b->many) {
            buf_puts(&b->sql, " FROM ");
            put_unpacked(b);
        }
        break;
    case ACTION_UPDATE:
        if (b->statement->may_change_identity && !b->many) {
            put_update_or_move(b);
            break;
        }
        put_selection(b, put_update_head(b));
        if (b->statement->may_change_identity) {
            buf_puts(&b->sql, " AND "); /* or the count comes out wrong, and rows go one by one */
            put_identity_stays(b);
        }
        break;
    case ACTION_DELETE:
        buf_printf(&b->sql, "DELETE FROM %s t", b->target->scan);
        put_selection(b, " USING ");
        break;
    case ACTION_FIND_ROW:
        buf_printf(&b->sql, "SELECT FROM %s t", b->target->scan);
        put_selection(b, ", ");
        break;
    case ACTION_SHOW_ROW:
        buf_printf(&b->sql, "SELECT " SQL_SHOWN_ROW " FROM %s t", b->target->scan);
        put_selection(b, ", ");
        buf_puts(&b->sql, " FOR UPDATE OF t");
        break;
    case ACTION_FIND_CONFLICT:
        put_find_conflict(b);
        break;
    }
}

/* Puts the source of `u` in place of its mark. */
static char *finish(Builder *b)
{
    const char *before = buf_str(&b->sql);
    Buf sql = {0};

    buf_puts(&sql, before);
    if (sql.len < b->sql.len) {
        const char *after = before + sql.len + 1;

        for (size_t i = 1; i <= b->form->argument_count; i++)
            buf_printf(&sql, "%sunnest($%zu::text[]) AS c%zu", i == 1 ? "(SELECT " : ", ", i, i);
        buf_printf(&sql, ") u%s", after);
    }
    buf_free(&b->sql);
    return buf_str(&sql);
}

static void fill_form(const Statement *statement, Form *form, bool many)
{
    Builder b = {statement, statement->table->relation, statement->table->target, form, many, {0}};

    put_statement(&b);
    form->sql = finish(&b);
}

void sqlgen_fill(Statement *statement)
{
    fill_form(statement, &statement->one, false);

    const size_t count = statement->one.argument_count;
    if (statement->action <= ACTION_INSERT && statement->table->target->casts_from_text &&
        count > 0 && count <= MOST_ARRAYS)
        fill_form(statement, &statement->many, true);
}

Form sqlgen_offer(const Statement *statement, const char *part, const char *clause)
{
    const Table *table = statement->table;
    const bool updates = statement->action == ACTION_UPDATE;
    char *other_columns = updates ? copy_other_columns(table->target) : xstrdup("");
    char *into = xsprintf("%s AS t", part);
    Form form = {0};
    Builder b = {statement, table->relation, table->target, &form, false, {0}};

    put_insert(&b, into, other_columns);
    if (updates) {
        buf_printf(&b.sql, " FROM (SELECT t.* FROM %s t", table->target->scan);
        put_selection(&b, ", ");
        buf_puts(&b.sql, ") present");
    }
    buf_printf(&b.sql, " %s", clause);
    form.sql = finish(&b);
    free(into);
    free(other_columns);
    return form;
}
