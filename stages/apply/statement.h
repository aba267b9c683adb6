/*
 * The SQL for a change. Changes of one shape share a statement, which comes in two forms: one takes
 * a row's values as its parameters, the other takes an array of text for each.
 */
#ifndef PGS_APPLY_STATEMENT_H
#define PGS_APPLY_STATEMENT_H

#include "format/changes.h"
#include "format/tuple.h"
#include "table.h"

/* A change's values. The key is in `old_row` even if the stream left that out. */
typedef struct {
    FrameKind kind;
    bool has_old;
    const Value *old_row;
    const Value *new_row;
} Row;

/* The result is valid until the next call. `first` names the row and `last` gives its values. */
Row row_of(const Table *table, const Change *first, const Change *last);

typedef enum {
    ACTION_DELETE, /* in the order in which a round applies them */
    ACTION_UPDATE,
    ACTION_INSERT,
    ACTION_FIND_ROW,      /* returns the rows that an update or a delete is meant for */
    ACTION_FIND_CONFLICT, /* returns a row if the new row breaks a LaxConstraint */
} Action;

typedef struct {
    bool from_old;
    size_t column;
} Argument;

typedef struct {
    char name[24]; /* empty until it is prepared */
    char *sql;
    Argument *arguments;
    size_t argument_count;
} Form;

struct Statement {
    const Table *table;
    uint32_t serial;
    Action action;
    bool has_old;
    bool may_change_identity; /* of a GENERATED ALWAYS column, which UPDATE cannot set */
    bool *omitted;            /* for each column */
    Form one;
    Form many; /* its `sql` is NULL if the table does not allow it */
};

/* The table must be described. */
Statement *statement_for(Table *table, Action action, const Row *row);
void statement_free(Statement *statement);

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
