/*
 * Renames, for a reading that has seen many at once. Names may have been swapped, or passed from an
 * object that is dropped to one that is new, and each description's SQL holds the names of its own
 * time. So whatever moves is first parked under a name of ours, inner objects first, while the old
 * SQL is still good; and is then given its place, outer objects first.
 */
#ifndef PGS_APPLY_MOVES_H
#define PGS_APPLY_MOVES_H

#include "edit.h"

/* Afterwards each applied description has the wanted name. Returns one that has failed, or NULL. */
const Object *moves_make(Editor *editor, const Objects *objects);

#endif
