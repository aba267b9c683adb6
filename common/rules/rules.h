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
#include "rules/rule.h"

typedef struct {
    char *path;
    Rule *items;
    size_t count;
    bool hide_columns; /* and so nothing new may pass without a rule */
    bool has_subset;
} Rules;

/* In the place of an id: a rule that hid something, and is not on record. */
#define SOME_RULE "?"

/* Exits if they have a subset and the clone setting is off. */
const Rules *rules_of(const Settings *settings);
_Noreturn void rules_refuse_subset(const Rules *rules);

/* NULL if no rule has the id. */
const Rule *rules_find(const Rules *rules, const char *id);

/* True if it masks something or leaves it out. */
bool rule_hides(const Rule *rule);

/* A bit for each Fake that it uses, and that would give many values one result. */
uint32_t rule_repeating_fakes(const Rule *rule);

/*
 * Has all masks of these kinds keep values apart, in every column, so that equal values still get
 * equal results. Returns the kinds that do by now.
 */
uint32_t rules_make_unique(const Rules *rules, uint32_t fakes);

/* True if it does what the rule with that id did. No rule is NULL, and its id is empty. */
bool rule_has_effect_of(const Rule *rule, const char *id);

/* True if the rule is about this table, its schema, or a column that it might have. */
bool rule_reaches(const Rule *rule, const char *schema, const char *table);

/* The rule that leaves the table out, or NULL. */
const Rule *rules_for_table(const Rules *rules, const char *schema, const char *table);
bool rules_omit_table(const Rules *rules, const char *schema, const char *table);

/* The rule that keeps the table and leaves out its rows, or NULL. */
const Rule *rules_emptying(const Rules *rules, const char *schema, const char *table);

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
