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

void notes_put(Buf *out, const Notes *notes)
{
    const size_t start = frame_start(out, FRAME_NOTES);

    buf_put_u32(out, notes->relation);
    buf_put_u16(out, (uint16_t) notes->count);
    for (const ColumnNote *note = notes->columns; note < notes->columns + notes->count; note++) {
        buf_put_u16(out, note->number);
        buf_put_u8(out, note->not_null);
        buf_put_u8(out, note->in_primary_key);
        buf_put_string(out, note->default_sql);
        put_type(out, &note->type);
        put_type(out, &note->base);
    }
    frame_finish(out, start);
}

Notes notes_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Notes notes = {.relation = cursor_u32(&c, "a table's OID")};

    for (uint16_t left = cursor_u16(&c, "a count of notes"); left > 0; left--) {
        ColumnNote *note = APPEND(notes.columns, notes.count);
        note->number = cursor_u16(&c, "a column's number");
        note->not_null = cursor_u8(&c, "a column's NOT NULL flag") != 0;
        note->in_primary_key = cursor_u8(&c, "a column's primary key flag") != 0;
        note->default_sql = cursor_string(&c, "a column's default");
        note->type = read_type(&c);
        note->base = read_type(&c);
    }
    return notes;
}
