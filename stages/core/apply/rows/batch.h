/* A batch of frames, read into its transactions and their changes. */
#ifndef PGS_APPLY_BATCH_H
#define PGS_APPLY_BATCH_H

#include "core/apply/applier.h"
#include "format/changes.h"

/* A change. Items line up with the entries of the batch's plan. */
typedef struct {
    const uint8_t *frame;
    Table **tables;       /* of a truncate; NULL for a row */
    Table *table;         /* of a row */
    uint32_t table_count; /* 0 if the target has this change already */
    uint8_t kind;
    bool large; /* so that it joins no set, and is copied about less */
    bool plain; /* it omits no value and, if it is an update, has no old row */
} Item;

/* A transaction, a piece of one, or a bare position, which has no items. */
typedef struct {
    Lsn commit_lsn;
    Lsn end_lsn; /* LSN_NONE if more of the transaction is to come */
    Timestamp time;
    size_t item_end;
} Transaction;

/* `Batch b = {0}` is an empty one. */
typedef struct {
    Buf items;
    Buf transactions;
    Begin open;         /* the last BEGIN, which may have been in an earlier batch */
    const uint8_t *ddl; /* the DDL frame that ends the batch, unless the target has it already */
    OidMap partitions;  /* those that it has first changes for, each with its root's Table */
    Table **outdated;   /* those that it has first changes for, from before the last reading */
    size_t outdated_count;
    Table **replaced;
    size_t replaced_count;
} Batch;

/* Some of a batch's transactions, and the tables that they change. */
typedef struct {
    const Transaction *transactions;
    size_t transaction_count;
    const Item *items;
    size_t item_count;
    const Transaction *last;
    Table **tables;
    size_t table_count;
} Range;

/* The batch borrows the frames until batch_clear(). */
void batch_read(Batch *batch, Applier *applier, Bytes frames);
void batch_clear(Batch *batch);
void batch_free(Batch *batch);

/* Leaves out the changes to the rows of this table. */
void batch_pass_over(Batch *batch, uint32_t oid);

/* Transactions `from` up to `to`, which is greater. The caller lists the tables. */
Range batch_range(const Batch *batch, size_t from, size_t to);

/* False if it ends in a piece of a transaction. */
static inline bool range_is_whole(const Range *range)
{
    return range->last->end_lsn != LSN_NONE;
}

static inline Item *batch_items(const Batch *batch)
{
    return (Item *) (void *) batch->items.data;
}

static inline size_t batch_item_count(const Batch *batch)
{
    return batch->items.len / sizeof(Item);
}

static inline const Transaction *batch_transactions(const Batch *batch)
{
    return (const Transaction *) (const void *) batch->transactions.data;
}

static inline size_t batch_transaction_count(const Batch *batch)
{
    return batch->transactions.len / sizeof(Transaction);
}

static inline Table *item_table(const Item *item, size_t index)
{
    return item->tables ? item->tables[index] : item->table;
}

static inline Change item_change(const Item *item)
{
    const Frame frame = frame_at(item->frame);
    return change_parse(&frame);
}

#endif
