/*
 * Which of the source's tables are partitions or inheritance children of which. A rule on a table
 * covers all that are below it, so whoever asks the rules must have filled this in.
 */
#ifndef PGS_FILTER_LINEAGE_H
#define PGS_FILTER_LINEAGE_H

#include <jansson.h>

#include "oidmap.h"
#include "pg/conn.h"

typedef struct {
    uint32_t oid;
    char *schema;
    char *name;
    bool is_partition;
    uint32_t *parents;
    size_t parent_count;
} Kin;

/* Learns it from the source, unless the job has no filter. */
void lineage_read(Conn *source);

/* Learns it from the tables that a DDL or LOOK frame describes. */
void lineage_learn(const json_t *message);

/* Maps OIDs to Kin. A table with neither parents nor children may be missing. */
const OidMap *lineage_all(void);

/* The tables above one, nearest first. Free `items`. */
typedef struct {
    const Kin **items;
    size_t count;
} Ancestors;

Ancestors lineage_above(const char *schema, const char *table);

/* The same for a partition, and none for any other table. */
Ancestors lineage_above_partition(const char *schema, const char *table);

#endif
