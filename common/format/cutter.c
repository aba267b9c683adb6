#include "format/cutter.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "format/changes.h"
#include "format/snapshot.h"

typedef struct {
    Buf description; /* its RELATION frame, and any NOTES */
    bool kept;
    bool announced;
} Described;

static void described_free(void *described)
{
    if (described)
        buf_free(&((Described *) described)->description);
    free(described);
}

Cutter cutter_new(void)
{
    return (Cutter){.until = LSN_NEVER,
                    .from_time = INT64_MIN,
                    .until_time = INT64_MAX,
                    .keeps_snapshots = true};
}

Cutter cutter_until(const char *end)
{
    Cutter cutter = cutter_new();
    Timestamp when = 0;

    if (end && !lsn_parse(end, &cutter.until) && timestamp_parse(end, &when))
        cutter.until_time = when;
    return cutter;
}

void cutter_free(Cutter *cutter)
{
    oidmap_clear(&cutter->tables, described_free);
    header_free(&cutter->header);
    buf_free(&cutter->opening);
}

void cutter_open(Cutter *cutter, Buf *out)
{
    if (cutter->open)
        return;
    if (cutter->header.content == CONTENT_CHANGES)
        cutter->header.start = cutter->position;
    header_put(out, &cutter->header);
    cutter->open = true;
}

/* A reader need not remember the descriptions in an earlier stream or a withdrawn unit. */
static void close_unit(Cutter *cutter, Buf *out)
{
    if (cutter->in_unit)
        frame_put_empty(out, FRAME_ABORT);
    for (size_t i = 0; i < cutter->tables.count; i++)
        ((Described *) cutter->tables.entries[i].value)->announced = false;
    cutter->in_unit = cutter->skipping = false;
    cutter->opening.len = 0;
}

void cutter_end(Cutter *cutter, Buf *out)
{
    close_unit(cutter, out);
    if (cutter->open)
        frame_put_empty(out, FRAME_END);
    cutter->open = false;
}

/* Appends whatever must come before the next frame. */
static Buf *lead_in(Cutter *cutter, Buf *out)
{
    cutter_open(cutter, out);
    cutter->in_unit |= cutter->opening.len > 0;
    buf_put(out, cutter->opening.data, cutter->opening.len);
    cutter->opening.len = 0;
    return out;
}

static void keep(Cutter *cutter, const Frame *frame, Buf *out)
{
    buf_put(lead_in(cutter, out), frame->whole.data, frame->whole.len);
}

static void describe(Cutter *cutter, const Frame *frame)
{
    Relation *relation = relation_parse(frame);
    Described *table = xcalloc(1, sizeof *table);

    buf_put(&table->description, frame->whole.data, frame->whole.len);
    table->kept = !cutter->keeps_table || cutter->keeps_table(cutter->patterns, relation);
    described_free(oidmap_put(&cutter->tables, relation->oid, table));
    relation_free(relation);
}

static void annotate(Cutter *cutter, const Frame *frame)
{
    Cursor c = cursor_over(frame->payload);
    Described *table = relation_lookup(&cutter->tables, cursor_u32(&c, "a table's OID"));

    buf_put(&table->description, frame->whole.data, frame->whole.len);
}

/* Returns whether the table is kept, and if so sees to it that the output describes it. */
static bool use_table(Cutter *cutter, uint32_t oid, Buf *out)
{
    Described *table = relation_lookup(&cutter->tables, oid);

    if (table->kept && !table->announced)
        buf_put(lead_in(cutter, out), table->description.data, table->description.len);
    table->announced = true;
    return table->kept;
}

static void finish(Cutter *cutter, Buf *out)
{
    cutter_open(cutter, out);
    cutter_end(cutter, out);
    cutter->done = true;
}

/* Until the time to start from has come, the header's start can say all there is to say. */
static void advance(Cutter *cutter, Lsn position, Buf *out)
{
    if (position > cutter->position && cutter->from_time == INT64_MIN)
        position_put(lead_in(cutter, out), position);
    cutter->position = MAX(cutter->position, position);
    if (cutter->position >= cutter->until)
        finish(cutter, out);
}

static void take_begin(Cutter *cutter, const Frame *frame, Buf *out)
{
    const Begin begin = begin_parse(frame);

    if (begin.commit_lsn >= cutter->until) {
        advance(cutter, cutter->until, out);
    } else if (begin.time > cutter->until_time) {
        finish(cutter, out);
    } else if (begin.commit_lsn < cutter->position || begin.time < cutter->from_time) {
        cutter->skipping = true;
    } else {
        cutter->from_time = INT64_MIN; /* a clock that steps back must not leave a hole */
        buf_put(&cutter->opening, frame->whole.data, frame->whole.len);
    }
}

static void take_commit(Cutter *cutter, const Frame *frame, Buf *out)
{
    const Lsn end_lsn = commit_parse(frame).end_lsn;

    if (cutter->in_unit) {
        keep(cutter, frame, out);
        cutter->position = end_lsn;
    }
    cutter->in_unit = cutter->skipping = false;
    cutter->opening.len = 0;
    advance(cutter, end_lsn, out);
}

static void take_truncate(Cutter *cutter, const Frame *frame, Buf *out)
{
    Truncate truncate = truncate_parse(frame);
    Buf kept = {0};

    for (Cursor oids = cursor_over(truncate.relations); oids.left > 0;) {
        const uint32_t oid = cursor_u32(&oids, "a table's OID");
        if (use_table(cutter, oid, out))
            buf_put_u32(&kept, oid);
    }
    truncate.relations = buf_bytes(&kept);
    if (kept.len > 0)
        truncate_put(lead_in(cutter, out), &truncate);
    buf_free(&kept);
}

/* A message outside any transaction is followed by its position, so that it too comes once. */
static void take_message(Cutter *cutter, const Frame *frame, Buf *out)
{
    const Message message = message_parse(frame);

    if (cutter->keeps_table || cutter->from_time != INT64_MIN)
        return;
    if (cutter->in_unit || cutter->opening.len > 0) {
        keep(cutter, frame, out);
    } else if (message.lsn > cutter->position && message.lsn <= cutter->until) {
        keep(cutter, frame, out);
        advance(cutter, message.lsn, out);
    }
}

static void take_of_changes(Cutter *cutter, const Frame *frame, Buf *out)
{
    if (frame->kind == FRAME_BEGIN) {
        take_begin(cutter, frame, out);
    } else if (frame->kind == FRAME_COMMIT) {
        take_commit(cutter, frame, out);
    } else if (frame->kind == FRAME_POSITION) {
        advance(cutter, MIN(position_parse(frame), cutter->until), out);
    } else if (cutter->skipping || frame->kind == FRAME_PLAN ||
               ((frame->kind == FRAME_DDL || frame->kind == FRAME_PARTITION) &&
                cutter->keeps_table)) {
        return;
    } else if (frame->kind == FRAME_ORIGIN && !cutter->in_unit) {
        buf_put(&cutter->opening, frame->whole.data, frame->whole.len);
    } else if (frame->kind == FRAME_TRUNCATE) {
        take_truncate(cutter, frame, out);
    } else if (frame->kind == FRAME_MESSAGE) {
        take_message(cutter, frame, out);
    } else if (!frame_is_row_change(frame->kind) ||
               use_table(cutter, change_parse(frame).relation, out)) {
        keep(cutter, frame, out);
    }
}

/* A copy cannot be wound back, and the changes around it cannot be applied without it. */
static void require_early_enough(const Cutter *cutter)
{
    const Timestamp time = cutter->header.snapshot_time;

    if (cutter->snapshot <= cutter->until && time <= cutter->until_time)
        return;
    if (cutter->header.start < cutter->snapshot)
        die_hint(
            PGS_EXIT_USAGE, "Give an --until outside that span.",
            "cannot stop between %s and the copy that follows a change of the schema, which was "
            "taken at %s (%s)",
            lsn_text(cutter->header.start).text, lsn_text(cutter->snapshot).text,
            timestamp_text(time).text);
    die_hint(PGS_EXIT_USAGE, "Give a later --until.",
             "cannot stop before the first copy, which was taken at %s (%s)",
             lsn_text(cutter->snapshot).text, timestamp_text(time).text);
}

static bool snapshot_keeps(Cutter *cutter, const Frame *frame, Buf *out)
{
    switch (frame->kind) {
    case FRAME_SCHEMA_BEGIN:
        cutter->snapshot = schema_begin_parse(frame);
        cutter->done = cutter->saw_changes && cutter->header.start == cutter->snapshot &&
                       cutter->header.snapshot_time > cutter->until_time;
        return !cutter->done;
    case FRAME_TABLE:
        require_early_enough(cutter);
        return use_table(cutter, table_notice_parse(frame).relation, out);
    case FRAME_READING:
    case FRAME_STEP:
        return !cutter->keeps_table;
    case FRAME_COPY_BEGIN:
        cutter->skipping = !use_table(cutter, copy_begin_parse(frame).relation, out);
        return !cutter->skipping;
    default:
        return !cutter->skipping;
    }
}

static void take_of_snapshot(Cutter *cutter, const Frame *frame, Buf *out)
{
    if (snapshot_keeps(cutter, frame, out)) {
        keep(cutter, frame, out);
        cutter->in_unit = frame_unit_after(cutter->in_unit ? FRAME_COPY_BEGIN : 0, frame->kind);
    }
    if (frame->kind == FRAME_COPY_END)
        cutter->skipping = false;
}

static void take_header(Cutter *cutter, const Frame *frame)
{
    header_free(&cutter->header);
    oidmap_clear(&cutter->tables, described_free);
    cutter->header = header_parse(frame);
    header_require_decoded(&cutter->header);
    cutter->saw_changes |= cutter->header.content == CONTENT_CHANGES;
    cutter->position = MAX(cutter->position, cutter->header.start);
}

void cutter_take(Cutter *cutter, const Frame *frame, Buf *out)
{
    if (frame->kind == FRAME_HEADER) {
        take_header(cutter, frame);
    } else if (frame->kind == FRAME_END) {
        cutter_end(cutter, out);
    } else if (frame->kind == FRAME_ABORT) {
        close_unit(cutter, out);
    } else if (frame->kind == FRAME_RELATION) {
        describe(cutter, frame);
    } else if (frame->kind == FRAME_NOTES) {
        annotate(cutter, frame);
    } else if (cutter->header.content == CONTENT_CHANGES) {
        take_of_changes(cutter, frame, out);
    } else if (cutter->keeps_snapshots) {
        take_of_snapshot(cutter, frame, out);
    }
}
