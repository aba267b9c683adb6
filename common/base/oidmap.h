/* Pointers by object id. `OidMap m = {0}` is an empty map. */
#ifndef PGS_BASE_OIDMAP_H
#define PGS_BASE_OIDMAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t oid;
    void *value;
} OidEntry;

typedef struct {
    OidEntry *entries; /* in order of oid */
    size_t count;
} OidMap;

/* NULL if there is no entry. */
void *oidmap_get(const OidMap *map, uint32_t oid);

/* Returns the value that this one replaces, or NULL. */
void *oidmap_put(OidMap *map, uint32_t oid, void *value);

/* Empties the map, passing each value to `free_value` unless that is NULL. */
void oidmap_clear(OidMap *map, void (*free_value)(void *));

#endif
