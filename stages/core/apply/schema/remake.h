/* Taking the target's views out of the way of a change to a column, and making them again. */
#ifndef PGS_APPLY_REMAKE_H
#define PGS_APPLY_REMAKE_H

#include "pg/conn.h"

/* Two scripts, both allocated. */
typedef struct {
    char *drop;
    char *create;
} Remaking;

/* For all views over this column of this table or of its descendants, and the views over those. */
Remaking views_plan(Conn *target, const char *table, const char *column);

#endif
