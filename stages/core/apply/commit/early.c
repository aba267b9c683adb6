#include "early.h"

#include <stdlib.h>

#include "base/mem.h"
#include "core/apply/rows/advance.h"

bool early_find_commit(Bytes frames, Commit *commit)
{
    for (Frame frame; frame_next(&frames, &frame);) {
        if (frame.kind == FRAME_COMMIT) {
            *commit = commit_parse(&frame);
            return true;
        }
    }
    return false;
}

static bool lies_between(Lsn position, Lsn assumed, Lsn commit_lsn)
{
    return assumed < position && position <= commit_lsn;
}

bool early_holds(const Early *early, Applier *applier, const Commit *commit)
{
    const Lsn commit_lsn = commit ? commit->commit_lsn : early->assumed;

    if (early->spoilt || applier->outdated_timeline ||
        early->assumed < applier->job.bookmark.position || commit_lsn >= applier->job.hold ||
        lies_between(applier->reading.position, early->assumed, commit_lsn))
        return false;
    for (size_t i = 0; commit && i < applier->copies.count; i++) {
        if (lies_between(*(const Lsn *) applier->copies.entries[i].value, early->assumed,
                         commit_lsn))
            return false;
    }
    if (commit)
        bookmark_check_history(&applier->job.bookmark, &applier->read_to, commit_lsn, commit->time);
    return true;
}

/* A trigger may do anything, and a table that is described anew loses its counters. */
bool early_allows(const Early *early, const Batch *batch, const Range *range)
{
    if (!early_is_open(early))
        return true;
    for (size_t i = 0; i < range->table_count; i++) {
        if (range->tables[i]->target->has_triggers)
            return false;
    }
    for (size_t i = 0; i < batch->replaced_count; i++) {
        if (batch->replaced[i]->last_attempt >= early->first_attempt)
            return false;
    }
    return true;
}

void early_advance(const Early *early, const Applier *applier, Pipeline *pipeline,
                   const Range *range)
{
    Range widened = *range;

    widened.tables = NULL;
    widened.table_count = 0;
    for (size_t i = 0; range_is_whole(range) && i < applier->tables.count; i++) {
        Table *table = applier->tables.entries[i].value;

        if (table->target && table->last_attempt >= early->first_attempt)
            *APPEND(widened.tables, widened.table_count) = table;
    }
    advance_send(pipeline, &widened);
    free((void *) widened.tables);
}
