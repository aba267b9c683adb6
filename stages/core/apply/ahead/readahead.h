/*
 * Writes a range's changes, with readers just ahead of the writer while it waits on reads.
 *
 * Now and then a batch goes in slices, which are timed. If two in a row are slow, and the second
 * had to read enough pages to explain that, readers are given a lease. Until it ends, each slice is
 * sent once those that follow it have been posted as lookups. Then the writer is timed alone again.
 */
#ifndef PGS_APPLY_READAHEAD_H
#define PGS_APPLY_READAHEAD_H

#include "core/apply/rows/batch.h"
#include "core/apply/rows/pipeline.h"
#include "crew.h"
#include "format/plan.h"

typedef struct {
    size_t most_readers;
    bool always;
    Crew *crew;       /* NULL until it is first needed */
    size_t readers;   /* under the present lease */
    size_t slice;     /* changes to send at a time, likewise */
    int64_t slice_us; /* what one has taken of late, behind the readers */
    int64_t lease_until_ms;
    int64_t whole_until_ms; /* batches go whole, since the last that was timed was quick */
    bool was_slow;          /* the last slice */
    uint64_t place;         /* of the range's first change; see lookup.h */
} ReadAhead;

ReadAhead readahead_new(const Settings *settings);
void readahead_free(ReadAhead *ahead);

/* Set-wise if there is a plan, and else in order. The transaction must have been begun. */
void readahead_write(ReadAhead *ahead, Pipeline *pipeline, const Range *range, const Plan *plan);

#endif
