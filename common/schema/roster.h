/*
 * What a job knows of the source's tables, and what the rules made of each when it last saw them.
 * A reading keeps it as `ruled`. It travels to sinks, so it has a digest in the place of every
 * name:
 *
 *   rules       the ids of the rules
 *   unique      see rules_make_unique(); missing if none. It only ever grows
 *   tables      an entry for each OID:
 *     name      of the table and of those above it
 *     omitted   the id of the rule that leaves it out
 *     emptied   that of the rule that leaves out its rows
 *     columns   for each name that a column has had, a verdict: the id of its rule, or ""
 *     numbers   for each column's number, its latest name; missing if it was learnt from a stream
 *     gone      the position by which the source had dropped it
 */
#ifndef PGS_SCHEMA_ROSTER_H
#define PGS_SCHEMA_ROSTER_H

#include <jansson.h>

#include "rules/rules.h"

/* It has the current rules, and a copy of the tables of `earlier`, which may be NULL. The rules
 * take on its `unique`. */
json_t *roster_new(const Rules *rules, const json_t *earlier);

/* NULL if the reading, which may be NULL too, has none. */
json_t *roster_of(const json_t *reading);

bool roster_has_current_rules(const Rules *rules, const json_t *roster);

/* NULL if there is none. */
json_t *roster_entry(const json_t *roster, uint32_t oid);

/* Makes or renews the table's entry, but for its columns. */
json_t *roster_enter(const Rules *rules, json_t *roster, uint32_t oid, const char *schema,
                     const char *table);

/* True if a rule leaves it out and it is a table, not something else that a wildcard matches. */
bool roster_omits(const Rules *rules, const json_t *roster, const char *schema, const char *table);

/* Records the current verdict. The number is 0 if it is not known. */
void roster_enter_column(const Rules *rules, json_t *entry, const Relation *table,
                         const char *column, uint32_t number);

/* Records all columns as those of the tables above a partition, for the partitions to come. */
void roster_enter_above(const Rules *rules, json_t *roster, const Relation *partition);

/* Enters a table with all its columns, whose numbers are not known. */
void roster_enter_table(const Rules *rules, json_t *roster, const Relation *table);

/* Records an earlier verdict on a column, or with `column` NULL on a table that was left out. */
void roster_enter_former(json_t *roster, uint32_t oid, const char *column, uint32_t number,
                         const char *verdict);

/* These three yield NULL if there is no verdict. The last is that for a table above a partition. */
const char *roster_verdict(const json_t *entry, const char *column);
const char *roster_verdict_by_number(const json_t *entry, const char *column, uint32_t number);
const char *roster_verdict_above(const json_t *roster, const char *schema, const char *table,
                                 const char *column);

/* True if the column had that name when it got its verdict. */
bool roster_has_same_name(const json_t *entry, const char *column, uint32_t number);

static inline bool verdict_hides(const char *verdict)
{
    return verdict && *verdict;
}

/* These exit with PGS_EXIT_CONFLICT. With `column` NULL they are about the table. */
_Noreturn void roster_refuse_new(const char *schema, const char *table, const char *column);
_Noreturn void roster_refuse_unnamed(const char *schema, const char *table, const char *column);
_Noreturn void roster_refuse_uncovered(const char *schema, const char *table, const char *column);

#endif
