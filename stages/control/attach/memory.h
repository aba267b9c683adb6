/*
 * Where a job without a target keeps its last look: in FILE.look beside its output file, or else in
 * the comment on its own publication. A job with neither has no memory.
 */
#ifndef PGS_ATTACH_MEMORY_H
#define PGS_ATTACH_MEMORY_H

#include <jansson.h>

#include "pg/conn.h"

/* For a job that has not `begun`, this counts on the publication that it is about to make. */
bool memory_is_possible(Conn *source, bool begun);

/* NULL if there is no look. Exits if the job began with another filter, or with none. */
json_t *memory_recall(Conn *source);

void memory_keep(Conn *source, json_t *look);

#endif
