/*
 * The rules in the file that the filter setting names; docs/filter.md describes it. They are read
 * on first use, and a bad file exits with PGS_EXIT_USAGE. Without the setting there are none, so
 * every question here can be asked of any job. Names are the source's, in UTF-8. All rules but
 * renames also cover the tables below those that they name; see lineage.h.
 */
#ifndef PGS_RULES_RULES_H
#define PGS_RULES_RULES_H

#include "cli/settings.h"
#include "format/relation.h"

typedef enum {
    RULE_OMIT,
    RULE_RENAME,
    RULE_NULL,
    RULE_CONSTANT,
    RULE_HASH,
    RULE_KEEP,  /* lets something new pass as it is, unless another rule hides it */
    RULE_LATER, /* says that the rules for this name need not match anything yet */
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
    char *id;         /* a digest of what it does, a slash, and one of its name */
    char *schema;     /* these three are patterns; see pattern.h */
    char *table;      /* NULL for a schema's rule */
    char *column;     /* NULL unless it is a column's rule */
    bool is_exact;    /* it has no wildcard */
    bool excused;     /* from matching anything; see vet.h */
    char *new_schema; /* NULL if a renamed table goes wherever its schema does */
    char *new_table;
    char *constant;
} Rule;

typedef struct {
    char *path;
    Rule *items;
    size_t count;
    bool hide_columns; /* and so nothing new may pass without a rule */
} Rules;

/* In the place of an id: a rule that hid something, and is not on record. */
#define SOME_RULE "?"

const Rules *rules_of(const Settings *settings);

/* NULL if no rule has the id. */
const Rule *rules_find(const Rules *rules, const char *id);

/* True if it masks something or leaves it out. */
bool rule_hides(const Rule *rule);

/* True if it does what the rule with that id did. No rule is NULL, and its id is empty. */
bool rule_has_effect_of(const Rule *rule, const char *id);

/* True if the rule is about this table, its schema, or a column that it might have. */
bool rule_reaches(const Rule *rule, const char *schema, const char *table);

/* The rule that leaves the table out, or NULL. */
const Rule *rules_for_table(const Rules *rules, const char *schema, const char *table);
bool rules_omit_table(const Rules *rules, const char *schema, const char *table);

/* The rule that masks the column or leaves it out; NULL if it arrives as it is. */
const Rule *rules_for_column(const Rules *rules, const char *schema, const char *table,
                             const char *column);

/* True if a rule hides it, or keeps it without any wildcard. */
bool rules_name_table(const Rules *rules, const char *schema, const char *table);
bool rules_name_column(const Rules *rules, const char *schema, const char *table,
                       const char *column);

/*
 * True if the column may be taken on, though it is new. A table that is kept as a whole brings the
 * columns that it has when it is new itself.
 */
bool rules_admit_column(const Rules *rules, const char *schema, const char *table,
                        const char *column, bool table_is_new);

/* Its strings are the arguments themselves, or last as long as the program. */
typedef struct {
    const char *schema;
    const char *table;
} Landing;

/* The table's name on the target. With `table` NULL, just the schema's. */
Landing rules_landing(const Rules *rules, const char *schema, const char *table);

/* A new description: the table as the target gets it. NULL if it is left out. */
Relation *rules_landed_relation(const Rules *rules, const Relation *relation);

#endif
