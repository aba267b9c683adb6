#include "tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "format/changes.h"
#include "format/relation.h"
#include "format/snapshot.h"
#include "format/tuple.h"
#include "print.h"

typedef enum {
    COPIED,
    INSERTED,
    UPDATED,
    DELETED,
    TRUNCATED,
    COUNTER_COUNT,
} Counter;

typedef struct {
    Buf name;
    uint64_t of[COUNTER_COUNT];
} Counts;

static Counts *counts_in(OidMap *map, uint32_t oid)
{
    Counts *counts = oidmap_get(map, oid);

    if (!counts)
        oidmap_put(map, oid, counts = xcalloc(1, sizeof *counts));
    return counts;
}

static void start_stream(Tally *tally, const Frame *frame)
{
    const Lsn reached = tally->bookmark.position;

    header_free(&tally->header);
    oidmap_clear(&tally->described, relation_free);
    tally->header = header_parse(frame);
    if (tally->streams++ == 0)
        tally->start = tally->header.start;
    else if (tally->header.start > reached)
        die(PGS_EXIT_CONTINUITY, "there is a gap: a stream ends at %s, and the next starts at %s",
            lsn_text(reached).text, lsn_text(tally->header.start).text);
    else
        header_check_continues(&tally->header, &tally->bookmark);
    tally->bookmark = header_bookmark(&tally->header);
    tally->bookmark.position = MAX(tally->header.start, reached);
}

static void describe(Tally *tally, const Frame *frame)
{
    Relation *relation = relation_parse(frame);
    Buf *name = &counts_in(&tally->counts, relation->oid)->name;

    name->len = 0;
    put_legible(name, &tally->header, relation->schema);
    buf_puts(name, ".");
    put_legible(name, &tally->header, relation->name);
    relation_free(oidmap_put(&tally->described, relation->oid, relation));
}

/* Returns how many rows there are. */
static uint64_t check_rows(const Tally *tally, uint32_t oid, Bytes tuples)
{
    static Value values[MAX_COLUMNS];
    const Relation *relation = relation_lookup(&tally->described, oid);
    uint64_t count = 0;

    for (Cursor rows = cursor_over(tuples); rows.left > 0; count++)
        tuple_read(&rows, values, relation->column_count);
    return count;
}

static void count_change(Tally *tally, const Frame *frame)
{
    const Change change = change_parse(frame);
    const Counter counter = change.kind == FRAME_INSERT   ? INSERTED
                            : change.kind == FRAME_UPDATE ? UPDATED
                                                          : DELETED;

    check_rows(tally, change.relation, change.old_row);
    check_rows(tally, change.relation, change.new_row);
    counts_in(&tally->open_counts, change.relation)->of[counter]++;
}

static void count_truncate(Tally *tally, const Frame *frame)
{
    for (Cursor oids = cursor_over(truncate_parse(frame).relations); oids.left > 0;) {
        const Relation *table =
            relation_lookup(&tally->described, cursor_u32(&oids, "a table's OID"));
        counts_in(&tally->open_counts, table->oid)->of[TRUNCATED]++;
    }
}

static void close_unit(Tally *tally)
{
    for (size_t i = 0; i < tally->open_counts.count; i++) {
        const OidEntry *entry = &tally->open_counts.entries[i];
        Counts *total = counts_in(&tally->counts, entry->oid);

        for (size_t k = 0; k < COUNTER_COUNT; k++)
            total->of[k] += ((const Counts *) entry->value)->of[k];
    }
    oidmap_clear(&tally->open_counts, free);
}

static void reach(Tally *tally, Lsn position)
{
    tally->bookmark.position = MAX(tally->bookmark.position, position);
}

static void count_commit(Tally *tally, const Frame *frame)
{
    const Commit commit = commit_parse(frame);

    if (tally->transactions++ == 0)
        tally->first_time = commit.time;
    tally->last_time = commit.time;
    reach(tally, commit.end_lsn);
    close_unit(tally);
}

/* The position of a commit's message is the end of its transaction. */
static void count_pgoutput(Tally *tally, const Frame *frame)
{
    const Pgoutput pgoutput = pgoutput_parse(frame);

    if (pgoutput.message.len > 0 && pgoutput.message.data[0] == 'C')
        reach(tally, pgoutput.lsn);
    tally->undecoded++;
}

void tally_take(Tally *tally, const Frame *frame)
{
    if (frame->kind == FRAME_HEADER)
        start_stream(tally, frame);
    else if (frame->kind == FRAME_RELATION)
        describe(tally, frame);
    else if (frame_is_row_change(frame->kind))
        count_change(tally, frame);
    else if (frame->kind == FRAME_TRUNCATE)
        count_truncate(tally, frame);
    else if (frame->kind == FRAME_COMMIT)
        count_commit(tally, frame);
    else if (frame->kind == FRAME_POSITION)
        reach(tally, position_parse(frame));
    else if (frame->kind == FRAME_PGOUTPUT)
        count_pgoutput(tally, frame);
    else if (frame->kind == FRAME_COPY_BEGIN)
        tally->copying = copy_begin_parse(frame).relation;
    else if (frame->kind == FRAME_ROWS)
        counts_in(&tally->open_counts, tally->copying)->of[COPIED] +=
            check_rows(tally, tally->copying, frame->payload);
    else if (frame->kind == FRAME_COPY_END)
        close_unit(tally);
    else if (frame->kind == FRAME_ABORT)
        oidmap_clear(&tally->open_counts, free);
}

void tally_print(const Tally *tally)
{
    Buf source = {0};

    if (tally->streams == 0)
        return;
    put_source(&source, &tally->header);
    printf("source:       %s\n", buf_str(&source));
    buf_free(&source);
    printf("streams:      %" PRIu64 "\n", tally->streams);
    printf("positions:    %s to %s\n", lsn_text(tally->start).text,
           lsn_text(tally->bookmark.position).text);
    if (tally->undecoded > 0)
        printf("undecoded:    %" PRIu64 " pgoutput messages\n", tally->undecoded);
    printf("transactions: %" PRIu64 "\n", tally->transactions);
    if (tally->transactions > 0)
        printf("committed:    %s to %s\n", timestamp_text(tally->first_time).text,
               timestamp_text(tally->last_time).text);

    if (tally->counts.count > 0)
        printf("\n    copied   inserted    updated    deleted  truncated  table\n");
    for (size_t i = 0; i < tally->counts.count; i++) {
        Counts *counts = tally->counts.entries[i].value;

        for (size_t k = 0; k < COUNTER_COUNT; k++)
            printf("%10" PRIu64 " ", counts->of[k]);
        printf(" %s\n", buf_str(&counts->name));
    }
}
