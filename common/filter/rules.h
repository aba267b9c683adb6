/*
 * The rules in the file that the filter setting names; docs/filter.md describes it. They are read
 * on first use, and a bad file exits with PGS_EXIT_USAGE. Without the setting there are none, so
 * every question here can be asked of any job. Names are the source's, in UTF-8.
 */
#ifndef PGS_FILTER_RULES_H
#define PGS_FILTER_RULES_H

#include "format/relation.h"

typedef enum {
    RULE_OMIT,
    RULE_RENAME,
    RULE_NULL,
    RULE_CONSTANT,
    RULE_HASH,
    RULE_KEEP, /* says only that a column may pass as it is */
} RuleAction;

/* How many parts a rule's name has. */
typedef enum {
    SCOPE_SCHEMA = 1,
    SCOPE_TABLE,
    SCOPE_COLUMN,
} RuleScope;

typedef struct {
    RuleAction action;
    RuleScope scope;
    char *text;       /* the name as it was written */
    char *schema;     /* these two are patterns; see pattern.h */
    char *table;      /* NULL for a schema's rule */
    char *column;     /* NULL unless it is a column's rule */
    char *new_schema; /* NULL if a renamed table goes wherever its schema does */
    char *new_table;
    char *constant;
} Rule;

typedef struct {
    Rule *items;
    size_t count;
} Rules;

const Rules *rules_all(void);

/* True if the rule is about this table, its schema, or a column that it might have. */
bool rule_reaches(const Rule *rule, const char *schema, const char *table);

bool rules_omit_table(const char *schema, const char *table);

/* The rule that masks the column or leaves it out; NULL if it arrives as it is. */
const Rule *rules_for_column(const char *schema, const char *table, const char *column);

/* True if any rule names the column, if only to keep it. */
bool rules_cover_column(const char *schema, const char *table, const char *column);

/* How many of the table's columns that is true of. */
size_t rules_count_covered(const Relation *relation);

/* Its strings are the arguments themselves, or last as long as the program. */
typedef struct {
    const char *schema;
    const char *table;
} Landing;

/* The table's name on the target. With `table` NULL, just the schema's. */
Landing rules_landing(const char *schema, const char *table);

/* A new description: the table as the target gets it. NULL if it is left out. */
Relation *rules_landed_relation(const Relation *relation);

#endif
