/*
 * The SQL for a change. Changes of one shape share a statement, which comes in two forms: one takes
 * a row's values as its parameters, the other takes an array of text for each.
 */
#ifndef PGS_APPLY_STATEMENT_H
#define PGS_APPLY_STATEMENT_H

#include "core/apply/table.h"
#include "format/changes.h"
#include "format/tuple.h"

/* A change's values. The key is in `old_row` even if the stream left that out. */
typedef struct {
    FrameKind kind;
    bool has_old;
    const Value *old_row;
    const Value *new_row;
} Row;

/* The result is valid until the next call. `first` names the row and `last` gives its values. */
Row row_of(const Table *table, const Change *first, const Change *last);

/* The table must be described. */
Statement *statement_for(Table *table, Action action, const Row *row);

static inline Action action_of(FrameKind kind)
{
    return kind == FRAME_INSERT ? ACTION_INSERT
                                : (kind == FRAME_UPDATE ? ACTION_UPDATE : ACTION_DELETE);
}

static inline Value argument_value(const Argument *argument, const Row *row)
{
    return (argument->from_old ? row->old_row : row->new_row)[argument->column];
}

#endif
