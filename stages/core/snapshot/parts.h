/*
 * Divides a work list into parts of about equal cost for parallel processes: a piece of a large
 * table, or a run of smaller ones. A part is written as numbers, so no name reaches a shell.
 */
#ifndef PGS_SNAPSHOT_PARTS_H
#define PGS_SNAPSHOT_PARTS_H

#include "source/worklist.h"

enum {
    ALL_PIECES = -1
};

typedef struct {
    size_t first; /* an index into the work list */
    size_t count;
    int64_t piece;
} Part;

uint32_t work_pieces(const Settings *settings, const Work *work);

/* Prints a line for each part, largest first. */
void parts_print(const Settings *settings, const WorkList *list);

/* Reads such a line, or exits. */
Part part_parse(const Settings *settings, const WorkList *list, const char *text);

#endif
