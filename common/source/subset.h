/*
 * The rows that a filter's subset chooses; docs/clone.md says which. The source works them out in
 * one read-only query. They are known by their places, which hold for as long as the snapshot does.
 */
#ifndef PGS_SOURCE_SUBSET_H
#define PGS_SOURCE_SUBSET_H

#include <stdio.h>

#include "source/worklist.h"

/*
 * In a transaction. Gives WORK_SUBSET and a count of rows to the tables that do not come whole. If
 * the work setting is given, their rows' places are written to files beside that list.
 */
void subset_choose(Conn *source, WorkList *list);

/* Such a file, with a place like (0,1) on each line, in order. */
FILE *subset_open(const Settings *settings, uint32_t table, const char *mode);

#endif
