/*
 * Keeps the values in the target's own columns while a table is copied again. The old rows wait in
 * the store, since a change of the schema may empty the table long before its copy comes. The new
 * rows are then joined to them by key.
 *
 * All of this is for an open transaction.
 */
#ifndef PGS_APPLY_KEEP_H
#define PGS_APPLY_KEEP_H

#include "core/apply/table.h"

/* Before a described table is emptied for a copy. */
void keep_table(Conn *target, const Table *table);

/* The same for a table or a partition, by name, whose rows a copy of `source_oid` will replace. */
void keep_part(Conn *target, const char *part, const char *source_oid);

/* If the table has rows waiting, makes a table to copy the new ones into, and returns its name. */
char *keep_open_stage(Conn *target, const Table *table);

/* Moves the rows from there into the table, and drops the stage. Returns the last result. */
PGresult *keep_close_stage(Conn *target, const Table *table, const char *stage);

/* Once the copy is complete. */
void keep_release(Conn *target, const Table *table);

#endif
