#include "lookup.h"

#include "base/mem.h"

enum {
    LARGEST_VALUE = 2048, /* beyond this, a value is stored out of line */
};

void lookup_start(Buf *out, const Table *table, FrameKind kind, uint64_t place)
{
    const TargetTable *target = table->target;

    out->len = 0;
    buf_put_u64(out, place);
    buf_put_u8(out, (uint8_t) kind);
    buf_put_u32(out, 0);

    const size_t start = out->len;
    buf_put_string(out, target->name);
    buf_put_u8(out, target->partitioned);
    buf_put_u8(out, target->index_is_unique);
    buf_put_u16(out, (uint16_t) table->relation->column_count);
    for (size_t i = 0; i < table->relation->column_count; i++) {
        const TargetColumn *column = &target->columns[i];

        buf_put_string(out, column->name);
        buf_put_string(out, column->type);
        buf_put_string(out, column->equals ? column->equals : "");
    }
    store_u32(out->data + start - 4, (uint32_t) (out->len - start));
}

static void put_value(Buf *out, Value value, bool wanted)
{
    value_put(out, wanted && value.len >= 0 && value.len <= LARGEST_VALUE
                       ? value
                       : (Value){.len = VALUE_NULL});
}

void lookup_add(Buf *out, const Table *table, const Row *row)
{
    const size_t count = table->relation->column_count;
    const size_t start = out->len;

    buf_put_u16(out, (uint16_t) count);
    for (size_t i = 0; i < count; i++)
        put_value(out, row->old_row[i],
                  row->kind != FRAME_INSERT && table->target->columns[i].equals);

    /* What a delete has of its row may still lead to its partition. */
    buf_put_u16(out, (uint16_t) count);
    for (size_t i = 0; i < count; i++)
        put_value(out, (row->kind == FRAME_DELETE ? row->old_row : row->new_row)[i], true);
    if (out->len > LARGEST_LOOKUP)
        out->len = start;
}

Lookup lookup_parse(Bytes message)
{
    Cursor c = cursor_over(message);
    Lookup lookup = {.place = cursor_u64(&c, "a lookup's place")};

    lookup.kind = (FrameKind) cursor_u8(&c, "a lookup's kind");
    lookup.outline = cursor_sized(&c, "a lookup's table");
    lookup.rows = cursor_rest(&c);
    return lookup;
}

Outline outline_parse(Bytes outline)
{
    Cursor c = cursor_over(outline);
    Outline table = {.name = cursor_string(&c, "a table's name")};

    table.partitioned = cursor_u8(&c, "a table's kind");
    table.unique = cursor_u8(&c, "a table's index");
    table.column_count = cursor_u16(&c, "a table's column count");
    table.columns = xcalloc(table.column_count, sizeof *table.columns);
    for (size_t i = 0; i < table.column_count; i++) {
        table.columns[i].name = cursor_string(&c, "a column's name");
        table.columns[i].type = cursor_string(&c, "a column's type");
        table.columns[i].equals = cursor_string(&c, "a column's operator");
    }
    return table;
}
