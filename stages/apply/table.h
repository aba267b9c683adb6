/* A table of the stream, and what the target's catalog says of the table of the same name. */
#ifndef PGS_APPLY_TABLE_H
#define PGS_APPLY_TABLE_H

#include "format/relation.h"
#include "lsn.h"
#include "pg/conn.h"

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

typedef struct Statement Statement;

typedef struct {
    char *name; /* quoted */
    char *scan; /* the name, after ONLY unless the table is partitioned */
    char *family;
    char *fingerprint; /* changes whenever anything else here might */
    TargetColumn *columns;
    Buf other_columns; /* the target's own, each after a comma */
    LaxConstraint *lax;
    size_t lax_count;
    bool partitioned;
    bool freezable;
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
} TargetTable;

typedef struct {
    Relation *relation;
    char *label;   /* schema.name, for messages */
    Lsn copied_at; /* earlier changes are in the copy; LSN_NONE if the job has no such table */
    uint32_t home; /* the OID that the target's table must have; 0 for any */
    TargetTable *target; /* NULL until it is described */
    uint64_t last_attempt;
    bool truncated; /* by that attempt */
} Table;

/* Why a change cannot be applied. The strings are allocated. */
typedef struct {
    char *message;
    char *hint;
    uint32_t misshapen; /* the OID of a table that is missing or lacks a column; or 0 */
} Problem;

/* Of table $1, whose `family` is a column. The first word tells whether it is `known_large`. */
#define FINGERPRINT_SQL                                                                            \
    "(SELECT concat_ws(' ',"                                                                       \
    "  (SELECT sum(reltuples) >= 10000 FROM pg_class WHERE oid = ANY (family)), t,"                \
    "  (SELECT sum(xmin::text::int8) FROM pg_attribute WHERE attrelid = t),"                       \
    "  (SELECT sum(xmin::text::int8) FROM pg_index WHERE indrelid = t),"                           \
    "  (SELECT sum(xmin::text::int8) FROM pg_constraint WHERE conrelid = t),"                      \
    "  (SELECT sum(xmin::text::int8) FROM pg_inherits WHERE inhparent = ANY (family)),"            \
    "  (SELECT sum(xmin::text::int8) FROM pg_rewrite WHERE ev_class = t),"                         \
    "  (SELECT sum(xmin::text::int8) FROM pg_trigger WHERE tgrelid = ANY (family)))"               \
    " FROM CAST(to_regclass($1) AS oid) t)"

/* A subquery for the `oid` and `typmod` of what lies under the domains of `atttypid`. */
#define SQL_BASE_TYPE                                                                              \
    "(WITH RECURSIVE chain (oid, typmod, depth) AS (SELECT atttypid, atttypmod, 0 UNION ALL"       \
    "  SELECT typbasetype, typtypmod, depth + 1 FROM pg_type t JOIN chain ON t.oid = chain.oid"    \
    "   WHERE typtype = 'd') SELECT * FROM chain ORDER BY depth DESC LIMIT 1)"

/* Takes the relation. */
Table *table_new(Relation *relation);

/* These take a Table; table_free() takes NULL too. */
void table_free(void *table);
void table_forget_target(void *table);

/* Fills in `target`, unless that is done. False if the table or a column is missing. */
bool table_describe(Table *table, Conn *target, Problem *problem);

/* Replaces the problem with this message, which it takes, and a copy of the hint. */
void problem_set(Problem *problem, char *message, const char *hint);

#endif
