/* What a clone has beside its tables' rows: where its sequences stand, and its views' contents. */
#ifndef PGS_SNAPSHOT_VALUES_H
#define PGS_SNAPSHOT_VALUES_H

#include "dump.h"

/* The SQL that gives the entry's object its value, newly allocated; NULL if it has none. */
char *values_sql(Conn *source, const Entry *entry);

#endif
