#include "format/changes.h"

#include "base/cursor.h"

void position_put(Buf *out, Lsn position)
{
    const size_t start = frame_start(out, FRAME_POSITION);
    buf_put_u64(out, position);
    frame_finish(out, start);
}

Lsn position_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    return cursor_u64(&c, "a position");
}

void pgoutput_put(Buf *out, const Pgoutput *pgoutput)
{
    const size_t start = frame_start(out, FRAME_PGOUTPUT);
    buf_put_u64(out, pgoutput->lsn);
    buf_put_u32(out, (uint32_t) pgoutput->message.len);
    buf_move_in(out, pgoutput->message);
    frame_finish(out, start);
}

Pgoutput pgoutput_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Pgoutput pgoutput;
    pgoutput.lsn = cursor_u64(&c, "a message's position");
    pgoutput.message = cursor_sized(&c, "a pgoutput message");
    return pgoutput;
}

static void put_opening(Buf *out, FrameKind kind, const Begin *begin)
{
    const size_t start = frame_start(out, kind);
    buf_put_u64(out, begin->commit_lsn);
    buf_put_u64(out, (uint64_t) begin->time);
    buf_put_u32(out, begin->xid);
    frame_finish(out, start);
}

void begin_put(Buf *out, const Begin *begin)
{
    put_opening(out, FRAME_BEGIN, begin);
}

void early_begin_put(Buf *out, Lsn earliest_commit, uint32_t xid)
{
    put_opening(out, FRAME_EARLY_BEGIN, &(Begin){.commit_lsn = earliest_commit, .xid = xid});
}

Begin begin_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Begin begin;
    begin.commit_lsn = cursor_u64(&c, "a commit's position");
    begin.time = (Timestamp) cursor_u64(&c, "a commit's time");
    begin.xid = cursor_u32(&c, "a transaction id");
    return begin;
}

void commit_put(Buf *out, const Commit *commit)
{
    const size_t start = frame_start(out, FRAME_COMMIT);
    buf_put_u64(out, commit->commit_lsn);
    buf_put_u64(out, commit->end_lsn);
    buf_put_u64(out, (uint64_t) commit->time);
    frame_finish(out, start);
}

Commit commit_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Commit commit;
    commit.commit_lsn = cursor_u64(&c, "a commit's position");
    commit.end_lsn = cursor_u64(&c, "a commit's end");
    commit.time = (Timestamp) cursor_u64(&c, "a commit's time");
    return commit;
}

void change_put(Buf *out, const Change *change)
{
    const size_t start = frame_start(out, change->kind);
    buf_put_u32(out, change->relation);
    buf_put_u64(out, change->lsn);
    buf_put_sized(out, change->old_row);
    buf_put_sized(out, change->new_row);
    frame_finish(out, start);
}

Change change_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Change change = {.kind = frame->kind};
    change.relation = cursor_u32(&c, "a table's OID");
    change.lsn = cursor_u64(&c, "a change's position");
    change.old_row = cursor_sized(&c, "the old row");
    change.new_row = cursor_sized(&c, "the new row");

    const bool has_old = change.old_row.len > 0;
    const bool has_new = change.new_row.len > 0;
    if (has_new == (change.kind == FRAME_DELETE) ||
        (change.kind != FRAME_UPDATE && has_old == has_new))
        die(PGS_EXIT_DAMAGED, "malformed frame: a change has the wrong rows for its kind");
    return change;
}

void truncate_put(Buf *out, const Truncate *truncate)
{
    const size_t start = frame_start(out, FRAME_TRUNCATE);
    buf_put_u64(out, truncate->lsn);
    buf_put_u8(out, truncate->options);
    buf_put_sized(out, truncate->relations);
    frame_finish(out, start);
}

Truncate truncate_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Truncate truncate;
    truncate.lsn = cursor_u64(&c, "a change's position");
    truncate.options = cursor_u8(&c, "a truncate's options");
    truncate.relations = cursor_sized(&c, "a truncate's tables");
    return truncate;
}

void origin_put(Buf *out, const Origin *origin)
{
    const size_t start = frame_start(out, FRAME_ORIGIN);
    buf_put_u64(out, origin->lsn);
    buf_put_string(out, origin->name);
    frame_finish(out, start);
}

Origin origin_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Origin origin;
    origin.lsn = cursor_u64(&c, "an origin's position");
    origin.name = cursor_string(&c, "an origin's name");
    return origin;
}

void partition_notice_put(Buf *out, PartitionNotice notice)
{
    const size_t start = frame_start(out, FRAME_PARTITION);
    buf_put_u32(out, notice.root);
    buf_put_u32(out, notice.partition);
    frame_finish(out, start);
}

PartitionNotice partition_notice_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    PartitionNotice notice;
    notice.root = cursor_u32(&c, "a root's OID");
    notice.partition = cursor_u32(&c, "a partition's OID");
    return notice;
}

void message_put(Buf *out, const Message *message)
{
    const size_t start = frame_start(out, FRAME_MESSAGE);
    buf_put_u64(out, message->lsn);
    buf_put_u8(out, message->transactional);
    buf_put_string(out, message->prefix);
    buf_put_sized(out, message->content);
    frame_finish(out, start);
}

Message message_parse(const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Message message;
    message.lsn = cursor_u64(&c, "a message's position");
    message.transactional = cursor_u8(&c, "a message's flag") != 0;
    message.prefix = cursor_string(&c, "a message's prefix");
    message.content = cursor_sized(&c, "a message's content");
    return message;
}
