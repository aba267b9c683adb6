#include "filter/lineage.h"

#include <stdlib.h>

#include "mem.h"
#include "pg/query.h"
#include "schema/description.h"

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

static Kin *note(uint32_t oid, const char *schema, const char *name, bool is_partition)
{
    Kin *kin = xcalloc(1, sizeof *kin);
    char *key = sql_table_name(schema, name);

    *kin = (Kin){oid, xstrdup(schema), xstrdup(name), is_partition, NULL, 0};
    kin_free(oidmap_put(&tables, oid, kin));
    if (!oids_by_name)
        oids_by_name = json_object();
    json_object_set_new_nocheck(oids_by_name, key, json_integer(oid));
    free(key);
    return kin;
}

void lineage_read(Conn *source)
{
    if (!setting_given(SET_FILTER))
        return;

    PGresult *result = query(
        source,
        "SELECT c.oid, nspname, relname, relispartition, inhparent FROM pg_class c"
        " JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_inherits ON inhrelid = c.oid"
        " WHERE relkind = 'p' OR relkind IN ('r', 'f') AND (relhassubclass OR inhparent <> 0)"
        " ORDER BY c.oid, inhseqno",
        NO_PARAMS);
    Kin *kin = NULL;

    for (size_t i = 0; i < tables.count; i++)
        ((Kin *) tables.entries[i].value)->parent_count = 0;
    for (int row = 0; row < PQntuples(result); row++) {
        if (!kin || kin->oid != result_oid(result, row, 0))
            kin = note(result_oid(result, row, 0), PQgetvalue(result, row, 1),
                       PQgetvalue(result, row, 2), result_bool(result, row, 3));
        if (!PQgetisnull(result, row, 4))
            *APPEND(kin->parents, kin->parent_count) = result_oid(result, row, 4);
    }
    PQclear(result);
}

void lineage_learn(const json_t *message)
{
    const json_t *families = json_object_get(message, "families");

    for (size_t i = 0; i < json_array_size(families); i++) {
        const json_t *root = json_array_get(json_array_get(families, i), 0);
        const json_t *parents = json_object_get(root, "parents");

        if (!field_is(root, "kind", "TABLE"))
            continue;

        Kin *kin = note(id_oid(field_text(root, "id")), field_text(root, "schema"),
                        field_text(root, "name"), json_object_get(root, "above") != NULL);
        for (size_t k = 0; k < json_array_size(parents); k++) {
            const char *id = json_string_value(json_array_get(parents, k));

            *APPEND(kin->parents, kin->parent_count) = id ? id_oid(id) : 0;
        }
    }
}

const OidMap *lineage_all(void)
{
    return &tables;
}

static const Kin *find(const char *schema, const char *table)
{
    if (!table || tables.count == 0)
        return NULL;

    char *key = sql_table_name(schema, table);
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
