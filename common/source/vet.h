/*
 * Checks the rules against all of a job's tables, before any row is let through: a rule with a
 * typo matches nothing, and would otherwise leave its column as it is. A fault exits with
 * PGS_EXIT_USAGE. A catalog maps OIDs to Relation, and has the tables that are left out too.
 */
#ifndef PGS_SOURCE_VET_H
#define PGS_SOURCE_VET_H

#include <jansson.h>

#include "pg/conn.h"
#include "rules/rules.h"

/*
 * For a job that has begun. The rules in the roster, which may be NULL, have matched before and
 * need not again; nor need any under "keep", where a typo uncovers nothing.
 */
void vet_excuse_rules(const Rules *rules, const json_t *roster);

/* The first rule that has no excuse and that nothing in the catalog matches, or NULL. */
const Rule *vet_find_idle_rule(const Rules *rules, const OidMap *catalog);

/* Excuses the rules that match what the next changes in the job's slot have. */
void vet_excuse_for_waiting_changes(Conn *source, const char *publication);

/* Exits if a rule misses the table, or a column of it, by letter case alone. */
void vet_spelling(const Rules *rules, const Relation *relation);

void vet_rules(const Rules *rules, const OidMap *catalog);

/* OIDs of tables that rules may be about, though they send no rows. It is newly allocated. */
char *vet_list_bystanders(Conn *source, const char *publication);

/* For `publication` and `tables`, see publication_describe(). Free it with relation_free(). */
OidMap vet_read_catalog(Conn *source, const char *publication, const char *tables);

/* Reads the catalog and vets the rules, if there are any. */
void vet_rules_on_source(Conn *source, const char *publication, const char *tables);

#endif
