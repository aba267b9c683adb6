#include "base/oidmap.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

/* The index of the first entry that is not below `oid`. */
static size_t locate(const OidMap *map, uint32_t oid)
{
    size_t low = 0;

    for (size_t high = map->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (map->entries[middle].oid < oid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *oidmap_get(const OidMap *map, uint32_t oid)
{
    const size_t at = locate(map, oid);
    return at < map->count && map->entries[at].oid == oid ? map->entries[at].value : NULL;
}

void *oidmap_put(OidMap *map, uint32_t oid, void *value)
{
    const size_t at = locate(map, oid);
    void *old = NULL;

    if (at < map->count && map->entries[at].oid == oid) {
        old = map->entries[at].value;
    } else {
        map->entries = xgrow(map->entries, map->count, sizeof(OidEntry));
        memmove(&map->entries[at + 1], &map->entries[at], (map->count++ - at) * sizeof(OidEntry));
    }
    map->entries[at] = (OidEntry){oid, value};
    return old;
}

void oidmap_clear(OidMap *map, void (*free_value)(void *))
{
    for (size_t i = 0; free_value && i < map->count; i++)
        free_value(map->entries[i].value);
    free(map->entries);
    *map = (OidMap){0};
}
