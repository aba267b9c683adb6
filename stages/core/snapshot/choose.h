/* Decides which of a dump's objects the target needs, and which object each belongs to. */
#ifndef PGS_SNAPSHOT_CHOOSE_H
#define PGS_SNAPSHOT_CHOOSE_H

#include "dump.h"

typedef struct {
    bool chosen;
    const Entry *parent; /* as a table is to its index, or the index to its comment; or NULL */
} Choice;

/*
 * Returns a Choice for each entry. With `wanted` NULL it chooses the whole schema. Otherwise it
 * chooses those tables, what belongs to them, and what all that depends on; but nothing that would
 * bring in a table outside `published`. Both are sets of OIDs.
 */
Choice *choose_objects(const Dump *dump, const OidMap *wanted, const OidMap *published);

bool entry_is(const Entry *entry, const char *kind);

#endif
