/* Finds the target's row that keeps a change out. The connection must be free. */
#ifndef PGS_APPLY_OBSTACLE_H
#define PGS_APPLY_OBSTACLE_H

#include "statement.h"

/* The strings are allocated, or all NULL if there is no such row. */
typedef struct {
    char *part; /* the OID of its table or partition */
    char *tid;
    char *json;
} Obstacle;

/* The one row that has the change's key. It is locked. */
Obstacle obstacle_by_key(Conn *target, Table *table, const Row *row);

/* The row that the change duplicates, in the unique index that `error` names. Never another
 * shard's. */
Obstacle obstacle_by_index(Conn *target, Table *table, const Row *row, const PGresult *error);

/* False if it is still there. */
bool obstacle_remove(Conn *target, const Table *table, const Obstacle *obstacle);

void obstacle_free(Obstacle *obstacle);

#endif
