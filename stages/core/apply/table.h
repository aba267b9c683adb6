/* A table of the stream, and what the target's catalog says of the table of the same name. */
#ifndef PGS_APPLY_TABLE_H
#define PGS_APPLY_TABLE_H

#include "base/lsn.h"
#include "format/relation.h"
#include "format/tuple.h"
#include "pg/conn.h"

#define OUT_OF_MEMORY "53200" /* the SQLSTATE, also when the table of locks is full */

/* The target's side of one of the stream's columns. Its strings are SQL. */
typedef struct {
    char *name;
    char *type;       /* never a domain, and with no length: a cast to those would cut values */
    char *exact_type; /* the same with its length and precision, for comparing */
    char *equals;     /* the operator of the index that finds rows; NULL if it is not in it */
    uint32_t number;  /* its attnum */
    bool same_type;   /* built in, and the same as the source's */
    bool generated;
    bool always_identity;
    bool not_null;
    bool guarded; /* the target might refuse a value that the source took */
} TargetColumn;

/* A comparison of one of the stream's columns with the value that a change gives it. */
typedef struct {
    size_t column;
    char *comparison;
    bool or_null;
} Clue;

/* See lax.h. Conditions on a row `t` go between the two halves of the query. */
typedef struct {
    char *breach; /* for a message */
    char *head;
    char *tail;
    Clue *clues; /* to the rows that a change may have brought into conflict; perhaps none */
    size_t clue_count;
} LaxConstraint;

typedef struct Table Table;

typedef enum {
    ACTION_DELETE, /* in the order in which a round applies them */
    ACTION_UPDATE,
    ACTION_INSERT,
    ACTION_FIND_ROW,      /* returns the rows that an update or a delete is meant for */
    ACTION_SHOW_ROW,      /* the same, locked, with the columns of SQL_SHOWN_ROW */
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

/* A column that a sequence feeds; see advance.h. */
typedef struct {
    size_t column;
    bool ascends;
    bool seen;
    bool due; /* the sequence has not been told of `furthest` */
    int64_t furthest;
    Form form;
} Counter;

/* See statement.h. */
typedef struct {
    const Table *table;
    uint32_t serial;
    Action action;
    bool has_old;
    bool may_change_identity; /* of a GENERATED ALWAYS column, which UPDATE cannot set */
    bool *omitted;            /* for each column */
    uint64_t rows;            /* that the set-wise path has given it */
    Form one;
    Form many; /* its `sql` is NULL if the table does not allow it */
} Statement;

typedef struct {
    char *name; /* quoted */
    char *scan; /* the name, after ONLY unless the table is partitioned */
    char *own;  /* the condition that picks the job's rows, which are all unless it is a shard */
    char *rows; /* `scan` with that */
    char *family;
    char *fingerprint; /* changes whenever anything else here might */
    Form witness;      /* see recheck.c */
    uint64_t rechecks; /* of the fingerprint, so far */
    bool in_doubt;     /* the witness could not answer for it */
    TargetColumn *columns;
    Buf other_columns; /* the target's own, each after a comma */
    LaxConstraint *lax;
    size_t lax_count;
    Counter *counters;
    size_t counter_count;
    bool partitioned;
    bool freezable;
    bool may_be_fed;            /* by a sequence */
    bool may_run_usercode;      /* see pg/usercode.h */
    bool takes_binary;          /* see table_takes_binary() */
    bool known_large;           /* to the planner */
    bool has_triggers;          /* or rules, that fire in a replica's session */
    bool has_deferred_triggers; /* of that kind */
    bool indexed;               /* some column has `equals` */
    bool index_is_unique;
    bool index_is_whole_key;
    bool casts_from_text; /* a cast from text does the same as each type's input function */
    Statement **statements;
    size_t statement_count;
    Statement *plain[ACTION_INSERT + 1]; /* among those, once known; see Item */
} TargetTable;

struct Table {
    Relation *relation;
    char *label;       /* schema.name, for messages */
    char *shard;       /* the value of the relation's last column, which no frame has; or NULL */
    Lsn copied_at;     /* earlier changes are in the copy; LSN_NONE if the job has no such table */
    uint32_t bound_to; /* the OID that the target's table must have; 0 for any */
    TargetTable *target; /* NULL until it is described */
    uint64_t last_attempt;
    bool truncated;   /* by that attempt */
    bool has_changed; /* since the stream described it */
};

/* Why a change cannot be applied. The strings are allocated. */
typedef struct {
    char *message;
    char *hint;
    uint32_t misshapen; /* the OID of a table that is missing or lacks a column; or 0 */
    uint32_t refusing;  /* of one whose types or checks refuse a value; or 0 */
    uint64_t change;    /* the digest of the one change that the target has refused; or 0 */
} Problem;

/* Takes the relation. */
Table *table_new(Relation *relation);

/* Reads the tuple at the cursor, as a value for each of the relation's columns. */
static inline void table_read_row(const Table *table, Cursor *c, Value *values)
{
    const size_t sent = table->relation->column_count - (table->shard != NULL);

    tuple_read(c, values, sent);
    if (table->shard)
        values[sent] = (Value){(const uint8_t *) table->shard, (int32_t) strlen(table->shard)};
}

static inline void table_split_row(const Table *table, Bytes tuple, Value *values)
{
    Cursor c = cursor_over(tuple);
    table_read_row(table, &c, values);
}

/* These take a Table; table_free() takes NULL too. */
void table_free(void *table);
void table_forget_target(void *table);

/* Replaces the problem with this message, which it takes, and a copy of the hint. */
void problem_set(Problem *problem, char *message, const char *hint);

#endif
