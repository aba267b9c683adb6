/* A parent shows its descendants' rows, so it is the same only if it has no others of those. */
#ifndef PGS_VERIFY_PARENTS_H
#define PGS_VERIFY_PARENTS_H

#include "show.h"

/*
 * Makes a subject that differs of each parent that shows rows of a table on the target alone. The
 * subjects and their ancestors are looked at, and with `childless` any parent with no table left.
 */
void parents_compare(const Pool *pool, Comparison *comparison, bool childless);

#endif
