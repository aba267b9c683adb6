#include "format/relation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "format/tuple.h"

void relation_put(Buf *out, const Relation *relation)
{
    const size_t start = frame_start(out, FRAME_RELATION);

    buf_put_u32(out, relation->oid);
    buf_put_string(out, relation->schema);
    buf_put_string(out, relation->name);
    buf_put_u8(out, (uint8_t) relation->identity);
    buf_put_u8(out, relation->binary);
    buf_put_u16(out, (uint16_t) relation->column_count);
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        buf_put_string(out, column->name);
        buf_put_u8(out, column->is_key);
        buf_put_u32(out, column->type_oid);
        buf_put_u32(out, (uint32_t) column->typmod);
        buf_put_string(out, column->type_schema);
        buf_put_string(out, column->type_name);
    }
    frame_finish(out, start);
}

Relation *relation_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Relation *relation = xcalloc(1, sizeof *relation);

    relation->oid = cursor_u32(&c, "a table's OID");
    relation->schema = xstrdup(cursor_string(&c, "a table's schema"));
    relation->name = xstrdup(cursor_string(&c, "a table's name"));
    relation->identity = cursor_u8(&c, "a replica identity");
    relation->binary = cursor_u8(&c, "the form of values") != 0;

    const uint16_t count = cursor_u16(&c, "a table's column count");
    if (count > MAX_COLUMNS)
        die(PGS_EXIT_DAMAGED, "malformed frame: a table has %u columns", count);

    while (relation->column_count < count) {
        Column *column = APPEND(relation->columns, relation->column_count);
        column->name = xstrdup(cursor_string(&c, "a column's name"));
        column->is_key = cursor_u8(&c, "a column's key flag") != 0;
        column->type_oid = cursor_u32(&c, "a column's type");
        column->typmod = (int32_t) cursor_u32(&c, "a column's type modifier");
        column->type_schema = xstrdup(cursor_string(&c, "a type's schema"));
        column->type_name = xstrdup(cursor_string(&c, "a type's name"));
    }
    return relation;
}

void relation_free(void *relation)
{
    Relation *doomed = relation;

    if (!doomed)
        return;
    for (size_t i = 0; i < doomed->column_count; i++) {
        free(doomed->columns[i].name);
        free(doomed->columns[i].type_schema);
        free(doomed->columns[i].type_name);
    }
    free(doomed->columns);
    free(doomed->schema);
    free(doomed->name);
    free(doomed);
}

bool relation_has_key(const Relation *relation)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (relation->columns[i].is_key)
            return true;
    }
    return relation->identity == IDENTITY_FULL;
}

int32_t relation_column(const Relation *relation, const char *name)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (strcmp(relation->columns[i].name, name) == 0)
            return (int32_t) i;
    }
    return -1;
}

void *relation_lookup(const OidMap *described, uint32_t oid)
{
    void *found = oidmap_get(described, oid);

    if (!found)
        die(PGS_EXIT_DAMAGED, "malformed stream: table %" PRIu32 " is used before it is described",
            oid);
    return found;
}
