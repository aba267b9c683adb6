#include "format/notes.h"

#include "base/cursor.h"
#include "base/mem.h"

static void put_type(Buf *out, const TypeNote *type)
{
    buf_put_u32(out, type->oid);
    buf_put_string(out, type->name);
    buf_put_string(out, type->sql_name);
}

static TypeNote read_type(Cursor *c)
{
    TypeNote type;
    type.oid = cursor_u32(c, "a type's OID");
    type.name = cursor_string(c, "a type's name");
    type.sql_name = cursor_string(c, "a type's name in SQL");
    return type;
}

static void put_value(Buf *out, const ValueNote *value)
{
    buf_put_u32(out, value->oid);
    buf_put_string(out, value->name);
    buf_put_u32(out, (uint32_t) value->typmod);
    buf_put_u8(out, value->is_array);
    buf_put_u8(out, value->is_enum);
    buf_put_string(out, value->labels);
}

static ValueNote read_value(Cursor *c)
{
    ValueNote value;
    value.oid = cursor_u32(c, "a type's OID");
    value.name = cursor_string(c, "a type's name");
    value.typmod = (int32_t) cursor_u32(c, "a type's modifier");
    value.is_array = cursor_u8(c, "an array's flag") != 0;
    value.is_enum = cursor_u8(c, "an enum's flag") != 0;
    value.labels = cursor_string(c, "an enum's labels");
    return value;
}

void notes_put(Buf *out, const Notes *notes)
{
    const size_t start = frame_start(out, FRAME_NOTES);

    buf_put_u32(out, notes->relation);
    buf_put_u16(out, (uint16_t) notes->count);
    for (const ColumnNote *note = notes->columns; note < notes->columns + notes->count; note++) {
        buf_put_u16(out, note->number);
        buf_put_u8(out, note->not_null);
        buf_put_u8(out, note->key_place);
        buf_put_string(out, note->default_sql);
        put_type(out, &note->type);
        put_type(out, &note->base);
    }

    buf_put_u8(out, notes->key_size);
    buf_put_u32(out, notes->root);
    buf_put_u32(out, notes->leaves);
    buf_put_string(out, notes->root_schema);
    buf_put_string(out, notes->root_name);
    for (size_t i = 0; i < notes->count; i++)
        put_value(out, &notes->columns[i].value);
    frame_finish(out, start);
}

Notes notes_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Notes notes = {.relation = cursor_u32(&c, "a table's OID"), .root_schema = "", .root_name = ""};

    for (uint16_t left = cursor_u16(&c, "a count of notes"); left > 0; left--) {
        ColumnNote *note = APPEND(notes.columns, notes.count);
        note->number = cursor_u16(&c, "a column's number");
        note->not_null = cursor_u8(&c, "a column's NOT NULL flag") != 0;
        note->key_place = cursor_u8(&c, "a column's place in the primary key");
        note->value = (ValueNote){.name = "", .labels = ""};
        note->default_sql = cursor_string(&c, "a column's default");
        note->type = read_type(&c);
        note->base = read_type(&c);
    }
    if (c.left == 0) /* as the first version has it */
        return notes;

    notes.key_size = cursor_u8(&c, "the size of a primary key");
    notes.root = cursor_u32(&c, "a root's OID");
    notes.leaves = cursor_u32(&c, "a count of partitions");
    notes.root_schema = cursor_string(&c, "a root's schema");
    notes.root_name = cursor_string(&c, "a root's name");
    for (size_t i = 0; i < notes.count; i++)
        notes.columns[i].value = read_value(&c);
    return notes;
}
