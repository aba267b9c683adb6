/*
 * Derives DDL from the difference between each object's two descriptions, and runs it in the open
 * transaction: drops, then renames, then all that is new. Within each of those, what fails is tried
 * again for as long as anything else succeeds, which takes care of dependencies.
 */
#ifndef PGS_APPLY_ALTER_H
#define PGS_APPLY_ALTER_H

#include "core/apply/table.h"
#include "edit.h"

/* False if a statement has failed for good. Objects that are left unsettled wait for something. */
bool alter_objects(Editor *editor, const Objects *objects, Problem *problem);

#endif
