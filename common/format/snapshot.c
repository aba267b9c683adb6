#include "format/snapshot.h"

#include "base/cursor.h"

static void put_number(Buf *out, FrameKind kind, uint64_t number)
{
    const size_t start = frame_start(out, kind);
    buf_put_u64(out, number);
    frame_finish(out, start);
}

void schema_begin_put(Buf *out, Lsn snapshot)
{
    put_number(out, FRAME_SCHEMA_BEGIN, snapshot);
}

Lsn schema_begin_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    return cursor_u64(&c, "a snapshot's position");
}

void table_notice_put(Buf *out, const TableNotice *notice)
{
    const size_t start = frame_start(out, FRAME_TABLE);
    buf_put_u32(out, notice->relation);
    buf_put_u32(out, notice->pieces);
    buf_put_u64(out, notice->size);
    frame_finish(out, start);
}

TableNotice table_notice_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    TableNotice notice;
    notice.relation = cursor_u32(&c, "a table's OID");
    notice.pieces = cursor_u32(&c, "a table's count of pieces");
    notice.size = cursor_u64(&c, "a table's size");
    return notice;
}

void step_put(Buf *out, const Step *step)
{
    const size_t start = frame_start(out, FRAME_STEP);
    buf_put_u32(out, step->id);
    buf_put_u32(out, step->parent);
    buf_put_u8(out, (uint8_t) step->phase);
    buf_put_u8(out, step->optional);
    buf_put_u32(out, step->relation);
    buf_put_string(out, step->kind);
    buf_put_string(out, step->schema);
    buf_put_string(out, step->name);
    buf_put_string(out, step->sql);
    frame_finish(out, start);
}

Step step_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Step step;
    step.id = cursor_u32(&c, "a step's id");
    step.parent = cursor_u32(&c, "a step's parent");
    step.phase = cursor_u8(&c, "a step's phase");
    step.optional = cursor_u8(&c, "a step's flag") != 0;
    step.relation = cursor_u32(&c, "a table's OID");
    step.kind = cursor_string(&c, "an object's kind");
    step.schema = cursor_string(&c, "an object's schema");
    step.name = cursor_string(&c, "an object's name");
    step.sql = cursor_string(&c, "a step's SQL");
    return step;
}

void copy_begin_put(Buf *out, const CopyBegin *begin)
{
    const size_t start = frame_start(out, FRAME_COPY_BEGIN);
    buf_put_u32(out, begin->relation);
    buf_put_u64(out, begin->snapshot);
    buf_put_u32(out, begin->piece);
    frame_finish(out, start);
}

CopyBegin copy_begin_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    CopyBegin begin;
    begin.relation = cursor_u32(&c, "a table's OID");
    begin.snapshot = cursor_u64(&c, "a snapshot's position");
    begin.piece = cursor_u32(&c, "a piece's number");
    return begin;
}

void copy_end_put(Buf *out, uint64_t rows)
{
    put_number(out, FRAME_COPY_END, rows);
}

uint64_t copy_end_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    return cursor_u64(&c, "a count of rows");
}
