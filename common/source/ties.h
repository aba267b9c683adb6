/* What the source's unique indexes, foreign keys and partitions ask of the rules. */
#ifndef PGS_SOURCE_TIES_H
#define PGS_SOURCE_TIES_H

#include "pg/conn.h"

/*
 * Calls rules_make_unique() for the masks of these tables' unique columns, and returns what that
 * does. `tables` is OIDs between commas.
 */
uint32_t ties_keep_unique(Conn *source, const char *tables);

/* Exits with PGS_EXIT_USAGE if the rows of these tables would not fit their schema once filtered.
 */
void ties_vet(Conn *source, const char *tables);

#endif
