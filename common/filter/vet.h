/*
 * Checks the rules against all of a job's tables, before any row is let through: a rule with a
 * typo matches nothing, and would otherwise leave its column as it is. A fault exits with
 * PGS_EXIT_USAGE. A catalog maps OIDs to Relation, and has the tables that are left out too.
 */
#ifndef PGS_FILTER_VET_H
#define PGS_FILTER_VET_H

#include "filter/rules.h"
#include "pg/conn.h"

/* The first rule that nothing in the catalog matches, or NULL. */
const Rule *vet_find_idle_rule(const OidMap *catalog);

/* Under the strict setting it may also exit as vet_refuse_unnamed_column() does. */
void vet_rules(const OidMap *catalog);

/* For `publication` and `tables`, see publication_describe(). Free it with relation_free(). */
OidMap vet_read_catalog(Conn *source, const char *publication, const char *tables);

/* The two above in turn, if there are rules. */
void vet_rules_on_source(Conn *source, const char *publication, const char *tables);

/* A table that has rules for its columns may not gain one unnoticed. */
_Noreturn void vet_refuse_new_column(const char *schema, const char *table, const char *column);

/* The same where nothing shows which columns are new, as under the strict setting. */
_Noreturn void vet_refuse_unnamed_column(const char *schema, const char *table, const char *column);

#endif
