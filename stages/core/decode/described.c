#include "described.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/tuple.h"
#include "schema/description.h"

enum {
    COLUMN_IS_KEY = 1
};

typedef struct {
    char *schema;
    char *name;
} Type;

static void type_free(void *type)
{
    Type *doomed = type;

    if (!doomed)
        return;
    free(doomed->schema);
    free(doomed->name);
    free(doomed);
}

static void table_free(void *table)
{
    Table *doomed = table;

    if (!doomed)
        return;
    relation_free(doomed->relation);
    buf_free(&doomed->written);
    free(doomed);
}

void catalog_clear(Catalog *catalog)
{
    oidmap_clear(&catalog->types, type_free);
    oidmap_clear(&catalog->tables, table_free);
    *catalog = (Catalog){0};
}

void catalog_restore(Catalog *catalog, Catalog *set_aside, bool committed)
{
    for (size_t i = 0; i < catalog->tables.count; i++) {
        OidEntry *entry = &catalog->tables.entries[i];

        if (committed)
            entry->value = oidmap_put(&set_aside->tables, entry->oid, entry->value);

        Table *table = oidmap_get(&set_aside->tables, entry->oid);
        if (table) {
            table->changed = true;
            table->written.len = 0;
        }
    }
    catalog_clear(catalog);
    *catalog = *set_aside;
    *set_aside = (Catalog){0};
}

static char *read_schema(Cursor *message)
{
    const char *name = cursor_string(message, "a schema's name");
    return xstrdup(*name ? name : "pg_catalog");
}

void catalog_read_type(Catalog *catalog, Cursor *message)
{
    const uint32_t oid = cursor_u32(message, "a type's OID");
    Type *type = xcalloc(1, sizeof *type);

    type->schema = read_schema(message);
    type->name = xstrdup(cursor_string(message, "a type's name"));
    type_free(oidmap_put(&catalog->types, oid, type));
}

static void read_column(const Catalog *catalog, Cursor *message, Column *column)
{
    column->is_key = cursor_u8(message, "a column's flags") & COLUMN_IS_KEY;
    column->name = xstrdup(cursor_string(message, "a column's name"));
    column->type_oid = cursor_u32(message, "a column's type");
    column->typmod = (int32_t) cursor_u32(message, "a column's type modifier");

    const Type *type = oidmap_get(&catalog->types, column->type_oid);
    column->type_schema = xstrdup(type ? type->schema : "");
    column->type_name = xstrdup(type ? type->name : "");
}

void catalog_read_relation(Catalog *catalog, Cursor *message)
{
    Relation *relation = xcalloc(1, sizeof *relation);

    relation->oid = cursor_u32(message, "a table's OID");
    relation->schema = read_schema(message);
    relation->name = xstrdup(cursor_string(message, "a table's name"));
    relation->identity = cursor_u8(message, "a replica identity");

    const uint16_t count = cursor_u16(message, "a table's column count");
    if (count > MAX_COLUMNS)
        die(PGS_EXIT_DAMAGED, "malformed pgoutput message: a table has %u columns", count);
    while (relation->column_count < count)
        read_column(catalog, message, APPEND(relation->columns, relation->column_count));

    Table *table = oidmap_get(&catalog->tables, relation->oid);
    if (!table) {
        table = xcalloc(1, sizeof *table);
        oidmap_put(&catalog->tables, relation->oid, table);
    }
    relation_free(table->relation);
    table->relation = relation;
    table->hidden = strcmp(relation->schema, STATE_SCHEMA) == 0;
    table->changed = true;

    catalog->recent[1] = catalog->recent[0];
    catalog->recent[0] = relation->oid;
}

void catalog_read_ddl(Catalog *catalog, Bytes text)
{
    json_t *ddl = description_parse(text);
    const json_t *families =
        field_is(ddl, "command", "ALTER SCHEMA") ? json_object_get(ddl, "families") : NULL;

    for (size_t i = 0; i < json_array_size(families); i++) {
        const json_t *root = json_array_get(json_array_get(families, i), 0);
        Table *table = oidmap_get(&catalog->tables, id_oid(field_text(root, "id")));

        if (table && field_is(root, "kind", "TABLE")) {
            free(table->relation->schema);
            table->relation->schema = xstrdup(field_text(root, "schema"));
            table->changed = true;
        }
    }
    json_decref(ddl);
}

/*
 * Changes published through a partition root come under the root's name, but their old rows hold
 * what the partition's replica identity says. A whole old row serves a root that has a key.
 */
static void adopt_identity(Relation *root, const Relation *partition)
{
    if (partition->identity == IDENTITY_FULL && root->identity != IDENTITY_FULL &&
        relation_has_key(root))
        return;

    for (size_t i = 0; i < root->column_count; i++) {
        Column *column = &root->columns[i];
        const int32_t same = relation_column(partition, column->name);

        /* The server may leave some out, as it applies the root's column list by number. */
        if (same >= 0)
            column->is_key = partition->columns[same].is_key;
        else if (partition->identity == IDENTITY_FULL || root->identity == IDENTITY_FULL)
            column->is_key = partition->identity == IDENTITY_FULL;
    }
    root->identity = partition->identity;
}

Table *catalog_use(Catalog *catalog, uint32_t oid)
{
    Table *table = relation_lookup(&catalog->tables, oid);

    table->partition = 0;

    /* The server describes the root, then the partition, then sends the root's row. */
    if (oid != 0 && catalog->recent[1] == oid && catalog->recent[0] != oid) {
        const Table *partition = relation_lookup(&catalog->tables, catalog->recent[0]);
        adopt_identity(table->relation, partition->relation);
        table->partition = catalog->recent[0];
    }
    catalog->recent[0] = catalog->recent[1] = 0;
    return table;
}

/* The server describes a table again after every VACUUM or ANALYZE of it. */
void catalog_announce(Table *table, Buf *out)
{
    Buf frame = {0};

    if (!table->changed)
        return;
    table->changed = false;

    relation_put(&frame, table->relation);
    if (frame.len != table->written.len || memcmp(frame.data, table->written.data, frame.len) != 0)
        buf_put(out, frame.data, frame.len);
    buf_free(&table->written);
    table->written = frame;
}
