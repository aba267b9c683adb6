/* What attaching and detaching partitions means for the job's rows. */
#ifndef PGS_APPLY_PARTITIONS_H
#define PGS_APPLY_PARTITIONS_H

#include "core/apply/applier.h"
#include "store/objects.h"

/*
 * Where changes are published through a root, rows come and go with its partitions. This marks the
 * tables that need a copy for that. `cause` is the frame that told of it, or NULL.
 */
void partitions_move_rows(const Applier *applier, const Objects *objects, DdlMode mode,
                          const json_t *cause);

/*
 * A reading does not tell when a partition came or went. Changes that name it fit while it stands
 * alone, so it leaves at once and comes when the target is caught up. Under a root it stays for the
 * earlier changes, unless a copy is to take their place.
 */
void partitions_schedule(const Applier *applier, const Objects *objects, const json_t *cause,
                         bool makes_tables);

/* The root's copy has the rows of a table that has come under it, which needs none of its own. */
void partitions_absorb(const Applier *applier, const Object *table);

/*
 * The target's parent keeps the columns and checks that the source has dropped, and a partition
 * must have them too. Returns the SQL for that, newly allocated, or NULL if it lacks none.
 */
char *partitions_conforming_sql(Conn *target, const Object *tie, const char *parent);

#endif
