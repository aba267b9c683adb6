/* Applies a snapshot: the schema unit, then each piece of a table in a transaction of its own. */
#ifndef PGS_APPLY_LOAD_H
#define PGS_APPLY_LOAD_H

#include "core/apply/applier.h"
#include "core/apply/rows/copyin.h"
#include "define.h"
#include "format/snapshot.h"

/* Zero but for `applier` at first. */
typedef struct {
    Applier *applier;
    Definer definer;
    bool saw_schema;
    CopyBegin piece;
    bool copying; /* false in a piece that the target has already */
    CopyIn copy;
    char *stage; /* where the rows go first, or NULL; see keep.h */
} Loader;

/* `unit` is the one that was open before this frame. */
void loader_take(Loader *loader, const Frame *frame, FrameKind unit);

/* At END: makes it all durable and, if this stream had every part, completes the schema. */
void loader_finish(Loader *loader);

#endif
