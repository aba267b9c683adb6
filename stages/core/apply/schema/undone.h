/*
 * Tries again what the target has refused: when a stream starts, and whenever the target's catalog
 * or its roles have changed, as they do when the user mends something.
 */
#ifndef PGS_APPLY_UNDONE_H
#define PGS_APPLY_UNDONE_H

#include "core/apply/applier.h"

enum {
    UNDONE_INTERVAL_MS = 2000
};

/* True if it is time to look at the target again. */
bool undone_is_due(const Applier *applier);

/* Between transactions. `reconcile` works on the unsettled objects, in one of its own. */
void undone_retry(Applier *applier, void (*reconcile)(Applier *));

#endif
