/* Objects that have taken another's name, and so read the same as what the target has. */
#ifndef PGS_APPLY_SUCCESSOR_H
#define PGS_APPLY_SUCCESSOR_H

#include "store/objects.h"

/* Where a family no longer needs some object, all that may have named it is to be set again. */
void successors_outdate_references(const Objects *objects);

/*
 * Takes the target's index for one that the source has built anew, as REINDEX CONCURRENTLY does. A
 * unique one may have been absent meanwhile, unless something has kept it from being dropped: so
 * that is for after `drops_were_tried`.
 */
void successors_keep_indexes(const Objects *objects, bool drops_were_tried);

#endif
