#include "traces.h"

#include "pg/query.h"
#include "store/objects.h"

bool traces_are_possible(const Applier *applier, const Batch *batch)
{
    return batch->partitions.count + batch->outdated_count > 0 && applier->header.guarded &&
           applier->reading.mode == DDL_MIRROR && applier->beside == LSN_NONE;
}

static void copy_again(Applier *applier, Batch *batch, const Table *table)
{
    tables_mark_waiting(applier->target, number_text(table->relation->oid).text);
    applier_read_copies(applier);
    batch_pass_over(batch, table->relation->oid);
}

void traces_heed(Applier *applier, Batch *batch)
{
    /* An unknown partition has left rows that its root no longer has. */
    for (size_t i = 0; i < batch->partitions.count; i++) {
        if (!object_has_parent(applier->target, batch->partitions.entries[i].oid))
            copy_again(applier, batch, batch->partitions.entries[i].value);
    }

    /* Columns never change their order, so these have borne each other's names. */
    for (size_t i = 0; i < batch->outdated_count; i++) {
        if (!object_has_columns_in_order(applier->target, batch->outdated[i]->relation))
            copy_again(applier, batch, batch->outdated[i]);
    }
}
