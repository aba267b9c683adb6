/*
 * Deferrable unique and exclusion constraints. The server checks them with triggers, which do not
 * fire in a replica's session, so each becomes a query for two rows that conflict.
 */
#ifndef PGS_APPLY_LAX_H
#define PGS_APPLY_LAX_H

#include "core/apply/table.h"

/* Finds those of table $1 and of its partitions. */
extern const char lax_sql[];

/* Takes in the result, once the table's columns and indexes are known. */
void lax_read(Table *table, const PGresult *rows);

/* A query that returns a row if any rows at all break the constraint; newly allocated. */
char *lax_find_any(const LaxConstraint *lax);

#endif
