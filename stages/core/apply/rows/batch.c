#include "batch.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "format/plan.h"

enum {
    LARGE_ROW = 1 << 20
};

/* NULL if the change is in the target already, through the stream or through the table's copy. */
static Table *table_to_change(const Batch *batch, const Applier *applier, uint32_t oid)
{
    Table *table = relation_lookup(&applier->tables, oid);
    const Lsn present_before = MAX(applier->job.bookmark.position, table->copied_at);

    if (table->relation->binary)
        die(PGS_EXIT_DAMAGED, "changes with binary values need a newer pgs");
    return batch->open.commit_lsn < present_before ? NULL : table;
}

/* A filter or a cut may have left the root out. */
static void note_partition(Batch *batch, const Applier *applier, PartitionNotice notice)
{
    Table *root = oidmap_get(&applier->tables, notice.root);

    if (root && table_to_change(batch, applier, notice.root))
        oidmap_put(&batch->partitions, notice.partition, root);
}

static bool is_plain(const Table *table, const Change *change)
{
    static Value values[MAX_COLUMNS];
    bool plain = change->kind != FRAME_UPDATE || change->old_row.len == 0;

    table_split_row(table, change->kind == FRAME_DELETE ? change->old_row : change->new_row,
                    values);
    for (size_t i = 0; i < table->relation->column_count; i++)
        plain &= values[i].len != VALUE_UNCHANGED;
    return plain;
}

static void read_change(Batch *batch, const Applier *applier, const Frame *frame)
{
    Item item = {.frame = frame->whole.data,
                 .kind = (uint8_t) frame->kind,
                 .large = frame->whole.len > LARGE_ROW};

    if (frame->kind == FRAME_TRUNCATE) {
        Cursor oids = cursor_over(truncate_parse(frame).relations);

        item.tables = xcalloc(oids.left / 4, sizeof(Table *));
        while (oids.left > 0) {
            Table *table = table_to_change(batch, applier, cursor_u32(&oids, "a table's OID"));
            if (table)
                item.tables[item.table_count++] = table;
        }
    } else {
        const Change change = change_parse(frame);

        item.table = table_to_change(batch, applier, change.relation);
        item.table_count = item.table != NULL;
        item.plain = item.table && is_plain(item.table, &change);
    }
    if (item.table && !item.table->has_changed) {
        item.table->has_changed = true;
        if (batch->open.commit_lsn < applier->reading.position)
            *APPEND(batch->outdated, batch->outdated_count) = item.table;
    }
    buf_put(&batch->items, &item, sizeof item);
}

static void add_transaction(Batch *batch, Lsn commit_lsn, Lsn end_lsn, Timestamp time)
{
    const Transaction transaction = {commit_lsn, end_lsn, time, batch_item_count(batch)};
    buf_put(&batch->transactions, &transaction, sizeof transaction);
}

void batch_read(Batch *batch, Applier *applier, Bytes frames)
{
    for (Frame frame; frame_next(&frames, &frame);) {
        if (plan_covers(frame.kind)) {
            read_change(batch, applier, &frame);
        } else if (frame.kind == FRAME_BEGIN) {
            batch->open = begin_parse(&frame);
            if (!applier->outdated_timeline)
                bookmark_check_history(&applier->job.bookmark, &applier->read_to,
                                       batch->open.commit_lsn, batch->open.time);
        } else if (frame.kind == FRAME_COMMIT) {
            const Commit commit = commit_parse(&frame);
            add_transaction(batch, commit.commit_lsn, commit.end_lsn, commit.time);
            batch->open = (Begin){0};
        } else if (frame.kind == FRAME_POSITION) {
            const Lsn position = position_parse(&frame);
            if (position != LSN_NONE)
                add_transaction(batch, LSN_NONE, position, 0);
        } else if (frame.kind == FRAME_DDL) {
            if (batch->open.commit_lsn >= applier->job.bookmark.position)
                batch->ddl = frame.whole.data;
        } else if (frame.kind == FRAME_PARTITION) {
            note_partition(batch, applier, partition_notice_parse(&frame));
        } else if (frame.kind == FRAME_RELATION) {
            Table *replaced = applier_add_table(applier, &frame, batch->open.commit_lsn);

            if (replaced)
                *APPEND(batch->replaced, batch->replaced_count) = replaced;
        }
    }
    if (batch->open.commit_lsn != LSN_NONE)
        add_transaction(batch, batch->open.commit_lsn, LSN_NONE, batch->open.time);
}

void batch_pass_over(Batch *batch, uint32_t oid)
{
    for (Item *item = batch_items(batch); item < batch_items(batch) + batch_item_count(batch);
         item++) {
        if (item->table && item->table->relation->oid == oid)
            *item = (Item){.frame = item->frame};
    }
}

Range batch_range(const Batch *batch, size_t from, size_t to)
{
    const Transaction *all = batch_transactions(batch);
    const size_t first_item = from > 0 ? all[from - 1].item_end : 0;

    return (Range){
        .transactions = &all[from],
        .transaction_count = to - from,
        .items = batch_items(batch) + first_item,
        .item_count = all[to - 1].item_end - first_item,
        .last = &all[to - 1],
    };
}

void batch_clear(Batch *batch)
{
    for (size_t i = 0; i < batch_item_count(batch); i++)
        free(batch_items(batch)[i].tables);
    for (size_t i = 0; i < batch->replaced_count; i++)
        table_free(batch->replaced[i]);
    batch->items.len = batch->transactions.len = batch->replaced_count = batch->outdated_count = 0;
    batch->ddl = NULL;
    oidmap_clear(&batch->partitions, NULL);
}

void batch_free(Batch *batch)
{
    batch_clear(batch);
    buf_free(&batch->items);
    buf_free(&batch->transactions);
    free(batch->outdated);
    free(batch->replaced);
}
