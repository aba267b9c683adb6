/*
 * Deferrable unique and exclusion constraints. The server checks them with triggers, which do not
 * fire in a replica's session, so each becomes a query for two rows that conflict.
 */
#ifndef PGS_APPLY_LAX_H
#define PGS_APPLY_LAX_H

#include "core/apply/table.h"

/* Finds those of the table and its partitions, once its columns and indexes are known. */
void lax_describe(Table *table, Conn *target);

/* A query that returns a row if any rows at all break the constraint; newly allocated. */
char *lax_find_any(const LaxConstraint *lax);

#endif
