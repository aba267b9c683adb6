#include "renderer.h"

#include <stdlib.h>

#include "base/mem.h"
#include "cli/settings.h"
#include "cli/wal2json.h"
#include "ddl.h"
#include "format/snapshot.h"
#include "keys.h"
#include "schema/description.h"
#include "value.h"

struct Renderer {
    Feed feed;
    Output *output;
    Tables tables;
    Bookmark bookmark;
    Lsn resumed_from;
    Lsn read_to;    /* for bookmark_check_history() */
    bool continued; /* a header has shown that the input follows on from the bookmark */
    bool outdated;  /* the stream is from an earlier timeline */
    bool skipping;  /* the open unit has been written before */
    Transaction transaction;
    bool in_transaction;
    Buf opening;
    Row old_row;
    Row new_row;

    bool in_snapshot;
    uint64_t pieces_left;
    Lsn last_copied_at;
    Table *copying;
    OidMap passed; /* sets, as the reading lists them */
    OidMap replaced;
};

Renderer *renderer_new(const Settings *settings, Feed feed, Output *output)
{
    Renderer *renderer = xcalloc(1, sizeof *renderer);

    renderer->feed = feed;
    renderer->transaction.feed = &renderer->feed;
    renderer->output = output;
    renderer->bookmark = output_resumed_from(output);
    renderer->resumed_from = renderer->bookmark.position;

    json_t *reading = setting_given(settings, SET_READING)
                          ? description_load(setting_text(settings, SET_READING))
                          : NULL;
    renderer->passed = description_list_oids(reading, "passed");
    renderer->replaced = description_list_oids(reading, "replaced");
    json_decref(reading);
    return renderer;
}

void renderer_free(Renderer *renderer)
{
    tables_free(&renderer->tables);
    oidmap_clear(&renderer->passed, NULL);
    oidmap_clear(&renderer->replaced, NULL);
    buf_free(&renderer->transaction.heading);
    buf_free(&renderer->feed.database);
    buf_free(&renderer->opening);
    buf_free(&renderer->old_row.converted);
    buf_free(&renderer->new_row.converted);
    free(renderer);
}

const Bookmark *renderer_reached(const Renderer *renderer)
{
    const bool settled = renderer->continued && !renderer->in_snapshot &&
                         renderer->pieces_left == 0 &&
                         renderer->bookmark.position >= renderer->last_copied_at;

    return settled ? &renderer->bookmark : NULL;
}

void renderer_require_whole_snapshot(const Renderer *renderer)
{
    if (renderer->pieces_left > 0)
        die_secondary(PGS_EXIT_DAMAGED, "the snapshot in the input lacks some of its rows");
}

static void start_stream(const Settings *settings, Renderer *renderer, const Frame *frame)
{
    Header header = header_parse(frame);
    Bookmark *bookmark = &renderer->bookmark;

    header_require_decoded(&header);
    header_require_filtered(&header, setting_text(settings, SET_FILTER));
    if (bookmark->system_id == 0) {
        *bookmark = header_bookmark(&header);
        if (renderer->resumed_from != LSN_NONE) {
            bookmark->position = renderer->resumed_from;
            bookmark->last_commit = LSN_NONE;
        }
    }
    renderer->outdated = !header_check_continues(&header, bookmark);
    output_check_filter(renderer->output, header.filter);
    renderer->continued = true;
    renderer->read_to = header.start;
    bookmark->timeline = MAX(bookmark->timeline, header.timeline);

    renderer->in_snapshot = header.content == CONTENT_SNAPSHOT;
    if (!renderer->in_snapshot)
        renderer_require_whole_snapshot(renderer);
    tables_set_encoding(&renderer->tables, header.encoding);
    renderer->feed.database.len = 0;
    put_quoted(&renderer->feed.database, header.database);
    header_free(&header);
}

static void advance(Renderer *renderer, Lsn position)
{
    if (!renderer->outdated)
        renderer->bookmark.position = MAX(renderer->bookmark.position, position);
}

static void release(Renderer *renderer, Bytes opening)
{
    output_release(renderer->output, opening, renderer->transaction.commit_lsn);
}

static void start_transaction(Renderer *renderer, const Begin *begin)
{
    Transaction *transaction = &renderer->transaction;

    transaction->heading.len = 0;
    *transaction =
        (Transaction){begin->xid, begin->time,          begin->commit_lsn, begin->commit_lsn,
                      0,          transaction->heading, transaction->feed};
}

/* Leaves the transaction's opening in `opening`, and its closing in the unit. */
static void enclose(Renderer *renderer, Buf *closing)
{
    renderer->opening.len = 0;
    if (renderer->feed.style->enclose)
        renderer->feed.style->enclose(&renderer->opening, closing, &renderer->transaction);
}

static void take_begin(Renderer *renderer, const Frame *frame)
{
    const Begin begin = begin_parse(frame);

    start_transaction(renderer, &begin);
    renderer->in_transaction = true;
    renderer->skipping = renderer->outdated || begin.commit_lsn < renderer->bookmark.position;
    if (!renderer->outdated)
        bookmark_check_history(&renderer->bookmark, &renderer->read_to, begin.commit_lsn,
                               begin.time);
}

static void take_commit(Renderer *renderer, const Frame *frame)
{
    renderer->in_transaction = false;
    if (renderer->skipping)
        return;

    renderer->transaction.end_lsn = commit_parse(frame).end_lsn;
    enclose(renderer, output_unit(renderer->output));
    release(renderer, buf_bytes(&renderer->opening));
    advance(renderer, renderer->transaction.end_lsn);
    renderer->bookmark.last_commit = renderer->transaction.commit_lsn;
    renderer->bookmark.last_time = renderer->transaction.time;
}

static void prepare(const Feed *feed, Table *table)
{
    const Relation *relation = table->relation;

    table->fields = xcalloc(relation->column_count + 1, sizeof *table->fields);
    table->hidden = !wal2json_wants_table(feed->wal2json, relation->schema, relation->name);
    if (feed->style->key)
        keys_prepare(feed, table);
    feed->style->prepare(feed, table);
}

/* False if this action on this table is not to be written. */
static bool is_wanted(const Renderer *renderer, Table *table, const char *action)
{
    const Relation *relation = table->relation;

    if (renderer->skipping || renderer->transaction.commit_lsn < table->copied_at ||
        oidmap_get(&renderer->passed, relation->oid))
        return false;

    if (!table->fields) {
        if (relation->binary)
            die_hint(PGS_EXIT_USAGE, "A stream that is meant for a file has them as text.",
                     "cannot write table \"%s.%s\" as JSON: its values are in binary form",
                     relation->schema, relation->name);
        prepare(&renderer->feed, table);
    }
    return !table->hidden && wal2json_wants_action(renderer->feed.wal2json, action);
}

static void put_event(Renderer *renderer, const RowEvent *event)
{
    renderer->transaction.count++;
    keys_put_change(output_unit(renderer->output), &renderer->transaction, event);
}

/* A partition that is emptied by itself keeps its name, or its root would seem to be empty. */
static void put_truncate(Renderer *renderer, Table *table, Lsn lsn, bool of_root)
{
    const bool renames = renderer->feed.dialect.by_root && table->notes.root != 0 && !of_root;

    if (renames) {
        Feed feed = renderer->feed;

        feed.dialect.by_root = false;
        table_forget_phrases(table);
        prepare(&feed, table);
    }
    put_event(renderer, &(RowEvent){FRAME_TRUNCATE, "truncate", table, lsn, NULL, NULL});
    if (renames) {
        table_forget_phrases(table);
        prepare(&renderer->feed, table);
    }
}

static const Value *read_row(Renderer *renderer, Row *row, const Table *table, Bytes tuple)
{
    Cursor cursor = cursor_over(tuple);

    return tuple.len > 0 ? row_read(row, &renderer->tables, table, &cursor) : NULL;
}

static void take_change(Renderer *renderer, const Frame *frame, const char *action)
{
    const Change change = change_parse(frame);
    Table *table = relation_lookup(&renderer->tables.by_oid, change.relation);

    if (is_wanted(renderer, table, action))
        put_event(renderer,
                  &(RowEvent){change.kind, action, table, change.lsn,
                              read_row(renderer, &renderer->old_row, table, change.old_row),
                              read_row(renderer, &renderer->new_row, table, change.new_row)});
}

static Table *take_table(const Renderer *renderer, Cursor *oids)
{
    return relation_lookup(&renderer->tables.by_oid, cursor_u32(oids, "a table's OID"));
}

/* What a truncate has of one root's partitions. */
typedef struct {
    uint32_t count;
    const Table *last;
} Leaves;

static OidMap gather_leaves(const Renderer *renderer, Cursor oids)
{
    OidMap roots = {0};

    while (oids.left > 0 && renderer->feed.dialect.by_root) {
        const Table *table = take_table(renderer, &oids);

        if (table->notes.root == 0)
            continue;
        if (!oidmap_get(&roots, table->notes.root))
            oidmap_put(&roots, table->notes.root, xcalloc(1, sizeof(Leaves)));

        Leaves *leaves = oidmap_get(&roots, table->notes.root);
        *leaves = (Leaves){leaves->count + 1, table};
    }
    return roots;
}

/* The source lists the partitions of a root that is truncated. The last one stands for them all. */
static void take_truncate(Renderer *renderer, const Frame *frame)
{
    const Truncate truncate = truncate_parse(frame);
    OidMap roots = gather_leaves(renderer, cursor_over(truncate.relations));

    for (Cursor oids = cursor_over(truncate.relations); oids.left > 0;) {
        Table *table = take_table(renderer, &oids);
        const Leaves *leaves = oidmap_get(&roots, table->notes.root);
        const bool of_root = leaves && leaves->count >= table->notes.leaves;

        if (renderer->feed.style->has_truncates && is_wanted(renderer, table, "truncate") &&
            (!of_root || table == leaves->last))
            put_truncate(renderer, table, truncate.lsn, of_root);
    }
    oidmap_clear(&roots, free);
}

/* Outside a transaction a message is a unit of its own, and its position is where it ends. */
static void take_message(Renderer *renderer, const Frame *frame)
{
    Message message = message_parse(frame);
    Buf prefix = {0};

    message.transactional = renderer->in_transaction;
    if (!message.transactional) {
        start_transaction(renderer, &(Begin){.commit_lsn = message.lsn});
        renderer->skipping = renderer->outdated || message.lsn <= renderer->bookmark.position;
    }

    tables_convert(&renderer->tables,
                   (Bytes){(const uint8_t *) message.prefix, strlen(message.prefix)}, &prefix);
    message.prefix = buf_str(&prefix);
    if (!renderer->skipping && wal2json_wants_prefix(renderer->feed.wal2json, message.prefix)) {
        renderer->transaction.count++;
        keys_put_message(output_unit(renderer->output), &renderer->transaction, &message);
    }
    if (!message.transactional) {
        release(renderer, (Bytes){0});
        advance(renderer, message.lsn);
    }
    buf_free(&prefix);
}

static void put_ddl(Renderer *renderer, const Frame *frame)
{
    char *fields = renderer->feed.style->ddl && !renderer->skipping ? ddl_fields(frame) : NULL;
    Buf converted = {0};

    if (!fields)
        return;
    tables_convert(&renderer->tables, (Bytes){(const uint8_t *) fields, strlen(fields)},
                   &converted);
    renderer->transaction.count++;
    keys_put_ddl(output_unit(renderer->output), &renderer->transaction, buf_bytes(&converted));
    buf_free(&converted);
    free(fields);
}

/* To a style that encloses transactions, a truncate before a copy is one, as is each frame of rows.
 */
static void put_enclosed(Renderer *renderer, const Frame *rows)
{
    Table *table = renderer->copying;
    const Lsn snapshot = renderer->transaction.commit_lsn;
    Buf closing = {0};

    if (renderer->feed.style->enclose)
        renderer->transaction.count = 0;
    enclose(renderer, &closing);
    put_buf(output_unit(renderer->output), &renderer->opening);
    if (!rows)
        put_truncate(renderer, table, snapshot, false);
    for (Cursor left = cursor_over(rows ? rows->payload : (Bytes){0}); left.left > 0;)
        put_event(renderer,
                  &(RowEvent){FRAME_ROWS, "insert", table, snapshot, NULL,
                              row_read(&renderer->new_row, &renderer->tables, table, &left)});
    put_buf(output_unit(renderer->output), &closing);
    buf_free(&closing);
}

static void take_copy_begin(Renderer *renderer, const Frame *frame)
{
    const CopyBegin begin = copy_begin_parse(frame);

    renderer->copying = relation_lookup(&renderer->tables.by_oid, begin.relation);
    renderer->skipping = renderer->outdated || begin.snapshot <= renderer->resumed_from;
    if (begin.piece == 0 || renderer->transaction.commit_lsn != begin.snapshot)
        start_transaction(renderer, &(Begin){.commit_lsn = begin.snapshot});
    if (begin.piece == 0 && oidmap_get(&renderer->replaced, begin.relation) &&
        renderer->feed.style->has_truncates && is_wanted(renderer, renderer->copying, "truncate"))
        put_enclosed(renderer, NULL);
}

static void take_rows(const Settings *settings, Renderer *renderer, const Frame *frame)
{
    if (frame->payload.len == 0 || !is_wanted(renderer, renderer->copying, "insert"))
        return;
    put_enclosed(renderer, frame);

    /* A file may hold a withdrawn copy and then a good one. A live snapshot need not wait. */
    if (setting_given(settings, SET_EXPORTED))
        release(renderer, (Bytes){0});
}

static void take_copy_end(Renderer *renderer)
{
    const Lsn snapshot = renderer->transaction.commit_lsn;

    release(renderer, (Bytes){0});
    renderer->copying->copied_at = MAX(renderer->copying->copied_at, snapshot);
    renderer->last_copied_at = MAX(renderer->last_copied_at, snapshot);
    renderer->pieces_left -= renderer->pieces_left > 0;
}

/* No transaction commits in the last byte before a snapshot, so its rows bring the output to it. */
static void end_stream(Renderer *renderer)
{
    if (renderer->pieces_left == 0 && renderer->bookmark.position + 1 == renderer->last_copied_at)
        advance(renderer, renderer->last_copied_at);
    renderer->in_snapshot = false;
}

void renderer_take(const Settings *settings, Renderer *renderer, const Frame *frame)
{
    switch (frame->kind) {
    case FRAME_HEADER:
        start_stream(settings, renderer, frame);
        break;
    case FRAME_END:
        end_stream(renderer);
        break;
    case FRAME_POSITION:
        advance(renderer, position_parse(frame));
        break;
    case FRAME_ABORT:
        renderer->in_transaction = false;
        output_withdraw(renderer->output);
        break;
    case FRAME_RELATION:
        tables_describe(&renderer->tables, frame);
        break;
    case FRAME_NOTES:
        tables_annotate(&renderer->tables, frame);
        break;
    case FRAME_BEGIN:
        take_begin(renderer, frame);
        break;
    case FRAME_INSERT:
        take_change(renderer, frame, "insert");
        break;
    case FRAME_UPDATE:
        take_change(renderer, frame, "update");
        break;
    case FRAME_DELETE:
        take_change(renderer, frame, "delete");
        break;
    case FRAME_TRUNCATE:
        take_truncate(renderer, frame);
        break;
    case FRAME_MESSAGE:
        take_message(renderer, frame);
        break;
    case FRAME_COMMIT:
        take_commit(renderer, frame);
        break;
    case FRAME_SCHEMA_BEGIN:
        renderer->pieces_left = 0; /* it announces again what an earlier one left unfinished */
        start_transaction(renderer, &(Begin){.commit_lsn = schema_begin_parse(frame)});
        renderer->skipping = renderer->outdated ||
                             schema_begin_parse(frame) <= renderer->resumed_from ||
                             schema_begin_parse(frame) == renderer->bookmark.position;
        break;
    case FRAME_DDL:
    case FRAME_READING:
        put_ddl(renderer, frame);
        break;
    case FRAME_SCHEMA_END:
        release(renderer, (Bytes){0});
        break;
    case FRAME_TABLE:
        renderer->pieces_left += table_notice_parse(frame).pieces;
        break;
    case FRAME_COPY_BEGIN:
        take_copy_begin(renderer, frame);
        break;
    case FRAME_ROWS:
        take_rows(settings, renderer, frame);
        break;
    case FRAME_COPY_END:
        take_copy_end(renderer);
        break;
    default:
        break;
    }
}
