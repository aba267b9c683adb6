/*
 * Which of the source's tables are partitions or inheritance children of which. A rule on a table
 * covers all that are below it, so whoever asks the rules must have filled this in; see
 * families.h.
 */
#ifndef PGS_RULES_LINEAGE_H
#define PGS_RULES_LINEAGE_H

#include <stdbool.h>

#include "base/oidmap.h"

typedef struct {
    uint32_t oid;
    char *schema;
    char *name;
    bool is_partition;
    uint32_t *parents;
    size_t parent_count;
} Kin;

/* Enters a table afresh. The caller appends its parents. */
Kin *lineage_note(uint32_t oid, const char *schema, const char *name, bool is_partition);

void lineage_forget_parents(void);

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
