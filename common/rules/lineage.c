#include "rules/lineage.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

static OidMap tables;
static json_t *oids_by_name;

static void kin_free(Kin *kin)
{
    if (!kin)
        return;
    free(kin->parents);
    free(kin->name);
    free(kin->schema);
    free(kin);
}

/* The length keeps "a.b" and "c" apart from "a" and "b.c". */
static char *key_of(const char *schema, const char *name)
{
    return xsprintf("%zu.%s.%s", strlen(schema), schema, name);
}

Kin *lineage_note(uint32_t oid, const char *schema, const char *name, bool is_partition)
{
    Kin *kin = xcalloc(1, sizeof *kin);
    char *key = key_of(schema, name);

    *kin = (Kin){oid, xstrdup(schema), xstrdup(name), is_partition, NULL, 0};
    kin_free(oidmap_put(&tables, oid, kin));
    if (!oids_by_name)
        oids_by_name = json_object();
    json_object_set_new_nocheck(oids_by_name, key, json_integer(oid));
    free(key);
    return kin;
}

void lineage_forget_parents(void)
{
    for (size_t i = 0; i < tables.count; i++)
        ((Kin *) tables.entries[i].value)->parent_count = 0;
}

const OidMap *lineage_all(void)
{
    return &tables;
}

static const Kin *find(const char *schema, const char *table)
{
    if (!table || tables.count == 0)
        return NULL;

    char *key = key_of(schema, table);
    const json_int_t oid = json_integer_value(json_object_get(oids_by_name, key));

    free(key);
    return oidmap_get(&tables, (uint32_t) oid);
}

static void add_parents(Ancestors *above, const Kin *kin)
{
    for (size_t i = 0; kin && i < kin->parent_count; i++) {
        const Kin *parent = oidmap_get(&tables, kin->parents[i]);

        for (size_t k = 0; k < above->count && parent; k++)
            parent = above->items[k] == parent ? NULL : parent;
        if (parent)
            *APPEND(above->items, above->count) = parent;
    }
}

Ancestors lineage_above(const char *schema, const char *table)
{
    Ancestors above = {0};

    add_parents(&above, find(schema, table));
    for (size_t i = 0; i < above.count; i++)
        add_parents(&above, above.items[i]);
    return above;
}

Ancestors lineage_above_partition(const char *schema, const char *table)
{
    const Kin *kin = find(schema, table);

    return kin && kin->is_partition ? lineage_above(schema, table) : (Ancestors){0};
}
