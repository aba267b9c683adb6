#include "statement.h"

#include <stdlib.h>

#include "base/mem.h"
#include "sqlgen.h"

Row row_of(const Table *table, const Change *first, const Change *last)
{
    static Value old_row[MAX_COLUMNS];
    static Value new_row[MAX_COLUMNS];
    Row row = {
        .kind = first->kind == FRAME_INSERT ? FRAME_INSERT : last->kind,
        .old_row = new_row,
        .new_row = new_row,
    };

    if (row.kind != FRAME_DELETE)
        table_split_row(table, last->new_row, new_row);
    if (row.kind != FRAME_INSERT && (first->old_row.len > 0 || last->old_row.len > 0)) {
        table_split_row(table, first->old_row.len > 0 ? first->old_row : last->old_row, old_row);
        row.old_row = old_row;
        row.has_old = true;
    }
    return row;
}

static bool may_change_identity(const Table *table, const Row *row)
{
    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (table->target->columns[i].always_identity &&
            !(table->relation->columns[i].is_key && value_equal(row->old_row[i], row->new_row[i])))
            return true;
    }
    return false;
}

static bool is_omitted(Action action, const Row *row, size_t column)
{
    return action != ACTION_DELETE && action != ACTION_FIND_ROW && action != ACTION_SHOW_ROW &&
           row->new_row[column].len == VALUE_UNCHANGED;
}

static bool omits_the_same(const Statement *statement, const Row *row)
{
    for (size_t i = 0; i < statement->table->relation->column_count; i++) {
        if (statement->omitted[i] != is_omitted(statement->action, row, i))
            return false;
    }
    return true;
}

Statement *statement_for(Table *table, Action action, const Row *row)
{
    static uint32_t serial;
    TargetTable *target = table->target;
    const bool identity = action == ACTION_UPDATE && may_change_identity(table, row);

    for (size_t i = 0; i < target->statement_count; i++) {
        Statement *known = target->statements[i];

        if (known->action == action && known->has_old == row->has_old &&
            known->may_change_identity == identity && omits_the_same(known, row))
            return known;
    }

    Statement *statement = xcalloc(1, sizeof *statement);
    *statement = (Statement){
        table,        ++serial, action,
        row->has_old, identity, .omitted = xcalloc(table->relation->column_count, sizeof(bool))};
    for (size_t i = 0; i < table->relation->column_count; i++)
        statement->omitted[i] = is_omitted(action, row, i);
    sqlgen_fill(statement);

    *APPEND(target->statements, target->statement_count) = statement;
    return statement;
}
