/*
 * How many tables one target transaction may change. It locks each of them and their indexes, and
 * the server's table of locks is only so large.
 */
#ifndef PGS_APPLY_BREADTH_H
#define PGS_APPLY_BREADTH_H

#include "batch.h"

/* `Breadth b = {0}` sets no limit. */
typedef struct {
    size_t most_tables;
    int64_t until_ms; /* other sessions' locks may have been the cause */
} Breadth;

/* The range's tables must be listed. A lone transaction cannot be divided, and is always allowed.
 */
bool breadth_allows(const Breadth *breadth, const Range *range);

/* For a range that was too large for the target. */
void breadth_narrow(Breadth *breadth, const Range *range);

#endif
